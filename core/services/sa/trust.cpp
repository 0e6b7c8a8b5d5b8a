#include "core/services/sa/trust.hpp"

#include "core/services/sa/subscriptions.hpp"

namespace weft {
namespace {

/// How many of a path's two ends a query names.
unsigned named_ends(const SaRequest& request) {
  using namespace path_component;
  return unsigned{(request.mask() & (sgid | slid)) != 0} +
         unsigned{(request.mask() & (dgid | dlid)) != 0};
}

/// What a host needs for its own connections, and no list of what others have.
bool is_open_to_all(const SaRequest& request) {
  const bool is_table = request.method() == Method::get_table;
  switch (request.attribute()) {
    case SaAttribute::class_port_info: return true;
    case SaAttribute::path: return !is_table || named_ends(request) == 2;
    case SaAttribute::mc_member:
    case SaAttribute::service: return !is_table;
    case SaAttribute::inform_info: return !names_security_trap(request.record<InformInfo>());
    case SaAttribute::guid_info: return !request.is_query();
    default: return false;
  }
}

}  // namespace

RequestOrigin::RequestOrigin(const SaRequest& request, const Subnet& subnet, PortIndex port,
                             const AliasGuids& aliases)
    : request_(request), subnet_(subnet), port_(port), aliases_(aliases), guid_(request.requester) {
  // A router's packets have the GIDs of other subnets.
  if (!request.from.global || subnet.topology->node_of(port).info.type == NodeType::router) return;
  // The prefix is left out, since a host keeps its old one until it is told to register again.
  const Guid source = request.from.global->gid.guid();
  is_forged_ = aliases.find_port(*subnet.topology, source) != port;
  if (!is_forged_) guid_ = source;
}

std::string_view RequestOrigin::objection(const SaSettings& settings) const {
  if (is_forged_ && settings.sa_check_sgid_spoofing)
    return "its source GID is not one of that port's; see sa_check_sgid_spoofing";
  if (!settings.sa_enhanced_trust_model) return {};
  const bool changes_aliases =
      request_.attribute() == SaAttribute::guid_info && !request_.is_query();
  if (changes_aliases && is_alias() && !settings.sa_etm_allow_guidinfo_rec_by_vf)
    return "it comes from an alias GUID, and sa_etm_allow_guidinfo_rec_by_vf is FALSE";
  if (request_.trusted) return {};
  if (!is_open_to_all(request_)) return "with sa_enhanced_trust_model, this needs the SA_Key";
  if (changes_aliases && !settings.sa_etm_allow_untrusted_guidinfo_rec)
    return "it lacks the SA_Key, and sa_etm_allow_untrusted_guidinfo_rec is FALSE";
  if (!settings.sa_etm_allow_untrusted_proxy_requests && acts_for_another())
    return "it is for another port, and sa_etm_allow_untrusted_proxy_requests is FALSE";
  return {};
}

bool RequestOrigin::acts_for_another() const {
  if (request_.is_query()) return false;
  // A port may act for its aliases, and an alias only for itself.
  const auto is_another = [this](const WireGid& gid) {
    const Guid named = gid.value().guid();
    return is_alias() ? named != guid_ : aliases_.find_port(*subnet_.topology, named) != port_;
  };
  switch (request_.attribute()) {
    case SaAttribute::mc_member: return is_another(request_.record<McMemberRecord>().port_gid);
    case SaAttribute::service:
      return request_.has(ServiceRecord::with_gid) &&
             is_another(request_.record<ServiceRecord>().gid);
    case SaAttribute::guid_info:
      return subnet_.lids.owner(request_.record<GuidInfoRecord>().lid) != port_;
    default: return false;
  }
}

std::uint64_t RequestRates::count(Guid sender, Instant arrival) {
  if (arrival >= end_) {
    counts_.clear();
    end_ = arrival + period;
  }
  return ++counts_[sender];
}

bool asks_for_all_paths(const SaRequest& request) {
  return request.attribute() == SaAttribute::path && request.method() == Method::get_table &&
         named_ends(request) == 0;
}

}  // namespace weft
