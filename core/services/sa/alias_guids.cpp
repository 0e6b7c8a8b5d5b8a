#include "core/services/sa/alias_guids.hpp"

#include "core/services/queries/fabric_queries.hpp"

namespace weft {
namespace {

constexpr unsigned block_size = std::tuple_size_v<GuidBlock>;
constexpr unsigned most_blocks = 32;
/// The OpenFabrics OUI, under which subnet managers make up GUIDs.
constexpr std::uint64_t assigned_prefix = 0x0014'0500'0000'0000;

unsigned capacity_of(const Topology& topology, PortIndex port) {
  return std::max<unsigned>(topology.port(port).info.guid_capacity, 1);
}

/// The places in a port's table that a Set or a Delete names.
std::vector<unsigned> indices_of(const SaRequest& request) {
  std::vector<unsigned> indices;
  for (unsigned entry = 0; entry < block_size; ++entry) {
    if (request.has(GuidInfoRecord::with_guid(entry)))
      indices.push_back(request.record<GuidInfoRecord>().block * block_size + entry);
  }
  return indices;
}

/// The refusal that a Set or a Delete gets, if any.
std::optional<SaAnswer> check(const SaRequest& request, const Requester& requester) {
  if (!request.has(with_lid | GuidInfoRecord::with_block))
    return refused(request, SaStatus::insufficient_components, "it needs a LID and a block");
  const auto given = request.record<GuidInfoRecord>();
  const PortIndex port = requester.subnet().lids.owner(given.lid);
  if (port == no_port || !requester.sees(port)) return refused(request, SaStatus::no_records);
  if (port != requester.port && !request.trusted) {
    return refused(request, SaStatus::denied,
                   "another port's GUIDs are changed only with the SA_Key", Severity::warning);
  }
  const unsigned capacity = capacity_of(requester.topology(), port);
  const auto indices = indices_of(request);
  if (given.block * block_size >= capacity || (!indices.empty() && indices.back() >= capacity)) {
    return refused(request, SaStatus::invalid,
                   fmt::format("the port's GUID table has only {} entries", capacity));
  }
  if (!indices.empty() && indices.front() == 0)
    return refused(request, SaStatus::invalid, "entry 0 is the port's own GUID");
  return std::nullopt;
}

class GuidWriter : public TableWriter {
 public:
  /// By end port and block.
  using Blocks = std::map<std::pair<PortIndex, unsigned>, GuidBlock>;

  GuidWriter(const SubnetView& view, ShadowTable& shadow, Blocks blocks)
      : TableWriter(view.subnet->topology, view.generation, shadow), blocks_(std::move(blocks)) {}

 private:
  std::uint32_t slot_count(NodeIndex index) const override {
    const Node& node = topology().node(index);
    const auto first = blocks_.lower_bound({node.first_port, 0});
    if (first == blocks_.end() || topology().port(first->first.first).node != index) return 0;
    return (node.is_switch() ? 1 : node.info.port_count + 1) * most_blocks;
  }

  std::optional<Step> desired(NodeIndex node, std::uint32_t slot) const override {
    const PortIndex port = topology().node(node).port(slot / most_blocks);
    const auto found = blocks_.find({port, slot % most_blocks});
    if (found == blocks_.end()) return std::nullopt;
    return Step{port, Smp::set(SmpAttribute::guid_info, slot % most_blocks, found->second)};
  }

