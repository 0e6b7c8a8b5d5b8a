#include "core/stages/partitions/pkey_job.hpp"

#include <algorithm>

#include "core/fabric/scheduling/table_writer.hpp"
#include "core/stages/links/quarantine.hpp"
#include "core/stages/partitions/pkey_layout.hpp"

namespace weft {
namespace {

NodeSelection nodes_with_other_keys(const Topology& earlier, const PKeyTables& before,
                                    const Topology& topology, const PKeyTables& tables) {
  // What a port has refused may now be needed.
  if (before.isolates() != tables.isolates()) return {};
  const auto is_shared = [&](PortIndex port) { return tables.shares_with(before, port); };
  return select_changed(earlier, topology, is_shared, [&](PortIndex was, PortIndex port) {
    return before.capacity(was) != tables.capacity(port) ||
           (tables.capacity(port) != 0 &&
            !std::ranges::equal(before.wanted(was), tables.wanted(port)));
  });
}

}  // namespace

std::vector<ShadowPKeys::Table>& ShadowPKeys::check(const Topology& topology, NodeIndex index,
                                                    Generation generation) {
  const Node& node = topology.node(index);
  std::vector<Table>& tables = nodes_[node.guid()];
  // Links between switches, which are most, have no tables.
  std::size_t count = node.info.port_count + 1;
  while (count > tables.size() && joins_switches(topology, node.port(count - 1))) --count;
  tables.resize(count);
  for (const PortIndex port : node.ports() | std::views::take(count)) {
    Table& table = tables[topology.port(port).number];
    const bool lost = std::max(node.since, topology.port(port).since) > table.generation;
    if (lost || !topology.port(port).seen) table = {};
    table.generation = generation;
  }
  return tables;
}

void ShadowPKeys::forget_refusals() {
  for (auto& [node, tables] : nodes_) {
    for (Table& table : tables) table.refused = false;
  }
}

void ShadowPKeys::keep_only(const Topology& topology) {
  std::erase_if(nodes_,
                [&](const auto& node) { return topology.find_node(node.first) == no_node; });
}

/// One round over some blocks of some ports. A table is known once all its blocks have succeeded.
class PKeyJob::Pass : public NodeJob {
 public:
  explicit Pass(const PKeyJob& job)
      : NodeJob(job.topology_, job.nodes_),
        job_(job),
        first_block_(topology().node_limit()),
        unconfirmed_(topology().ports().size()) {}

  std::set<NodeIndex> nodes() const {
    std::set<NodeIndex> found;
    for (const Block& block : blocks_) found.insert(topology().port(block.port).node);
    return found;
  }

 protected:
  struct Block {
    PortIndex port;
    unsigned number;
  };

  const PKeyTables& tables() const { return *job_.tables_; }
  ShadowPKeys::Table& held(PortIndex port) const {
    return (*job_.held_[topology().port(port).node])[topology().port(port).number];
  }
  std::uint32_t modifier(const Block& block) const {
    const bool on_switch = topology().node_of(block.port).is_switch();
    return pkey_modifier(block.number, on_switch ? topology().port(block.port).number : 0);
  }
  bool is_optional(PortIndex port) const {
    return topology().port(port).number == 0 || !tables().isolates();
  }
  void schedule(PortIndex port, unsigned number) {
    blocks_.push_back({port, number});
    ++unconfirmed_[port];
    held(port).known = false;
  }

  /// Schedules those of a port's blocks that need an SMP.
  virtual void plan(PortIndex port) = 0;
  virtual Smp request(const Block& block) const = 0;
  virtual void accept(const Block& /*block*/, const SmpResult& /*result*/) {}
  /// Takes a refusal, and returns whether the fabric can do without the table.
  virtual bool tolerate(PortIndex /*port*/) { return false; }

 private:
  std::uint32_t begin_node(NodeIndex node) final {
    first_block_[node] = blocks_.size();
    for (const PortIndex port : topology().node(node).ports()) {
      if (tables().capacity(port) != 0) plan(port);
    }
    return blocks_.size() - first_block_[node];
  }

