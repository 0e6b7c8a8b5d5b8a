#include "core/services/sa/route_queries.hpp"

#include <unordered_set>

#include "core/base/text.hpp"
#include "core/services/sa/group_queries.hpp"
#include "core/services/sa/path_search.hpp"

namespace weft {
namespace {

/// The paths that a step of a search tries.
constexpr std::size_t tries_per_step = 4;
/// The paths among which a MultiPathRecord's answer is chosen.
constexpr std::size_t most_candidates = 1024;

PortIndex source_of(const SaRequest& request, const Requester& requester,
                    const AliasGuids& aliases) {
  const auto query = request.record<PathRecord>();
  const PortIndex by_lid = requester.subnet().lids.owner(query.slid);
  if (!request.has(path_component::sgid))
    return request.has(path_component::slid) ? by_lid : requester.port;
  const PortIndex port = aliases.find_port(requester.subnet(), query.sgid.value());
  return !request.has(path_component::slid) || port == by_lid ? port : no_port;
}

/// The demands of a MultiPathRecord as a PathRecord query would put them.
PathDemands demands_of(const MultiPathRecord& query, std::uint64_t mask) {
  const PathRecord path{
      .service_id = std::uint64_t{query.service_id_top} << 56 | query.service_id_rest,
      .raw_and_flow_label = query.raw_and_flow_label,
      .reversible = query.reversible,
      .pkey = query.pkey,
      .qos_class_and_sl = query.qos_class_and_sl,
      .mtu = query.mtu,
      .rate = query.rate,
      .packet_life = query.packet_life};
  // Components 0 to 15 are a PathRecord's 6 to 21.
  const std::uint64_t id =
      MultiPathRecord::with_service_id_top | MultiPathRecord::with_service_id_rest;
  return PathDemands::of(
      path, (mask & 0xffff) << 6 | ((mask & id) == id ? path_component::service_id : 0));
}

/// Finds paths between sources and destinations in turns, and picks those that overlap least.
class MultiPathSearch {
 public:
  struct End {
    Gid gid;
    PortIndex port;
  };

  MultiPathSearch(std::shared_ptr<const PathResolver> resolver, const PathDemands& demands,
                  std::vector<End> sources, std::vector<End> destinations, std::size_t wanted)
      : resolver_(std::move(resolver)),
        query_(resolver_->prepare(demands)),
        sources_(std::move(sources)),
        destinations_(std::move(destinations)),
        wanted_(wanted) {
    const LidMap& lids = resolver_->view().subnet->lids;
    // Diagonals first, so that early pairs have neither port in common.
    for (std::size_t pair = 0; pair < sources_.size() * destinations_.size(); ++pair) {
      const std::size_t from = pair % sources_.size();
      const std::size_t to = (from + pair / sources_.size()) % destinations_.size();
      if (turns_.size() == most_candidates) break;
      turns_.push_back({from, to, {lids.of(sources_[from].port), lids.of(destinations_[to].port)}});
    }
  }

  bool operator()(RecordSet& set) {
    if (!turns_.empty() && tried_++ < most_candidates) {
      try_next(set);
      return true;
    }
    if (candidates_.empty() || set.count() == wanted_) return false;
    const auto best = std::ranges::min_element(candidates_, {}, [this](const Candidate& each) {
      return std::ranges::count_if(each.outputs,
                                   [this](PortIndex port) { return used_.contains(port); });
    });
    set.offer(best->record);
    set.charge(candidates_.size() / 4);
    used_.insert(best->outputs.begin(), best->outputs.end());
    candidates_.erase(best);
    return true;
  }

 private:
  struct Turn {
    std::size_t from;
    std::size_t to;
    LidPairs lids;
  };

  struct Candidate {
    PathRecord record;
    std::vector<PortIndex> outputs;
  };

  void try_next(RecordSet& set) {
    Turn turn = turns_.front();
    turns_.pop_front();
    const auto lids = turn.lids.next();
    if (!lids) return;
    turns_.push_back(turn);
    const End& from = sources_[turn.from];
    const End& to = destinations_[turn.to];
    const auto path =
        resolver_->resolve(query_, {from.port, lids->source}, {to.port, lids->destination});
    if (!path.found()) {
      set.explain(explain_refusal(path, resolver_->view().topology()));
      return;
    }
    Candidate& found = candidates_.emplace_back(Candidate{record_of(path, from.gid, to.gid)});
    found.record.preference = lids->preference;
    for (const PathHop& hop : resolver_->hops(from.port, path.destination))
      found.outputs.push_back(hop.output);
  }

