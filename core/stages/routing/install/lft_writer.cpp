#include "core/stages/routing/install/lft_writer.hpp"

#include <mutex>

#include "core/stages/routing/parallel.hpp"

namespace weft {
namespace {

constexpr std::size_t block_size = sizeof(LftBlock);

/// Orders the changes of one LID after another.
class WaveFinder {
 public:
  WaveFinder(const Routes& routes, std::span<ShadowLfts::Table* const> tables)
      : routes_(routes), graph_(*routes.graph), tables_(tables), marks_(graph_.size()) {}

  /// Calls `wait(at, wave)` for each of the switches whose entry must not change at once.
  template <class Wait>
  void order(Lid lid, std::span<const SwitchIndex> switches, Wait wait) {
    lid_ = lid;
    ++stamp_;
    for (const SwitchIndex at : switches) {
      if (visit(at).moves && wave_of(at) > 1) wait(at, wave_of(at) - 1);
    }
  }

 private:
  static constexpr std::uint16_t uncounted = 0xffff;

  struct Mark {
    std::uint32_t stamp = 0;
    /// On its new route.
    SwitchIndex next = no_switch;
    /// Whether the old route went on by another switch.
    bool moves = false;
    bool leads_to_cycle = false;
    /// The changes on its new route, its own included, that are made by switches near a cycle.
    std::uint16_t changes = uncounted;
  };

  SwitchIndex follow(SwitchIndex at, PortNumber port) const {
    const auto* link = graph_.link_at(at, port);
    return link == nullptr ? no_switch : link->to;
  }

  const Mark& visit(SwitchIndex at) {
    if (marks_[at].stamp != stamp_) explore(at);
    return marks_[at];
  }

  /// A switch counts as leading to a cycle while it is being explored, which is how one is found.
  void explore(SwitchIndex at) {
    const SwitchIndex old_next = follow(at, tables_[at]->port(raw(lid_)));
    const SwitchIndex new_next = follow(at, routes_.tables.port(at, lid_));
    marks_[at] = {
        .stamp = stamp_, .next = new_next, .moves = old_next != new_next, .leads_to_cycle = true};
    bool found = false;
    for (const SwitchIndex next : {old_next, new_next})
      found |= next != no_switch && visit(next).leads_to_cycle;
    marks_[at].leads_to_cycle = found;
  }

  unsigned wave_of(SwitchIndex at) {
    if (at == no_switch || !visit(at).leads_to_cycle) return 0;
    Mark& own = marks_[at];
    if (own.changes == uncounted) {
      own.changes = 0;
      own.changes = wave_of(own.next) + (own.moves ? 1 : 0);
    }
    return own.changes;
  }

  const Routes& routes_;
  const SwitchGraph& graph_;
  std::span<ShadowLfts::Table* const> tables_;
  std::vector<Mark> marks_;
  std::uint32_t stamp_ = 0;
  Lid lid_ = no_lid;
};

}  // namespace

class LftWriter::Wave final : public NodeJob {
 public:
  explicit Wave(LftWriter& owner)
      : NodeJob(owner.routes_->graph->subnet().topology, owner.due_in_wave()),
        owner_(owner),
        routes_(*owner.routes_),
        stalled_(owner.stalled_) {}

 private:
  SwitchIndex switch_of(NodeIndex node) const { return routes_.graph->switch_of(node); }

  std::uint32_t begin_node(NodeIndex node) override { return owner_.due_[switch_of(node)].size(); }

  /// The block as it is to be after this wave.
  LftBlock content(SwitchIndex at, std::uint32_t number) const {
    LftBlock block = routes_.tables.block(at, number);
    const auto block_of = [](const Wait& wait) { return wait.lid / block_size; };
    for (const Wait& wait : std::ranges::equal_range(owner_.waits_[at], number, {}, block_of)) {
      if (wait.is_urgent == owner_.is_urgent_ ? wait.wave > owner_.wave_ : owner_.is_urgent_)
        block[wait.lid % block_size] = owner_.tables_[at]->port(wait.lid);
    }
    return block;
  }

  std::optional<Step> step(NodeIndex node, std::uint32_t place) override {
    const SwitchIndex at = switch_of(node);
    const auto [number, is_urgent] = owner_.due_[at][place];
    ShadowLfts::Table& table = *owner_.tables_[at];
    const bool follows_a_wave = owner_.wave_ > 0 || (is_urgent && !owner_.is_urgent_);
    if ((owner_.is_urgent_ && !is_urgent) || table.holds_row(number) ||
        (follows_a_wave && stalled_[number]))
      return std::nullopt;
    const LftBlock block = content(at, number);
    if (table.is_known(number) && same_block(table.block(number), block)) return std::nullopt;
    table.doubt(number);
    return Step{topology().node(node).first_port,
                Smp::set(SmpAttribute::linear_forwarding, number, block)};
  }

  bool finish_step(NodeIndex node, std::uint32_t place, const SmpResult& result) override {
    const std::uint32_t number = owner_.due_[switch_of(node)][place].block;
    if (!result.ok()) {
      owner_.stalled_[number] = true;
      return false;
    }
    owner_.tables_[switch_of(node)]->learn(number, content(switch_of(node), number));
    return true;
  }

