// The command that reads isolation back from the devices.

#include "core/inspect/isolation.hpp"

#include "control/commands.hpp"
#include "core/fabric/scheduling/m_key.hpp"
#include "core/inspect/names.hpp"
#include "core/stages/partitions/pkey_tables.hpp"

namespace weft::control {
namespace {

/// Partitions may change while the devices are read, which would look like a fault.
constexpr unsigned most_surveys = 3;

struct WeakSetting {
  bool applies;
  /// Whether one host can get at the others with it. The rest are lesser risks.
  bool opens;
  const char* option;
  const char* text;
};

Json settings_json(const Options& options, const IsolationCheck& isolation) {
  const PortSettings& ports = options.ports;
  const SaSettings& sa = options.sa;
  const bool has_m_key = ports.m_key != 0;
  const auto by_default = isolation.partitions().find(default_pkey);
  const bool are_all_full = by_default != isolation.partitions().end() &&
                            by_default->second.full.size() == isolation.host_count();
  const std::initializer_list<WeakSetting> settings{
      {are_all_full, true, "partition_config_file",
       "every host is a full member of the default partition; write ALL=limited, SELF=full"},
      {options.partitions.part_enforce != Enforcement::both, true, "part_enforce",
       "switches do not check P_Keys in both directions; set it to both"},
      {!has_m_key, true, "m_key", "any host can rewrite any port's P_Keys; set a random key"},
      {has_m_key && protection_level_of(ports) == 0, true, "m_key_protection_level",
       "any host can read the M_Key; set it to 2"},
      {sa.sa_key == SaSettings{}.sa_key, true, "sa_key",
       "with the default, the SA trusts any host and shows it M_Keys; set a random key"},
      {has_m_key && !ports.m_key_per_port, false, "m_key_per_port",
       "a key that is taken from one adapter opens all ports; set it to TRUE"},
      {options.election.sm_key <= ElectionSettings{}.sm_key, false, "sm_key",
       "any SM can take part in the election; set a random key"},
      // Polls carry the M_Key of the port that they go to.
      {!options.election.allowed_sm_guids, has_m_key && !ports.m_key_per_port, "allowed_sm_guids",
       "any host can pose as an SM, and is then polled with an M_Key; list your SMs' ports"},
      {!sa.sa_enhanced_trust_model, false, "sa_enhanced_trust_model",
       "hosts can list the ports and records of their partitions; set it to TRUE"},
      {sa.sa_enhanced_trust_model && sa.sa_etm_allow_untrusted_proxy_requests, false,
       "sa_etm_allow_untrusted_proxy_requests",
       "a host can join and register for others in its partitions; set it to FALSE"},
      {!sa.sa_check_sgid_spoofing, false, "sa_check_sgid_spoofing",
       "a host can send to the SA with another's GID; set it to TRUE"}};
  Json list = Json::array();
  for (const WeakSetting& each : settings) {
    if (each.applies)
      list.push_back({{"option", each.option}, {"opens", each.opens}, {"text", each.text}});
  }
  return list;
}

Json hosts_json(const Topology& topology, std::span<const PortIndex> ports) {
  Json list = Json::array();
  for (const PortIndex port : ports) list.push_back(port_json(topology, port));
  return list;
}

Json held_partitions_json(const SubnetView& view, const IsolationCheck& isolation) {
  Json list = Json::array();
  for (const auto& [key, members] : isolation.partitions()) {
    const Partition* partition = view.pkeys->partition(key);
    list.push_back({{"pkey", hex(key)},
                    {"name", partition != nullptr ? Json(partition->name) : Json()},
                    {"full", hosts_json(view.topology(), members.full)},
                    {"limited", hosts_json(view.topology(), members.limited)}});
  }
  return list;
}

Json reach_json(const Topology& topology, const IsolationCheck& isolation, PortIndex host) {
  Json list = Json::array();
  for (const auto& [other, keys] : isolation.reach_of(host)) {
    Json row{{"port", port_json(topology, other)}, {"pkeys", Json::array()}};
    for (const PKey key : keys) row["pkeys"].push_back(hex(key));
    list.push_back(std::move(row));
  }
  return list;
}

Json port_faults_json(const Topology& topology, const IsolationCheck& isolation) {
  Json list = Json::array();
  for (const IsolationFault& fault : isolation.faults()) {
    list.push_back({{"code", fault.code},
                    {"port", port_json(topology, fault.port)},
                    {"opens", fault.opens()},
                    {"text", fault.text}});
  }
  return list;
}

PortIndex named_host(const SubnetView& view, const Request& request) {
  if (!request.has("node")) return no_port;
  const PortIndex port = find_named_end(*view.subnet, request.text("node")).port;
  if (view.topology().node_of(port).is_switch())
    throw BadName(fmt::format("{} is a switch; name a host", view.topology().port_name(port)));
  return port;
}

Json isolation_json(const SweepState& state, const IsolationSurvey& survey, PortIndex host) {
  const Options& options = state.configuration->options;
  const Topology& topology = state.view->topology();
  const IsolationCheck isolation(*state.view, options.ports, survey.readings());
  Json answer = new_answer();
  answer["hosts"] = isolation.host_count();
  answer["smps"] = survey.report().gets;
  answer["partitions"] = held_partitions_json(*state.view, isolation);
  if (host != no_port) {
    answer["host"] = port_json(topology, host);
    answer["reaches"] = reach_json(topology, isolation, host);
  }
  answer["ports"] = port_faults_json(topology, isolation);
  answer["settings"] = settings_json(options, isolation);
  const auto opens = [](const Json& each) { return each.at("opens").get<bool>(); };
  answer["isolated"] = std::none_of(answer["ports"].begin(), answer["ports"].end(), opens) &&
                       std::none_of(answer["settings"].begin(), answer["settings"].end(), opens);
  return answer;
}

}  // namespace

Json report_isolation(const Call& call) {
  DaemonLink& daemon = call.dispatcher.daemon();
  SweepState state = daemon.sweep_state();
  for (unsigned count = 1;; ++count) {
    require_master(state, true);
    const PortIndex host = named_host(*state.view, call.request);
    const auto survey = std::make_shared<IsolationSurvey>(state.view->subnet->topology);
    daemon.read_devices(survey);
    Json answer = isolation_json(state, *survey, host);
    const auto judged = std::exchange(state, daemon.sweep_state()).view;
    if (answer["ports"].empty() || state.view == judged || count == most_surveys) return answer;
  }
}

}  // namespace weft::control
