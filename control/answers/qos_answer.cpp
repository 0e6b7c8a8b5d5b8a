#include "control/answers/qos_answer.hpp"

#include "core/stages/policy/compiled_policy.hpp"
#include "core/stages/policy/vl_checks.hpp"
#include "core/stages/qos/shares/report.hpp"

namespace weft::control {
namespace {

Json sl_list(std::uint16_t sls) {
  Json list = Json::array();
  for (unsigned sl = 0; sl < sl_count; ++sl) {
    if ((sls >> sl & 1) != 0) list.push_back(sl);
  }
  return list;
}

Json grants_json(const ClassGrants& group) {
  constexpr std::string_view names[] = {"ca", "rtr", "sw0", "swe"};
  Json classes = Json::array();
  for (const PortClass each : group.classes) classes.push_back(names[raw(each)]);
  Json sls = Json::array();
  for (const SlGrant& grant : group.sls) {
    // No port of these classes may have had tables to judge.
    if (grant.least > grant.most) continue;
    sls.push_back({{"sl", raw(grant.sl)},
                   {"asked", grant.asked ? Json(*grant.asked / 100.0) : Json()},
                   {"low_latency", grant.low_latency},
                   {"least", grant.least},
                   {"most", grant.most},
                   {"guaranteed", grant.guaranteed},
                   {"wait_packets", grant.wait ? Json(*grant.wait) : Json()},
                   {"together_with", sl_list(grant.together_with)}});
  }
  return {{"classes", std::move(classes)}, {"ports", group.ports}, {"sls", std::move(sls)}};
}

Json shortfall_json(const Subnet& subnet, const Shortfall& shortfall) {
  const Topology& topology = *subnet.topology;
  const Port& port = topology.port(shortfall.port);
  return {{"port", port_json(topology, shortfall.port)},
          {"peer", port_json(topology, port.peer)},
          {"vls", subnet.parameters[shortfall.port].data_vls},
          {"entries", port.info.arbitration_low_capacity},
          {"mtu", bytes_in(subnet.parameters[shortfall.port].mtu)},
          {"reason", shortfall.reason}};
}

}  // namespace

Json shares_json(const SubnetView& view, std::size_t most_links) {
  const SlUses uses =
      find_sl_uses(view.policy ? &view.policy->policy() : nullptr, view.pkeys->config());
  std::uint16_t in_use = 0;
  for (unsigned sl = 0; sl < sl_count; ++sl) in_use |= uses[sl] ? 1U << sl : 0;
  const ShareReport report = report_shares(*view.subnet, *view.qos, *view.routes->hooks, in_use);
  Json groups = Json::array();
  for (const ClassGrants& group : report.grants) groups.push_back(grants_json(group));
  Json links = Json::array();
  for (std::size_t at = 0; at < std::min(report.shortfalls.size(), most_links); ++at)
    links.push_back(shortfall_json(*view.subnet, report.shortfalls[at]));
  return {{"enabled", view.qos->enabled()},
          {"shares", std::move(groups)},
          {"shortfall_count", report.shortfalls.size()},
          {"shortfalls", std::move(links)}};
}

Json report_qos(const SubnetView& view) {
  Json answer = new_answer();
  answer.update(shares_json(view));
  return answer;
}

}  // namespace weft::control