  std::optional<Step> step(NodeIndex node, std::uint32_t number) final {
    const Block& block = blocks_[first_block_[node] + number];
    return Step{block.port, request(block)};
  }

  bool finish_step(NodeIndex node, std::uint32_t number, const SmpResult& result) final {
    const Block& block = blocks_[first_block_[node] + number];
    if (!result.ok()) return is_refusal(result) && tolerate(block.port);
    accept(block, result);
    if (--unconfirmed_[block.port] == 0) {
      held(block.port).known = true;
      held(block.port).last_known.reset();
    }
    return true;
  }

  const PKeyJob& job_;
  std::vector<Block> blocks_;
  std::vector<std::uint32_t> first_block_;
  std::vector<std::uint16_t> unconfirmed_;
};

class PKeyJob::Reader final : public Pass {
 public:
  using Pass::Pass;

 private:
  void plan(PortIndex port) override {
    if (held(port).refused && !is_still_refused(port)) held(port).refused = false;
    if (held(port).known || held(port).refused) return;
    held(port).keys.clear();
    // Nothing uses the indexes of a switch port, and one that is not Active carries no traffic
    // that a rewrite could disturb. Writing it unread never takes more SMPs.
    if (!topology().is_end_port(port) && topology().port(port).info.state != PortState::active)
      return;
    for (unsigned number = 0; number < tables().block_count(port); ++number) schedule(port, number);
  }

  bool is_still_refused(PortIndex port) const {
    PKeyLayout keys = held(port).keys;
    std::erase(keys, PKey{});
    return is_optional(port) && std::ranges::is_permutation(keys, tables().wanted(port));
  }

  Smp request(const Block& block) const override {
    return Smp::get(SmpAttribute::pkey_table, modifier(block));
  }

  void accept(const Block& block, const SmpResult& result) override {
    PKeyLayout& keys = held(block.port).keys;
    std::size_t index = block.number * PKeyBlock{}.size();
    for (const PKey key : result.as<PKeyBlock>()) {
      // 0x8000 is an empty entry too.
      if (base_of(key) != PKey{} && index < tables().capacity(block.port)) {
        keys.resize(std::max(keys.size(), index + 1));
        keys[index] = key;
      }
      ++index;
    }
  }
};

class PKeyJob::Writer final : public Pass {
 public:
  Writer(const PKeyJob& job, const JobReport& reads)
      : Pass(job), silent_(topology().ports().size()) {
    for (const SmpFailure& failure : reads.failures)
      silent_[failure.port] = failure.outcome != SmpOutcome::rejected;
  }

 private:
  void plan(PortIndex port) override {
    // Writing a table that could not be read this time might move keys that are in use.
    if (silent_[port] || held(port).refused) return;
    ShadowPKeys::Table& table = held(port);
    const bool known = table.known;
    const PKeyLayout before = std::move(table.keys);
    const bool keep = tables().settings().keep_pkey_indexes;
    table.keys = lay_out(tables().wanted(port), keep ? before : std::span<const PKey>(),
                         tables().capacity(port));
    if (known && table.keys == before) return;
    if (known) table.last_known = before;
    for (unsigned number = 0; number < tables().block_count(port); ++number) {
      if (!known || !same_bytes(block_of(before, number), block_of(table.keys, number)))
        schedule(port, number);
    }
  }

  Smp request(const Block& block) const override {
    return Smp::set(SmpAttribute::pkey_table, modifier(block),
                    block_of(held(block.port).keys, block.number));
  }

  bool tolerate(PortIndex port) override { return held(port).refused = is_optional(port); }

