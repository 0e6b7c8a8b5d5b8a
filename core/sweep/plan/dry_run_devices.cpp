#include "core/sweep/plan/dry_run_devices.hpp"

#include "core/fabric/mad/tables.hpp"
#include "core/stages/links/port_plan.hpp"

namespace weft {

void DryRunDevices::run(SmpJob& job) {
  constexpr std::size_t batch_size = 1024;
  std::vector<SmpRequest> requests;
  do {
    requests.clear();
    job.produce(requests, batch_size);
    for (const SmpRequest& request : requests) {
      if (request.smp.method == Method::set) ++sets_[request.smp.attribute];
      SmpResult result{.tag = request.tag, .smp = request.smp};
      result.smp.data = answer(request);
      job.absorb(result);
    }
  } while (!requests.empty());
}

SmpData DryRunDevices::answer(const SmpRequest& request) {
  const Smp& smp = request.smp;
  const auto node = [&]() -> const Node& {
    return topology_.node(topology_.find_node(request.node));
  };
  if (smp.attribute == SmpAttribute::port_info) return to_smp_data(answer_port_info(node(), smp));
  if (smp.method == Method::set) return smp.data;
  // Only the P_Key tables of ports that no SM has seen are read.
  PKeyBlock keys{};
  if (smp.attribute == SmpAttribute::pkey_table && (smp.modifier & 0xffff) == 0)
    keys[0] = full_member_of(default_pkey);
  return to_smp_data(keys);
}

PortInfo DryRunDevices::answer_port_info(const Node& node, const Smp& smp) {
  const PortIndex port = node.port(smp.modifier & 0xff);
  PortInfo& held = written_.try_emplace(port, topology_.port(port).info).first->second;
  if (smp.method != Method::set) return held;
  auto info = decode<PortInfo>(smp.data);
  if (info.state == PortState::down && held.state > PortState::init) ++retrained_;
  if (info.state == PortState::down && held.state == PortState::init) info.state = held.state;
  if (info.state == PortState::no_change) info.state = held.state;
  info.physical_state = held.physical_state;
  info.client_reregister = 0;
  return held = as_kept(info, held);
}

}  // namespace weft
