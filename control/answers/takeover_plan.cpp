#include "control/answers/takeover_plan.hpp"

#include "core/fabric/discovery/changes.hpp"

namespace weft::control {
namespace {

struct PortSetting {
  const char* name;
  std::uint64_t (*of)(const PortInfo&);
};

using Value = std::uint64_t;

/// An M_Key is not among them, since a port may hide it.
constexpr std::array<PortSetting, 14> port_settings{{
    {"LID", [](const PortInfo& info) -> Value { return raw(info.lid.value()); }},
    {"LMC", [](const PortInfo& info) -> Value { return info.lmc; }},
    {"subnet prefix", [](const PortInfo& info) -> Value { return info.gid_prefix; }},
    {"subnet timeout", [](const PortInfo& info) -> Value { return info.subnet_timeout; }},
    {"SM's SL", [](const PortInfo& info) -> Value { return raw(Sl{info.master_sm_sl}); }},
    {"M_Key protection", [](const PortInfo& info) -> Value { return info.m_key_protection; }},
    {"operational VLs", [](const PortInfo& info) -> Value { return info.operational_vls; }},
    {"MTU", [](const PortInfo& info) -> Value { return raw(Mtu{info.neighbor_mtu}); }},
    {"VL high limit", [](const PortInfo& info) -> Value { return info.vl_high_limit; }},
    {"head-of-queue lifetime", [](const PortInfo& info) -> Value { return info.hoq_life; }},
    {"VL stall count", [](const PortInfo& info) -> Value { return info.vl_stall_count; }},
    {"partition enforcement",
     [](const PortInfo& info) -> Value {
       return 2 * info.enforce_inbound + info.enforce_outbound;
     }},
    {"enabled widths", [](const PortInfo& info) -> Value { return info.width_enabled; }},
    {"enabled speeds",
     [](const PortInfo& info) -> Value {
       return 16 * info.extended_speed_enabled + info.speed_enabled;
     }},
}};

}  // namespace

Json changed_port_settings(const Topology& found, const Subnet& wanted) {
  Json changes = Json::array();
  for (const auto& [name, value_of] : port_settings) {
    Json ports = Json::array();
    for (const PortIndex port : found.port_indices()) {
      const PortIndex same = same_port(found, port, *wanted.topology);
      if (same != no_port &&
          value_of(found.port(port).info) != value_of(wanted.topology->port(same).info))
        ports.push_back(port_json(found, port));
    }
    if (!ports.empty()) changes.push_back({{"setting", name}, {"ports", std::move(ports)}});
  }
  return changes;
}

}  // namespace weft::control