  std::shared_ptr<const PathResolver> resolver_;
  PathResolver::Query query_;
  std::vector<End> sources_;
  std::vector<End> destinations_;
  std::size_t wanted_;
  std::deque<Turn> turns_;
  std::size_t tried_ = 0;
  std::vector<Candidate> candidates_;
  std::unordered_set<PortIndex> used_;
};

}  // namespace

void warm_for_paths(std::span<const SaRequest> requests, const PathResolver& resolver) {
  std::vector<PortIndex> ports;
  ports.reserve(2 * requests.size());
  for (const SaRequest& request : requests) {
    if (request.attribute() != SaAttribute::path) continue;
    const auto query = request.record<PathRecord>();
    for (const WireGid& gid : {query.sgid, query.dgid})
      ports.push_back(resolver.view().topology().find_end_port(gid.value().guid()));
  }
  std::erase(ports, no_port);
  resolver.warm(ports);
}

SaOutcome query_paths(const SaRequest& request, const Requester& requester,
                      const PathSources& sources) {
  if (is_path_to_group(request)) {
    return query_path_to_group(request, requester, source_of(request, requester, sources.aliases),
                               sources.groups);
  }
  PathSearch search(*sources.resolver, requester.port, request.record<PathRecord>(), request.mask(),
                    request.method() == Method::get, [&](Guid guid) {
                      return sources.aliases.find_port(requester.topology(), guid);
                    });
  if (search.fault() != PathQueryFault::none)
    return refused(request, SaStatus{raw(search.fault())}, search.reason());
  return Scan(RecordSet(request), [search = std::move(search), resolver = sources.resolver,
                                   found = std::vector<PathRecord>()](RecordSet& set) mutable {
    found.clear();
    const bool done = search.advance(tries_per_step, found);
    for (const PathRecord& record : found) set.offer(record);
    if (done && set.count() == 0) set.explain(search.reason());
    return !done;
  });
}

SaOutcome query_multipath(const SaRequest& request, const Requester& requester,
                          const PathSources& sources) {
  using Record = MultiPathRecord;
  const auto query = request.record<Record>();
  if (!request.has(Record::with_source_count | Record::with_destination_count))
    return refused(request, SaStatus::insufficient_components, "it needs both counts of GIDs");
  if (request.has(Record::with_service_id_top) != request.has(Record::with_service_id_rest))
    return refused(request, SaStatus::insufficient_components, "it has only half of a service ID");
  const std::size_t count = query.source_count + query.destination_count;
  const PathDemands demands = demands_of(query, request.mask());
  if (query.source_count == 0 || query.destination_count == 0 ||
      sizeof(Record) + count * sizeof(WireGid) > request.data.size())
    return refused(request, SaStatus::invalid, "its counts of GIDs are 0, or more than it holds");
  if (!demands.is_valid())
    return refused(request, SaStatus::invalid, "its MTU or rate is not a valid code");

  std::vector<MultiPathSearch::End> from;
  std::vector<MultiPathSearch::End> to;
  for (std::size_t index = 0; index < count; ++index) {
    const auto bytes = std::span(request.data).subspan(sizeof(Record) + index * sizeof(WireGid));
    const Gid gid = decode<WireGid>(bytes).value();
    const PortIndex port = sources.aliases.find_port(requester.subnet(), gid);
    if (port == no_port)
      return refused(request, SaStatus::invalid_gid, "no port has GID " + to_string(gid));
    if (requester.sees(port) && requester.subnet().lids.of(port).assigned())
      (index < query.source_count ? from : to)
          .push_back({{requester.subnet().prefix, gid.low}, port});
  }
  const std::size_t wanted = request.has(Record::with_path_count) ? query.path_count : 127;
  return Scan(RecordSet(request),
              MultiPathSearch(sources.resolver, demands, std::move(from), std::move(to), wanted));
}

}  // namespace weft
