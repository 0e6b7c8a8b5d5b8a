#include "core/services/sa/path_search.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace weft {

LidPairs::LidPairs(LidRange sources, LidRange destinations)
    : sources_(sources),
      destinations_(destinations),
      diagonal_(std::min(sources.size(), destinations.size())),
      end_(diagonal_ + sources.size() * destinations.size()) {}

std::optional<LidPairs::Pair> LidPairs::next() {
  constexpr std::uint8_t overlapping = 2;
  while (step_ < end_) {
    const unsigned step = step_++;
    if (step < diagonal_) return Pair{sources_.base + step, destinations_.base + step, 0};
    const unsigned source = (step - diagonal_) >> destinations_.lmc;
    const unsigned destination = (step - diagonal_) & (destinations_.size() - 1);
    if (source != destination)
      return Pair{sources_.base + source, destinations_.base + destination, overlapping};
  }
  return std::nullopt;
}

PathSearch::PathSearch(const PathResolver& resolver, PortIndex requester, const PathRecord& query,
                       std::uint64_t mask, bool single, const AliasFinder& find_alias)
    : resolver_(resolver),
      subnet_(*resolver.view().subnet),
      requester_(requester),
      query_(resolver.prepare(PathDemands::of(query, mask))),
      single_(single) {
  if ((mask & path_component::service_id) != 0 && !query_.demands.traits.service_id)
    refuse(PathQueryFault::insufficient_components, "the query has only half of a service ID");
  if (!query_.demands.is_valid())
    refuse(PathQueryFault::invalid, "the query's MTU or rate is not a valid code");
  if ((mask & path_component::sgid) != 0) source_.gid = query.sgid.value();
  if ((mask & path_component::slid) != 0) source_.lid = query.slid.value();
  if ((mask & path_component::dgid) != 0) destination_.gid = query.dgid.value();
  if ((mask & path_component::dlid) != 0) destination_.lid = query.dlid.value();
  if ((mask & path_component::path_count) != 0 && !single) most_per_pair_ = query.path_count;
  find_ports(source_, find_alias);
  find_ports(destination_, find_alias);
  if (!done_) open_pair();
}

void PathSearch::refuse(PathQueryFault fault, std::string reason) {
  if (std::exchange(done_, true)) return;
  fault_ = fault;
  fault_reason_ = std::move(reason);
}

bool PathSearch::is_local(Gid gid) const {
  return gid.high == subnet_.prefix || gid.high == default_subnet_prefix;
}

PortIndex PathSearch::port_of(Gid gid, bool may_be_remote, const AliasFinder& find_alias) const {
  const Topology& topology = *subnet_.topology;
  if (is_local(gid)) {
    const PortIndex port = topology.find_end_port(gid.guid());
    return port == no_port && find_alias ? find_alias(gid.guid()) : port;
  }
  return may_be_remote && !gid.is_multicast() ? resolver_.router(gid.high) : no_port;
}

void PathSearch::find_ports(Side& side, const AliasFinder& find_alias) {
  side.end = subnet_.topology->ports().size();
  if (!side.gid && !side.lid) return;
  const PortIndex port = side.gid ? port_of(*side.gid, &side == &destination_, find_alias)
                                  : subnet_.lids.owner(*side.lid);
  if (side.gid && port == no_port) {
    refuse(PathQueryFault::invalid_gid, fmt::format("no port has GID {}", to_string(*side.gid)));
  } else if (port == no_port) {
    refuse(PathQueryFault::no_records, fmt::format("no port has LID {}", *side.lid));
  } else if (side.lid && !subnet_.lids.of(port).contains(*side.lid)) {
    refuse(PathQueryFault::no_records,
           fmt::format("LID {} is not one of {}", *side.lid, subnet_.topology->port_name(port)));
  }
  side.first = side.at = port;
  side.end = port + 1;
}

bool PathSearch::offers(const Side& side) {
  if (!subnet_.lids.of(side.at).assigned()) return false;
  const bool visible = resolver_.view().pkeys->visible(requester_, side.at);
  if (!visible) last_hidden_ = side.at;
  return visible;
}

void PathSearch::open_pair() {
  const auto lids = [this](const Side& side) {
    return side.lid ? LidRange{*side.lid} : subnet_.lids.of(side.at);
  };
  pairs_ = {};
  found_in_pair_ = 0;
  if (!offers(source_)) {
    destination_.at = destination_.end - 1;
  } else if (offers(destination_)) {
    pairs_ = {lids(source_), lids(destination_)};
  }
}

void PathSearch::next_pair() {
  if (++destination_.at == destination_.end) {
    destination_.at = destination_.first;
    done_ = ++source_.at == source_.end;
  }
  if (!done_) open_pair();
}

void PathSearch::try_path(const LidPairs::Pair& pair, std::vector<PathRecord>& records) {
  const PathDecision path =
      resolver_.resolve(query_, {source_.at, pair.source}, {destination_.at, pair.destination});
  if (!path.found()) {
    last_refusal_ = path;
    return;
  }
  const auto gid_of = [this](const Side& side) {
    if (!side.gid) return subnet_.gid(side.at);
    // A port that is asked for by its link-local GID takes connections only under its real one.
    return is_local(*side.gid) ? Gid{subnet_.prefix, side.gid->low} : *side.gid;
  };
  const Gid dgid = gid_of(destination_);
  PathRecord& record = records.emplace_back(record_of(path, gid_of(source_), dgid));
  record.preference = pair.preference;
  // Only a packet that leaves the subnet may cross routers.
  if (!is_local(dgid)) record.hop_limit = 0xff;
  ++found_in_pair_;
  done_ = single_;
}

bool PathSearch::advance(std::size_t budget, std::vector<PathRecord>& records) {
  for (; budget > 0 && !done_; --budget) {
    const auto pair = found_in_pair_ < most_per_pair_ ? pairs_.next() : std::nullopt;
    if (pair) {
      try_path(*pair, records);
    } else {
      next_pair();
    }
  }
  return done_;
}

std::string PathSearch::reason() const {
  const Topology& topology = *subnet_.topology;
  if (fault_ != PathQueryFault::none) return fault_reason_;
  if (last_refusal_) {
    return fmt::format("no path from {} to {}: {}", topology.port_name(last_refusal_->source.port),
                       topology.port_name(last_refusal_->destination.port),
                       explain_refusal(*last_refusal_, topology));
  }
  if (last_hidden_ != no_port) {
    return fmt::format("the requester, {}, shares no partition with {}",
                       topology.port_name(requester_), topology.port_name(last_hidden_));
  }
  return most_per_pair_ == 0 ? "the query asks for 0 paths" : "the port has no LID";
}

}  // namespace weft
