#include "core/services/sa/path_decision.hpp"

#include "core/base/text.hpp"

namespace weft {
namespace {

std::string name_of(const QosLevel& level) {
  return fmt::format("QoS level \"{}\" ({})", printable(level.name), level.where.brief());
}

/// What set a value, to follow "set by".
std::string name_of(PathCause cause, PortIndex port, const PathDecision& path,
                    const Topology& topology) {
  switch (cause) {
    case PathCause::link: return topology.port_name(port);
    case PathCause::level: return name_of(*path.match.level);
    case PathCause::query: return "the query";
    case PathCause::partition:
      return fmt::format("partition {} ({})", path.partition->pkey, path.partition->where.brief());
    case PathCause::engine: return "the routing engine";
    case PathCause::loopback: return "the rule for loopback paths";
    case PathCause::rate_code: return "the rate codes that the end ports know";
    case PathCause::fallback: break;
  }
  return "default";
}

}  // namespace

std::string_view to_string(PathRefusal refusal) {
  constexpr std::array names{"none",
                             "no_route",
                             "all_sls_dropped",
                             "mtu",
                             "rate",
                             "packet_life",
                             "no_shared_partition",
                             "pkey_not_shared",
                             "pkey_not_in_level",
                             "no_shared_key_in_level",
                             "sl_differs_from_level",
                             "sl_dropped",
                             "sl_overruled",
                             "not_reversible"};
  static_assert(names.size() == raw(PathRefusal::not_reversible) + 1);
  return names[raw(refusal)];
}

std::string_view to_string(PathCause cause) {
  constexpr std::array names{"fallback",  "link",   "level",    "query",
                             "partition", "engine", "loopback", "rate_code"};
  static_assert(names.size() == raw(PathCause::rate_code) + 1);
  return names[raw(cause)];
}

std::string explain_refusal(const PathDecision& path, const Topology& topology) {
  const auto by = [&](PathCause cause, PortIndex port = no_port) {
    return name_of(cause, port, path, topology);
  };
  switch (path.refusal) {
    case PathRefusal::none: break;
    case PathRefusal::no_route:
      return fmt::format("the route to LID {} ends at {}", path.destination.lid,
                         topology.port_name(path.blocking_port));
    case PathRefusal::all_sls_dropped:
      return fmt::format("the route maps every SL to VL15, the last of them at {}",
                         topology.port_name(path.blocking_port));
    case PathRefusal::mtu:
      return fmt::format("the query's MTU cannot be met: the path has {} bytes, set by {}",
                         bytes_in(path.mtu), by(path.mtu_cause, path.mtu_port));
    case PathRefusal::rate:
      return fmt::format("the query's rate cannot be met: the path has {}, set by {}",
                         to_string(path.rate), by(path.rate_cause, path.rate_port));
    case PathRefusal::packet_life:
      return fmt::format("the query's packet lifetime cannot be met: the path has {}, set by {}",
                         path.packet_life, by(path.packet_life_cause));
    case PathRefusal::no_shared_partition:
      return "the ports share no partition in which one of them is a full member";
    case PathRefusal::pkey_not_shared:
      return fmt::format("the ports do not share P_Key {} with one of them as a full member",
                         path.pkey);
    case PathRefusal::pkey_not_in_level:
      return fmt::format("P_Key {} is not among those of {}", path.pkey, by(PathCause::level));
    case PathRefusal::no_shared_key_in_level:
      return fmt::format("the ports share none of the P_Keys of {}", by(PathCause::level));
    case PathRefusal::sl_differs_from_level:
      return fmt::format("the query asks for SL {}, but {} sets SL {}", path.sl,
                         by(PathCause::level), *path.match.level->sl);
    case PathRefusal::sl_dropped:
      return fmt::format("SL {}, set by {}, is mapped to VL15 at {}", path.sl, by(path.sl_cause),
                         topology.port_name(path.blocking_port));
    case PathRefusal::sl_overruled:
      return fmt::format("the routing engine needs SL {}, which is not the query's", path.sl);
    case PathRefusal::not_reversible:
      return fmt::format("the query asks for a reversible path, and the way back is refused ({})",
                         to_string(path.reverse_refusal));
  }
  return {};
}

PathRecord record_of(const PathDecision& path, Gid sgid, Gid dgid) {
  PathRecord record{};
  record.dgid = WireGid::from(dgid);
  record.sgid = WireGid::from(sgid);
  record.dlid = path.destination.lid;
  record.slid = path.source.lid;
  record.reversible = path.reversible ? 1 : 0;
  record.pkey = path.pkey;
  record.qos_class_and_sl = raw(path.sl);
  record.mtu = SelectedValue::exact(raw(path.mtu));
  record.rate = SelectedValue::exact(raw(path.rate));
  record.packet_life = SelectedValue::exact(path.packet_life);
  return record;
}

}  // namespace weft
