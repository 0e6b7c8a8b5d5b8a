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
      if (old_next(at) != new_next(at) && wave_of(at) > 1) wait(at, wave_of(at) - 1);
    }
  }

 private:
  struct Mark {
    std::uint32_t stamp = 0;
    bool leads_to_cycle = false;
    /// The changes on its new route, its own included, that are made by switches near a cycle.
    std::optional<unsigned> changes;
  };

  SwitchIndex follow(SwitchIndex at, PortNumber port) const {
    const auto* link = graph_.link_at(at, port);
    return link == nullptr ? no_switch : link->to;
  }
  SwitchIndex old_next(SwitchIndex at) const { return follow(at, tables_[at]->port(raw(lid_))); }
  SwitchIndex new_next(SwitchIndex at) const { return follow(at, routes_.tables.port(at, lid_)); }

  /// A switch counts as leading to a cycle while it is being visited, which is how one is found.
  const Mark& visit(SwitchIndex at) {
    if (marks_[at].stamp == stamp_) return marks_[at];
    marks_[at] = {.stamp = stamp_, .leads_to_cycle = true};
    bool found = false;
    for (const SwitchIndex next : {old_next(at), new_next(at)})
      found |= next != no_switch && visit(next).leads_to_cycle;
    marks_[at].leads_to_cycle = found;
    return marks_[at];
  }

  unsigned wave_of(SwitchIndex at) {
    if (at == no_switch || !visit(at).leads_to_cycle) return 0;
    std::optional<unsigned>& changes = marks_[at].changes;
    if (!changes) {
      changes = 0;
      changes = wave_of(new_next(at)) + (old_next(at) == new_next(at) ? 0 : 1);
    }
    return *changes;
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
      : NodeJob(owner.routes_->graph->subnet().topology),
        owner_(owner),
        routes_(*owner.routes_),
        stalled_(owner.stalled_) {}

 private:
  SwitchIndex switch_of(NodeIndex node) const { return routes_.graph->switch_of(node); }

  std::uint32_t begin_node(NodeIndex node) override {
    const SwitchIndex at = switch_of(node);
    if (at == no_switch || (owner_.wave_ > 0 && owner_.waits_[at].empty())) return 0;
    return routes_.tables.block_count();
  }

  /// The block as it is to be after this wave.
  LftBlock content(SwitchIndex at, std::uint32_t number) const {
    LftBlock block = routes_.tables.block(at, number);
    const auto block_of = [](const Wait& wait) { return wait.lid / block_size; };
    for (const Wait& wait : std::ranges::equal_range(owner_.waits_[at], number, {}, block_of)) {
      if (wait.wave > owner_.wave_)
        block[wait.lid % block_size] = owner_.tables_[at]->port(wait.lid);
    }
    return block;
  }

  std::optional<Step> step(NodeIndex node, std::uint32_t number) override {
    const SwitchIndex at = switch_of(node);
    ShadowLfts::Table& table = *owner_.tables_[at];
    const auto holds = [&](ShadowLft::Block block) {
      return table.is_known(number) && same_block(table.block(number), block);
    };
    if (stalled_[number] || (table.is_known(number) && table.is_following()) ||
        holds(block_in(routes_.tables.row(at), number)))
      return std::nullopt;
    const LftBlock block = content(at, number);
    if (holds(block)) return std::nullopt;
    table.doubt(number);
    return Step{topology().node(node).first_port,
                Smp::set(SmpAttribute::linear_forwarding, number, block)};
  }

  bool finish_step(NodeIndex node, std::uint32_t number, const SmpResult& result) override {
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

LftWriter::LftWriter(std::shared_ptr<const Routes> routes, ShadowLfts& shadow)
    : routes_(std::move(routes)),
      waits_(routes_->graph->size()),
      stalled_(routes_->tables.block_count()) {
  for (const SwitchIndex at : routes_->graph->switches())
    tables_.push_back(&shadow.table(routes_->graph->node(at).guid()));
  share_rows();
  plan_waves();
}

void LftWriter::share_rows() {
  for_each_run(tables_.size(), 64, [&](std::size_t first, std::size_t end) {
    for (SwitchIndex at = first; at < end; ++at)
      tables_[at]->follow(routes_->tables.row(at), routes_);
  });
}

void LftWriter::plan_waves() {
  // By block: the switches that have routes in it which change. No traffic reaches an empty one.
  std::vector<std::vector<SwitchIndex>> changing(stalled_.size());
  for (const SwitchIndex at : routes_->graph->switches()) {
    if (tables_[at]->is_following()) continue;
    for (std::size_t block = 0; block < changing.size(); ++block) {
      const ShadowLft::Block held = tables_[at]->block(block);
      if (!same_block(held, block_in(routes_->tables.row(at), block)) &&
          !same_block(held, empty_block()))
        changing[block].push_back(at);
    }
  }
  std::mutex mutex;
  for_each_run(changing.size(), 16, [&](std::size_t first, std::size_t end) {
    WaveFinder finder(*routes_, tables_);
    std::vector<std::pair<SwitchIndex, Wait>> found;
    for (std::size_t lid = first * block_size; lid < end * block_size; ++lid) {
      finder.order(static_cast<Lid>(lid), changing[lid / block_size],
                   [&](SwitchIndex at, unsigned wave) {
                     found.emplace_back(at, Wait{std::uint16_t(lid), std::uint16_t(wave)});
                   });
    }
    const std::scoped_lock lock(mutex);
    for (const auto& [at, wait] : found) {
      waits_[at].push_back(wait);
      last_wave_ = std::max<unsigned>(last_wave_, wait.wave);
    }
  });
  for (auto& waits : waits_) std::ranges::sort(waits, {}, &Wait::lid);
}

std::unique_ptr<NodeJob> LftWriter::next_pass(std::span<const SmpFailure> failures) {
  for (const SmpFailure& failure : failures) fail(failure);
  if (!std::exchange(begun_waves_, true) || ++wave_ <= last_wave_)
    return std::make_unique<Wave>(*this);
  share_rows();
  return nullptr;
}

}  // namespace weft
