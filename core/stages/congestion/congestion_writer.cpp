#include "core/stages/congestion/congestion_writer.hpp"

#include <algorithm>
#include <string_view>

#include "core/stages/partitions/local_pkeys.hpp"

namespace weft {
namespace {

constexpr std::uint8_t most_silences = 3;

template <WireStruct T>
CongestionMad congestion_set(const CongestionSettings& settings, CongestionAttribute attribute,
                             std::uint32_t modifier, const T& value) {
  CongestionMad mad{.header = {.base_version = 1,
                               .management_class = congestion_class,
                               .class_version = congestion_class_version,
                               .method = Method::set,
                               .attribute = raw(attribute),
                               .modifier = modifier},
                    .key = settings.key};
  encode(value, mad.data);
  return mad;
}

SwitchCongestionSetting switch_setting_of(const CongestionSettings& settings) {
  SwitchCongestionSetting setting{.control_map = settings.switch_control_map,
                                  .victim_mask = settings.victim_mask,
                                  .credit_mask = settings.credit_mask,
                                  .packet_size = settings.packet_size,
                                  .starvation_return_delay = settings.starvation_return_delay,
                                  .marking_rate = settings.marking_rate};
  setting.threshold = settings.threshold;
  setting.starvation_threshold = settings.starvation_threshold;
  return setting;
}

AdapterCongestionSetting adapter_setting_of(const CongestionSettings& settings) {
  AdapterCongestionSetting setting{settings.port_control, settings.adapter_control_map};
  for (unsigned sl = 0; sl < sl_count; ++sl) {
    setting.entries[sl] = {settings.timers[sl], static_cast<std::uint8_t>(settings.increases[sl]),
                           static_cast<std::uint8_t>(settings.trigger_thresholds[sl]),
                           static_cast<std::uint8_t>(settings.minimums[sl])};
  }
  return setting;
}

std::string_view name_of(const CongestionMad& mad) {
  if (mad.header.attribute == raw(CongestionAttribute::table)) return "CongestionControlTable";
  return mad.header.attribute == raw(CongestionAttribute::switch_setting)
             ? "SwitchCongestionSetting"
             : "CACongestionSetting";
}

std::string fate_of(const MadResult& result) {
  if (result.outcome == SmpOutcome::rejected)
    return fmt::format("was refused with status 0x{:04x}", result.status);
  if (result.outcome == SmpOutcome::dropped) return "was not sent";
  return "got no answer; the device may lack congestion control, or have another key than cc_key";
}

}  // namespace

std::vector<CongestionMad> congestion_sets(const CongestionSettings& settings, NodeType type) {
  using enum CongestionAttribute;
  if (type == NodeType::switch_node)
    return {congestion_set(settings, switch_setting, 0, switch_setting_of(settings))};
  if (type != NodeType::adapter) return {};
  std::vector sets{congestion_set(settings, adapter_setting, 0, adapter_setting_of(settings))};
  // A limit of 0 stands for no table, so OpenSM sends a table of one entry as an empty one.
  const std::size_t count = settings.table.size() > 1 ? settings.table.size() : 0;
  for (std::size_t first = 0; first == 0 || first < count; first += 64) {
    CongestionTableBlock block{static_cast<std::uint16_t>(std::max<std::size_t>(count, 1) - 1)};
    for (std::size_t index = first; index < std::min(first + 64, count); ++index)
      block.entries[index - first] = settings.table[index];
    sets.push_back(congestion_set(settings, table, first / 64, block));
  }
  return sets;
}

CongestionWriter::CongestionWriter(SubnetView view, const CongestionSettings& settings, Sl sm_sl,
                                   ShadowCongestion& shadow)
    : view_(std::move(view)),
      sm_sl_(sm_sl),
      window_(std::max(settings.max_outstanding_mads, 1U)),
      shadow_(shadow),
      pkey_index_(local_pkey_index(view_, default_pkey).value_or(0)) {
  for (const NodeType type : {NodeType::switch_node, NodeType::adapter}) {
    for (const CongestionMad& mad : congestion_sets(settings, type)) {
      const std::string_view bytes(reinterpret_cast<const char*>(bytes_of(mad).data()), mad_size);
      (type == NodeType::adapter ? of_adapters_ : of_switches_)
          .push_back({mad, std::hash<std::string_view>{}(bytes) | 1});
    }
  }
  const Topology& topology = view_.topology();
  std::erase_if(shadow_.rows,
                [&](const auto& row) { return topology.find_end_port(row.first) == no_port; });
  for (const PortIndex index : topology.port_indices()) {
    const Port& port = topology.port(index);
    if (!topology.is_end_port(index) || !view_.subnet->lids.of(index).assigned()) continue;
    if (port.number != 0 && port.info.state != PortState::active) continue;
    ShadowCongestion::Row& row = row_of(index);
    if (std::max(port.since, topology.node(port.node).since) > row.generation) row.slots.clear();
    row.generation = view_.generation;
    row.slots.resize(wanted_of(index).size());
    queue_from(index, 0);
  }
}

std::span<const CongestionWriter::Wanted> CongestionWriter::wanted_of(PortIndex port) const {
  const NodeType type = view_.topology().node_of(port).info.type;
  if (type == NodeType::switch_node) return of_switches_;
  return std::span(of_adapters_).first(type == NodeType::adapter ? of_adapters_.size() : 0);
}

ShadowCongestion::Row& CongestionWriter::row_of(PortIndex port) {
  return shadow_.rows[view_.topology().port(port).guid];
}

void CongestionWriter::queue_from(PortIndex port, std::uint32_t slot) {
  const auto wanted = wanted_of(port);
  for (; slot < wanted.size(); ++slot) {
    const ShadowCongestion::Slot& held = row_of(port).slots[slot];
    if (held.settled != wanted[slot].digest) return due_.push_back({port, slot});
    if (held.given_up) return;
  }
}

void CongestionWriter::produce(std::vector<MadRequest>& requests, std::size_t room) {
  const Topology& topology = view_.topology();
  for (; room > 0 && outstanding_ < window_ && !due_.empty(); --room, ++outstanding_) {
    const auto [port, slot] = due_.front();
    due_.pop_front();
    // Until the answer comes, nobody knows what the device holds.
    row_of(port).slots[slot].settled = 0;
    const Lid lid = view_.subnet->lids.of(port).base;
    MadRequest request{.node = topology.node_of(port).guid(),
                       .lid = lid,
                       .sl = view_.routes->hooks->path_sl(topology.sm_port(), lid, sm_sl_),
                       .pkey_index = pkey_index_,
                       .port_guid = topology.port(port).guid,
                       .tag = std::uint64_t{port} << 32 | slot};
    encode(wanted_of(port)[slot].mad, request.mad);
    requests.push_back(request);
  }
}

void CongestionWriter::absorb(const MadResult& result) {
  --outstanding_;
  const auto port = static_cast<PortIndex>(result.tag >> 32);
  const auto slot = static_cast<std::uint32_t>(result.tag);
  const Wanted& wanted = wanted_of(port)[slot];
  ShadowCongestion::Slot& held = row_of(port).slots[slot];
  if (result.ok()) {
    held = {wanted.digest};
    ++report_.sets;
    return queue_from(port, slot + 1);
  }
  const bool refused = result.outcome == SmpOutcome::rejected;
  if (result.outcome == SmpOutcome::timed_out || result.status == mad_status::busy) ++held.silences;
  if ((refused && result.status != mad_status::busy) || held.silences == most_silences)
    held = {wanted.digest, true};
  report_.failures.push_back(
      {port, result.outcome, fmt::format("{} {}", name_of(wanted.mad), fate_of(result))});
}

}  // namespace weft