  std::vector<bool> silent_;
};

PKeyJob::PKeyJob(std::shared_ptr<const Topology> topology, std::shared_ptr<const PKeyTables> tables,
                 NodeSelection nodes, Generation generation, ShadowPKeys& shadow)
    : topology_(std::move(topology)),
      tables_(std::move(tables)),
      held_(topology_->node_limit()),
      nodes_(std::move(nodes)),
      reader_(std::make_unique<Reader>(*this)) {
  for (const NodeIndex node : nodes_.nodes(*topology_))
    held_[node] = &shadow.check(*topology_, node, generation);
}

PKeyJob::PKeyJob(std::shared_ptr<const Topology> topology, std::shared_ptr<const PKeyTables> tables,
                 Generation generation, ShadowPKeys& shadow)
    : PKeyJob(std::move(topology), std::move(tables), NodeSelection(), generation, shadow) {
  shadow.keep_only(*topology_);
}

PKeyJob::PKeyJob(std::shared_ptr<const Topology> topology, std::shared_ptr<const PKeyTables> tables,
                 Generation generation, ShadowPKeys& shadow, std::span<const NodeIndex> audited)
    : PKeyJob(std::move(topology), std::move(tables),
              NodeSelection(std::vector(audited.begin(), audited.end())), generation, shadow) {
  for (const NodeIndex node : audited) {
    for (ShadowPKeys::Table& table : *held_[node]) {
      if (std::exchange(table.known, false)) table.last_known = table.keys;
    }
  }
}

PKeyJob::PKeyJob(const std::shared_ptr<const Topology>& topology,
                 const std::shared_ptr<const PKeyTables>& tables, const Topology& earlier,
                 std::shared_ptr<const PKeyTables> before, Generation generation,
                 ShadowPKeys& shadow)
    : PKeyJob(topology, tables, nodes_with_other_keys(earlier, *before, *topology, *tables),
              generation, shadow) {
  before_ = std::move(before);
  difference_.emplace(earlier.revisions(), *topology_);
  for (const NodeIndex lost : difference_->lost()) {
    const Guid guid = earlier.node(lost).guid();
    if (topology_->find_node(guid) == no_node) shadow.forget(guid);
  }
}

PKeyJob::~PKeyJob() = default;

void PKeyJob::produce(std::vector<SmpRequest>& requests, std::size_t room) {
  if (!writer_) {
    const std::size_t before = requests.size();
    reader_->produce(requests, room);
    reads_outstanding_ += requests.size() - before;
    if (reads_outstanding_ != 0 || room == 0) return;
    writer_ = std::make_unique<Writer>(*this, reader_->report());
  }
  writer_->produce(requests, room);
}

void PKeyJob::absorb(const SmpResult& result) {
  if (writer_) {
    writer_->absorb(result);
  } else {
    --reads_outstanding_;
    reader_->absorb(result);
  }
}

JobReport PKeyJob::report() const {
  JobReport report = reader_->report();
  if (!writer_) return report;
  // A table that refused to be read has been written whole: that outcome is the one that counts.
  std::erase_if(report.failures,
                [](const SmpFailure& failure) { return failure.outcome == SmpOutcome::rejected; });
  report.merge(writer_->report());
  return report;
}

std::set<NodeIndex> PKeyJob::written() const {
  return writer_ ? writer_->nodes() : std::set<NodeIndex>();
}

std::shared_ptr<const PKeyTables> PKeyJob::programmed() const {
  std::vector<PortIndex> ports = nodes_.ports(*topology_);
  // The blocks that are shared with `before_` know already what their other ports hold.
  const auto is_known = [this](PortIndex port) {
    return !before_ || (!difference_->renumbers() && tables_->shares_with(*before_, port));
  };
  for_each_unshared(topology_->ports().size(), is_known,
                    [&](PortIndex port) { ports.push_back(port); });
  return std::make_shared<const PKeyTables>(tables_->with_held(ports, [this](PortIndex index) {
    const Port& port = topology_->port(index);
    if (held_[port.node] == nullptr) return before_->held(difference_->earlier_port(index));
    const ShadowPKeys::Table& table = (*held_[port.node])[port.number];
    if (table.known) return HeldKeys{&table.keys, true};
    return HeldKeys{table.last_known ? &*table.last_known : nullptr, false, table.refused};
  }));
}

}  // namespace weft
