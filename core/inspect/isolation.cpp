#include "core/inspect/isolation.hpp"

#include <set>

#include "core/fabric/scheduling/m_key.hpp"
#include "core/stages/partitions/pkey_tables.hpp"

namespace weft {
namespace {

constexpr unsigned pkeys_per_block = std::tuple_size_v<PKeyBlock>;

bool faces_a_host(const Topology& topology, const Port& port) {
  return port.peer == no_port ? port.info.state == PortState::active
                              : !topology.node_of(port.peer).is_switch();
}

bool enforces_both_ways(const PortInfo& info) {
  return info.enforce_inbound != 0 && info.enforce_outbound != 0;
}

/// A full key gives all that the limited one does.
bool covers(std::span<const PKey> keys, PKey key) {
  return std::ranges::any_of(
      keys, [key](PKey each) { return each == key || each == full_member_of(key); });
}

std::string keys_beyond(std::span<const PKey> keys, std::span<const PKey> others) {
  std::set<PKey> beyond;
  for (const PKey key : keys) {
    if (!covers(others, key)) beyond.insert(key);
  }
  return fmt::format("{}", fmt::join(beyond, ", "));
}

}  // namespace

unsigned IsolationSurvey::capacity_of(PortIndex port) const {
  const Node& node = topology().node_of(port);
  if (!node.is_switch()) return std::max<unsigned>(node.info.partition_capacity, 1);
  return port == node.first_port ? 0 : node.switch_info.partition_enforcement_capacity.value();
}

std::uint32_t IsolationSurvey::begin_node(NodeIndex node) {
  std::vector<Question>& questions = questions_[node];
  for (const PortIndex index : topology().node(node).ports()) {
    const Port& port = topology().port(index);
    if (!topology().is_end_port(index) && !(port.seen && faces_a_host(topology(), port))) continue;
    questions.push_back({index});
    for (unsigned block = 0; block * pkeys_per_block < capacity_of(index); ++block)
      questions.push_back({index, block});
  }
  return questions.size();
}

std::optional<NodeJob::Step> IsolationSurvey::step(NodeIndex node, std::uint32_t number) {
  const auto& [port, block] = questions_[node][number];
  const PortNumber own = topology().port(port).number;
  if (!block) return Step{port, Smp::get(SmpAttribute::port_info, own)};
  const bool on_switch = topology().node(node).is_switch();
  return Step{port, Smp::get(SmpAttribute::pkey_table, pkey_modifier(*block, on_switch ? own : 0))};
}

bool IsolationSurvey::finish_step(NodeIndex node, std::uint32_t number, const SmpResult& result) {
  const auto& [port, block] = questions_[node][number];
  PortReading& reading = readings_[port];
  if (!result.ok()) {
    reading.is_whole = false;
  } else if (!block) {
    reading.info = result.as<PortInfo>();
  } else {
    unsigned index = *block * pkeys_per_block;
    for (const PKey key : result.as<PKeyBlock>()) {
      if (index++ < capacity_of(port) && base_of(key) != PKey{}) reading.keys.push_back(key);
    }
  }
  return result.ok();
}

IsolationCheck::IsolationCheck(const SubnetView& view, const PortSettings& settings,
                               const std::map<PortIndex, PortReading>& readings) {
  const Topology& topology = view.topology();
  const PKeyTables& tables = *view.pkeys;
  const bool must_enforce =
      tables.isolates() && tables.settings().part_enforce == Enforcement::both;
  for (const auto& [index, reading] : readings) {
    const Port& port = topology.port(index);
    if (port.number != 0 && topology.is_end_port(index)) {
      const auto guard = readings.find(port.peer);
      const bool is_guarded = guard != readings.end() && guard->second.is_whole &&
                              enforces_both_ways(guard->second.info);
      // A host that does not answer may hold whatever its switch lets pass.
      std::span<const PKey> keys = reading.keys;
      if (!reading.is_whole) keys = is_guarded ? guard->second.keys : tables.wanted(index);
      add_host(index, keys, is_guarded ? &guard->second : nullptr);
    }
    if (!reading.is_whole) {
      faults_.push_back({"unread", index, "does not answer, so its keys are unknown"});
      continue;
    }
    if (port.number != 0 && tables.capacity(index) > 0)
      check_keys(index, reading.keys, tables.wanted(index));
    if (topology.is_end_port(index)) {
      check_m_key(index, port.guid, reading.info, settings);
    } else if (must_enforce && !enforces_both_ways(reading.info)) {
      faults_.push_back({"not_enforced", index, "does not check P_Keys in both directions"});
    }
  }
}

void IsolationCheck::add_host(PortIndex port, std::span<const PKey> keys,
                              const PortReading* guard) {
  ++host_count_;
  std::map<PKey, bool> is_full;
  for (const PKey key : keys) {
    if (guard != nullptr && !covers(guard->keys, base_of(key))) continue;
    is_full[base_of(key)] |= is_full_member(key) && (guard == nullptr || covers(guard->keys, key));
  }
  for (const auto& [key, full] : is_full)
    (full ? partitions_[key].full : partitions_[key].limited).push_back(port);
}

void IsolationCheck::check_keys(PortIndex port, std::span<const PKey> held,
                                std::span<const PKey> wanted) {
  if (const std::string extra = keys_beyond(held, wanted); !extra.empty())
    faults_.push_back({"extra_key", port, fmt::format("holds {} without a grant", extra)});
  if (const std::string missing = keys_beyond(wanted, held); !missing.empty())
    faults_.push_back({"missing_key", port, "lacks " + missing});
}

void IsolationCheck::check_m_key(PortIndex port, Guid guid, const PortInfo& info,
                                 const PortSettings& settings) {
  if (settings.m_key == 0) return;
  if (info.m_key != MKey::of(settings).for_port(guid)) {
    faults_.push_back({"m_key", port, "does not have the configured M_Key"});
  } else if (const unsigned level = info.m_key_protection; level < protection_level_of(settings)) {
    faults_.push_back({"m_key", port, fmt::format("has M_Key protection level {}", level)});
  }
}

std::map<PortIndex, std::vector<PKey>> IsolationCheck::reach_of(PortIndex host) const {
  std::map<PortIndex, std::vector<PKey>> reached;
  for (const auto& [key, members] : partitions_) {
    const bool is_full = std::ranges::binary_search(members.full, host);
    if (!is_full && !std::ranges::binary_search(members.limited, host)) continue;
    for (const PortIndex other : members.full) reached[other].push_back(key);
    if (!is_full) continue;
    for (const PortIndex other : members.limited) reached[other].push_back(key);
  }
  reached.erase(host);
  return reached;
}

}  // namespace weft