  Blocks blocks_;
};

}  // namespace

SaAnswer AliasGuids::set(const SaRequest& request, const Requester& requester,
                         std::uint8_t assigned_byte) {
  if (auto refusal = check(request, requester)) return std::move(*refusal);
  const Topology& topology = requester.topology();
  const auto given = request.record<GuidInfoRecord>();
  const Guid port = topology.port(requester.subnet().lids.owner(given.lid)).guid;
  std::vector<unsigned> taken;
  for (const unsigned index : indices_of(request)) {
    Guid guid = given.guids[index % block_size];
    const auto held = by_slot_.find({port, index});
    if (held != by_slot_.end() && (guid == Guid{} || guid == held->second)) continue;
    if (guid == Guid{}) guid = unused_guid(topology, assigned_byte);
    if (find_port(topology, guid) == no_port) {
      add({port, static_cast<std::uint8_t>(index), guid});
    } else {
      taken.push_back(index % block_size);
    }
  }
  GuidInfoRecord result = record(port, given.lid, given.block);
  for (const unsigned entry : taken) result.guids[entry] = Guid{};
  SaAnswer answer = granted(request, result);
  if (!taken.empty()) {
    answer.reason = fmt::format("the alias {} is in use already; give the function another GUID",
                                given.guids[taken.front()].value());
    answer.severity = Severity::warning;
  }
  return answer;
}

SaAnswer AliasGuids::remove(const SaRequest& request, const Requester& requester) {
  if (auto refusal = check(request, requester)) return std::move(*refusal);
  const auto given = request.record<GuidInfoRecord>();
  const Guid port = requester.topology().port(requester.subnet().lids.owner(given.lid)).guid;
  for (const unsigned index : indices_of(request)) clear({port, index});
  return granted(request, record(port, given.lid, given.block));
}

Scan AliasGuids::query(const SaRequest& request, const Requester& requester) const {
  return scan_by_lid<GuidInfoRecord>(
      request, requester,
      [this, &topology = requester.topology()](RecordSet& set, PortIndex port, Lid lid) {
        for (unsigned block = 0; block * block_size < capacity_of(topology, port); ++block)
          set.offer(record(topology.port(port).guid, lid, block));
      });
}

PortIndex AliasGuids::find_port(const Topology& topology, Guid guid) const {
  const auto alias = ports_.find(guid);
  return topology.find_end_port(alias == ports_.end() ? guid : alias->second);
}

PortIndex AliasGuids::find_port(const Subnet& subnet, Gid gid) const {
  const bool is_local = gid.high == subnet.prefix || gid.high == default_subnet_prefix;
  return is_local ? find_port(*subnet.topology, gid.guid()) : no_port;
}

void AliasGuids::keep_only(const Topology& topology) {
  for (auto next = by_slot_.begin(); next != by_slot_.end();) {
    const auto [slot, guid] = *next++;
    const PortIndex port = topology.find_end_port(slot.first);
    if (port == no_port || slot.second >= capacity_of(topology, port) ||
        topology.find_end_port(guid) != no_port)
      clear(slot);
  }
  std::erase_if(blocks_, [&](const Slot& block) {
    const PortIndex port = topology.find_end_port(block.first);
    return port == no_port || block.second * block_size >= capacity_of(topology, port);
  });
}

std::shared_ptr<NodeJob> AliasGuids::job(const SubnetView& view, ShadowTable& shadow) const {
  if (blocks_.empty()) return nullptr;
  GuidWriter::Blocks blocks;
  for (const auto& [port, block] : blocks_)
    blocks[{view.topology().find_end_port(port), block}] = record(port, no_lid, block).guids;
  return std::make_shared<GuidWriter>(view, shadow, std::move(blocks));
}

void AliasGuids::add(const Alias& alias) {
  clear({alias.port, alias.index});
  by_slot_[{alias.port, alias.index}] = alias.guid;
  ports_[alias.guid] = alias.port;
  blocks_.emplace(alias.port, alias.index / block_size);
  edits_.added(alias);
}

std::vector<Alias> AliasGuids::all() const {
  std::vector<Alias> aliases;
  aliases.reserve(by_slot_.size());
  for (const auto& [slot, guid] : by_slot_)
    aliases.push_back({slot.first, static_cast<std::uint8_t>(slot.second), guid});
  return aliases;
}

GuidInfoRecord AliasGuids::record(Guid port, Lid lid, unsigned block) const {
  GuidInfoRecord result{.lid = lid, .block = static_cast<std::uint8_t>(block)};
  if (block == 0) result.guids[0] = port;
  const auto end = by_slot_.lower_bound({port, (block + 1) * block_size});
  for (auto each = by_slot_.lower_bound({port, block * block_size}); each != end; ++each)
    result.guids[each->first.second % block_size] = each->second;
  return result;
}

Guid AliasGuids::unused_guid(const Topology& topology, std::uint8_t assigned_byte) {
  // This ends: 49,151 ports with 255 GUIDs each are fewer than 24 bits can count.
  while (true) {
    last_assigned_ = (last_assigned_ + 1) & 0xff'ffff;
    const Guid guid{assigned_prefix | std::uint64_t{assigned_byte} << 32 | last_assigned_};
    if (find_port(topology, guid) == no_port) return guid;
  }
}

void AliasGuids::clear(Slot slot) {
  const auto held = by_slot_.extract(slot);
  if (held.empty()) return;
  ports_.erase(held.mapped());
  dropped_.push_back(held.mapped());
  edits_.removed({slot.first, static_cast<std::uint8_t>(slot.second), held.mapped()});
}

}  // namespace weft
