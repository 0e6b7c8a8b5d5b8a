#include "core/cluster/replication/takeover_state.hpp"

#include "core/cluster/replication/sa_records.hpp"
#include "core/cluster/replication/topology_records.hpp"
#include "core/stages/routing/graph_changes.hpp"
#include "core/stages/routing/install/shadow_lfts.hpp"
#include "core/stages/routing/routes.hpp"

namespace weft {
namespace {

// The records of `Section::progress`.
constexpr const char* settled_key = "settled";
/// It is there once all hosts have been told to register, or have had no need to.
constexpr const char* registered_key = "registered";

struct WireLids {
  Big<Lid> base;
  std::uint8_t lmc;
};

std::uint32_t count_switch_links(const Topology& topology) {
  return std::ranges::count_if(topology.ports(), [&](const Port& port) {
    return port.peer != no_port && topology.node(port.node).is_switch() &&
           topology.node_of(port.peer).is_switch();
  });
}

bool read_lids(const Records& records, LidBook& book) {
  for (const auto& [key, value] : records) {
    const auto port = from_record<Big<Guid>>(key);
    const auto lids = from_record<WireLids>(value);
    if (!port || !lids || lids->lmc > 7 || !is_unicast(lids->base)) return false;
    const LidRange range{lids->base, lids->lmc};
    if (raw(range.base) % range.size() != 0) return false;
    book.emplace(*port, range);
  }
  return true;
}

bool read_tables(const Records& records, std::map<Guid, std::string>& tables) {
  for (const auto& [key, table] : records) {
    const auto node = from_record<Big<Guid>>(key);
    if (!node || table.size() % sizeof(LftBlock) != 0) return false;
    tables.emplace(*node, table);
  }
  return true;
}

/// A file is cut into records that fit a frame. The first that is shorter than this is its last.
constexpr std::size_t file_part_size = 128 << 10;
/// The first release knows only this file, under the empty key, and passes over other keys.
constexpr const char* drains_file = "weft-drains";

std::string key_of_part(const std::string& name, std::size_t part) {
  if (part > 0) return fmt::format("{}/{}", name, part);
  return name == drains_file ? "" : name;
}

std::map<std::string, std::string> read_files(const Records& records) {
  std::map<std::string, std::string> files;
  for (const auto& [key, first] : records) {
    if (key.find('/') != std::string::npos) continue;
    const std::string name = key.empty() ? drains_file : key;
    std::string& text = files[name] = first;
    for (std::size_t part = 1; text.size() == part * file_part_size; ++part) {
      if (const auto next = records.find(key_of_part(name, part)); next != records.end())
        text += next->second;
    }
  }
  return files;
}

std::string key_of_table(const Routes& routes, SwitchIndex at) {
  return as_record(Big<Guid>(routes.graph->node(at).guid()));
}

std::string record_of_table(const Lft& table) {
  std::string record;
  record.reserve(table.block_count() * sizeof(LftBlock));
  for (std::size_t block = 0; block < table.block_count(); ++block)
    record += view_of(decode<LftBlock>(table.block(block)));
  return record;
}

Records table_records(const Routes& routes) {
  Records records;
  for (const SwitchIndex at : routes.graph->switches()) {
    records.emplace_hint(records.end(), key_of_table(routes, at),
                         record_of_table(routes.tables.of(at)));
  }
  return records;
}

void add_table_changes(const Routes& before, const Routes& after,
                       std::vector<RecordChange>& changes) {
  for (const SwitchIndex was : before.graph->switches()) {
    if (find_switch(*after.graph, before.graph->node(was).guid()) == no_switch)
      changes.push_back({Section::routes, key_of_table(before, was)});
  }
  for (const SwitchIndex at : after.graph->switches()) {
    const SwitchIndex was = find_switch(*before.graph, after.graph->node(at).guid());
    const Lft& table = after.tables.of(at);
    if (was == no_switch || !table.shares_with(before.tables.of(was)))
      changes.push_back({Section::routes, key_of_table(after, at), record_of_table(table)});
  }
}

}  // namespace

Settlement Settlement::of(const Topology& topology, std::uint64_t routing_digest,
                          std::uint64_t configuration_digest) {
  return {routing_digest, configuration_digest, count_switch_links(topology)};
}

std::optional<Settlement> Settlement::in(const RecordStore& records) {
  return from_record<Settlement>(records.read(Section::progress, settled_key).value.value_or(""));
}

TakeoverState TakeoverState::of(const Inheritance& inheritance, std::string& fault) {
  const RecordStore& records = inheritance.records;
  TakeoverState takeover;
  if (!read_lids(records[Section::lids], takeover.lids)) {
    fault = "a record of LIDs is malformed";
    return {};
  }
  takeover.files = read_files(records[Section::drains]);
  if (inheritance.trust == Trust::old) return takeover;
  takeover.topology = records[Section::topology];
  const bool is_complete = inheritance.trust == Trust::complete;
  if (auto state = read_sa_records(records, inheritance.masters_time, fault)) {
    state->complete = is_complete && records[Section::progress].contains(registered_key);
    takeover.sa = std::make_shared<const SaState>(std::move(*state));
  }
  if (is_complete) takeover.settlement = Settlement::in(records);
  if (takeover.settlement && !read_tables(records[Section::routes], takeover.tables)) {
    fault = "a forwarding table is malformed";
    takeover.tables.clear();
    takeover.settlement.reset();
  }
  return takeover;
}

bool TakeoverState::fits(const Topology& topology, std::uint64_t configuration_digest) const {
  // Only a master makes a link Active, so with as many links as before they are the same ones.
  const auto is_settled = [](const Port& port) {
    return port.peer == no_port || port.info.state == PortState::active;
  };
  return settlement && settlement->configuration_digest == configuration_digest &&
         settlement->switch_links == count_switch_links(topology) &&
         std::ranges::all_of(topology.ports(), is_settled);
}

void TakeoverState::seed(ShadowLfts& shadow, const Topology& topology) const {
  for (const auto& [node, ports] : tables) {
    const NodeIndex index = topology.find_node(node);
    if (index == no_node || !topology.node(index).is_switch()) continue;
    ShadowLfts::Table& table = shadow.table(node);
    // A switch with no Active link may have rebooted since.
    if (!std::exchange(table.live, false)) continue;
    table.learn_all(std::vector<PortNumber>(ports.begin(), ports.end()));
  }
}

StateChanges lid_changes(const LidBook& book) {
  Records records;
  for (const auto& [port, lids] : book) {
    records.emplace_hint(records.end(), as_record(Big<Guid>(port)),
                         as_record(WireLids{lids.base, lids.lmc}));
  }
  StateChanges changes;
  changes.sections.emplace_back(Section::lids, std::move(records));
  return changes;
}

StateChanges file_changes(const std::string& name, std::string_view text) {
  StateChanges changes;
  for (std::size_t part = 0; part * file_part_size <= text.size(); ++part) {
    changes.records.push_back({Section::drains, key_of_part(name, part),
                               std::string(text.substr(part * file_part_size, file_part_size))});
  }
  return changes;
}

std::map<std::string, std::string> files_in(const RecordStore& records) {
  return read_files(records[Section::drains]);
}

StateChanges writes_begin(bool sa_is_new) {
  if (sa_is_new) return {.sections = {{Section::progress, {}}}};
  return {.records = {{Section::progress, settled_key}}};
}

StateChanges writes_end(const WrittenFabric& before, const WrittenFabric& written,
                        const std::optional<Settlement>& settlement, bool registered) {
  const auto& [topology, routes] = written;
  StateChanges changes;
  if (topology && before.topology) {
    changes.records = topology_changes(*before.topology, *topology);
  } else {
    changes.sections.emplace_back(Section::topology,
                                  topology ? topology_records(*topology) : Records{});
  }
  if (routes && before.routes) {
    add_table_changes(*before.routes, *routes, changes.records);
  } else {
    changes.sections.emplace_back(Section::routes, routes ? table_records(*routes) : Records{});
  }
  if (settlement)
    changes.records.push_back({Section::progress, settled_key, as_record(*settlement)});
  if (registered) changes.records.push_back({Section::progress, registered_key, ""});
  return changes;
}

}  // namespace weft