  LftWriter& owner_;
  const Routes& routes_;
  /// As it was when the wave began.
  const std::vector<bool> stalled_;
};

/// Works out, for one block number after another, which switches wait and which are urgent.
class LftWriter::Planner {
 public:
  /// A switch that has routes in the block which change.
  struct Change {
    SwitchIndex at;
    Due* due;
    ShadowLft::Block held;
    ShadowLft::Block wanted;
  };

  explicit Planner(const LftWriter& owner)
      : graph_(*owner.routes_->graph), finder_(*owner.routes_, owner.tables_) {}

  void plan(std::size_t block, std::span<const Change> changes) {
    for (auto& each : by_entry_) each.clear();
    for (const Change& change : changes) {
      for (std::size_t entry = 0; entry < block_size; ++entry) {
        if (change.held[entry] != change.wanted[entry]) by_entry_[entry].push_back(&change);
      }
    }
    for (std::size_t entry = 0; entry < block_size; ++entry)
      plan_lid(static_cast<Lid>(block * block_size + entry), by_entry_[entry]);
  }

  std::vector<std::pair<SwitchIndex, Wait>> waits;

 private:
  void plan_lid(Lid lid, std::span<const Change* const> changes) {
    const SwitchGraph::Endpoint* destination = graph_.destination(lid);
    const auto ends_short = [&](const Change* change) {
      const PortNumber port = change->held[raw(lid) % block_size];
      return port != no_route && graph_.link_at(change->at, port) == nullptr;
    };
    const bool is_broken = destination != nullptr && destination->end_port != no_port &&
                           graph_.talks_to_hosts(*destination) &&
                           std::ranges::any_of(changes, ends_short);
    switches_.clear();
    for (const Change* change : changes) {
      switches_.push_back(change->at);
      change->due->is_urgent |= is_broken;
    }
    finder_.order(lid, switches_, [&](SwitchIndex at, unsigned wave) {
      waits.emplace_back(at, Wait{raw(lid), std::uint16_t(wave), is_broken});
    });
  }

  const SwitchGraph& graph_;
  WaveFinder finder_;
  std::array<std::vector<const Change*>, block_size> by_entry_;
  std::vector<SwitchIndex> switches_;
};

LftWriter::LftWriter(std::shared_ptr<const Routes> routes, ShadowLfts& shadow)
    : routes_(std::move(routes)),
      due_(routes_->graph->size()),
      waits_(routes_->graph->size()),
      stalled_(routes_->tables.block_count()) {
  for (const SwitchIndex at : routes_->graph->switches())
    tables_.push_back(&shadow.table(routes_->graph->node(at).guid()));
  share_rows();
  plan();
}

void LftWriter::share_rows() {
  for (const SwitchIndex at : routes_->graph->switches())
    tables_[at]->follow(routes_->tables.of(at));
}

void LftWriter::plan() {
  // By block. No traffic reaches an empty one.
  std::vector<std::vector<Planner::Change>> changes(stalled_.size());
  std::size_t count = 0;
  for (const SwitchIndex at : routes_->graph->switches()) {
    const ShadowLfts::Table& table = *tables_[at];
    for (std::uint16_t block = 0; block < changes.size() && !table.is_settled(); ++block) {
      if (!table.holds_row(block)) due_[at].push_back({block});
    }
    for (Due& due : due_[at]) {
      const ShadowLft::Block held = table.block(due.block);
      const ShadowLft::Block wanted = routes_->tables.of(at).block(due.block);
      if (same_block(held, empty_block()) || same_block(held, wanted)) continue;
      changes[due.block].push_back({at, &due, held, wanted});
      ++count;
    }
  }
  // Waking other threads would cost a cable's repair more than they save.
  constexpr std::size_t worth_threads = 4'000;
  std::mutex mutex;
  const auto plan_blocks = [&](std::size_t first, std::size_t end) {
    Planner planner(*this);
    for (std::size_t block = first; block < end; ++block) planner.plan(block, changes[block]);
    const std::scoped_lock lock(mutex);
    for (const auto& [at, wait] : planner.waits) {
      waits_[at].push_back(wait);
      wave_count_ = std::max(wave_count_, wait.wave + 1U);
    }
  };
  count < worth_threads ? plan_blocks(0, changes.size())
                        : for_each_run(changes.size(), 1, plan_blocks);
  for (auto& waits : waits_) std::ranges::sort(waits, {}, &Wait::lid);
}

NodeSelection LftWriter::due_in_wave() const {
  std::vector<NodeIndex> nodes;
  for (const SwitchIndex at : routes_->graph->switches()) {
    if (!(wave_ == 0 ? due_[at].empty() : waits_[at].empty()))
      nodes.push_back(routes_->graph->node_index(at));
  }
  return NodeSelection(std::move(nodes));
}

std::unique_ptr<NodeJob> LftWriter::next_pass(std::span<const SmpFailure> failures) {
  for (const SmpFailure& failure : failures) fail(failure);
  if (passes_ == 2 * wave_count_) {
    share_rows();
    return nullptr;
  }
  is_urgent_ = passes_ < wave_count_;
  wave_ = passes_++ % wave_count_;
  return std::make_unique<Wave>(*this);
}

}  // namespace weft
