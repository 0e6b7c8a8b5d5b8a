#include "core/fabric/discovery/switch_settings.hpp"

namespace weft {

void SwitchSettings::set_unicast(Lid linear_top, std::uint8_t lifetime) {
  linear_top_ = linear_top;
  lifetime_ = lifetime;
}

void SwitchSettings::set_multicast_tops(const Topology& topology, const MulticastTops& tops) {
  for (const auto& [index, top] : tops) {
    const Node& node = topology.node(index);
    const MulticastTop found{.held = node.switch_info.multicast_top};
    tops_.try_emplace(node.guid(), found).first->second.wanted = top;
  }
}

void SwitchSettings::forget_wishes() {
  linear_top_.reset();
  for (auto& [node, top] : tops_) top.wanted.reset();
}

void SwitchSettings::learn(Guid node, const SwitchInfo& held) {
  MulticastTop& top = tops_[node];
  if (std::exchange(top.held, held.multicast_top.value()) != held.multicast_top.value())
    top.acknowledged.reset();
}

void SwitchSettings::keep_only(const Topology& topology) {
  if (tops_.size() <= topology.switches().size()) return;
  std::erase_if(tops_, [&](const auto& each) { return topology.find_node(each.first) == no_node; });
}

Smp SwitchSettings::set_for(Guid node, SwitchInfo held) const {
  // Exploration clears the note before it knows which LIDs are in use, and records what it read.
  if (linear_top_ && held.port_state_change == 0) {
    held.linear_top = *linear_top_;
    held.lifetime = lifetime_;
  }
  if (const auto top = tops_.find(node); top != tops_.end())
    held.multicast_top = top->second.wanted.value_or(top->second.held);
  return Smp::set(SmpAttribute::switch_info, 0, held);
}

SwitchInfoJob::SwitchInfoJob(const std::shared_ptr<const Topology>& topology,
                             SwitchSettings& settings, Fields fields)
    : NodeJob(topology, NodeSelection::switches_of(*topology)),
      found_(topology),
      settings_(settings),
      fields_(fields) {}

std::uint32_t SwitchInfoJob::begin_node(NodeIndex node) {
  const Node& own = topology().node(node);
  if (fields_ == Fields::unicast) {
    return own.switch_info.linear_top.value() != settings_.linear_top_ ||
           own.switch_info.lifetime != settings_.lifetime_;
  }
  const auto found = settings_.tops_.find(own.guid());
  if (found == settings_.tops_.end()) return 0;
  const auto& [held, wanted, acknowledged] = found->second;
  return wanted && wanted != held && wanted != acknowledged;
}

std::optional<NodeJob::Step> SwitchInfoJob::step(NodeIndex node, std::uint32_t /*number*/) {
  const Node& own = topology().node(node);
  const Smp set = settings_.set_for(own.guid(), own.switch_info);
  sent_[node] = decode<SwitchInfo>(set.data);
  return Step{own.first_port, set};
}

bool SwitchInfoJob::finish_step(NodeIndex node, std::uint32_t /*number*/, const SmpResult& result) {
  const Guid guid = topology().node(node).guid();
  // A top that the switch refuses must not spoil the Sets that are about other fields.
  if (result.outcome == SmpOutcome::rejected) settings_.tops_[guid].wanted.reset();
  if (!result.ok()) return false;
  SwitchInfo& held = answers_[node] = result.as<SwitchInfo>();
  // The note of change is for the next exploration, and writing it back would clear it.
  held.port_state_change = 0;
  settings_.learn(guid, held);
  settings_.tops_[guid].acknowledged = sent_[node].multicast_top.value();
  return held.linear_top.value() == sent_[node].linear_top.value();
}

std::shared_ptr<const Topology> SwitchInfoJob::answered() const {
  if (answers_.empty()) return found_;
  auto topology = std::make_shared<Topology>(*found_);
  for (const auto& [node, held] : answers_) topology->node(node).switch_info = held;
  return topology;
}

}  // namespace weft
