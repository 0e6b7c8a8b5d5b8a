#include "core/stages/partitions/pkey_survey.hpp"

#include <algorithm>

#include "core/fabric/mad/tables.hpp"

namespace weft {

bool restricts(const PartitionConfig& config) {
  if (config.partitions.size() > 1) return true;
  bool are_all_full = false;
  for (const PartitionMember& member : config.partitions.front().members) {
    are_all_full = member.membership != Membership::limited &&
                   (are_all_full || member.selector == PortSelector::all);
  }
  return !are_all_full;
}

std::uint32_t PKeySurvey::begin_node(NodeIndex node) {
  return topology().node(node).is_switch() ? 0 : topology().node(node).info.port_count;
}

std::optional<NodeJob::Step> PKeySurvey::step(NodeIndex node, std::uint32_t number) {
  const PortIndex port = topology().node(node).port(number + 1);
  if (!finding_.empty() || !topology().port(port).seen ||
      topology().port(port).info.state != PortState::active)
    return std::nullopt;
  return Step{port, Smp::get(SmpAttribute::pkey_table, pkey_modifier(0, 0))};
}

bool PKeySurvey::finish_step(NodeIndex node, std::uint32_t number, const SmpResult& result) {
  if (!result.ok()) return false;
  const auto keys = result.as<PKeyBlock>();
  const bool is_full =
      std::ranges::any_of(keys, [](PKey key) { return key == full_member_of(default_pkey); });
  for (const PKey key : keys) {
    if (base_of(key) == PKey{} || (key == default_pkey && is_full) || !finding_.empty() ||
        !is_sign_(key))
      continue;
    finding_ = fmt::format("{} holds the P_Key {}",
                           topology().port_name(topology().node(node).port(number + 1)), key);
  }
  return true;
}

}  // namespace weft
