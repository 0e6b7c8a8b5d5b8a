#include "core/routing/general/turn_set.hpp"

namespace weft::general {

TurnSet::TurnSet(const Network& network, const SpanningTree& tree)
    : network_(&network), rank_(network.channel_count()), marks_(network.channel_count()) {
  std::uint32_t turns = 0;
  for (Channel channel = 0; channel < network.channel_count(); ++channel) {
    const unsigned exits = network.degree(network.to(channel));
    first_turn_.push_back(turns);
    turns += exits;
    words_ = std::max<std::size_t>(words_, (exits + 63) / 64);
  }
  users_.resize(turns);
  successors_ = predecessors_ = refused_ = BitRows(network.channel_count() * words_);

  // Channels towards the root come first, the farthest first; their reverses mirror them.
  std::vector<bool> passed(network.size());
  std::uint32_t rank = 0;
  for (const SwitchIndex at : tree.order() | std::views::reverse) {
    passed[at] = true;
    for (const Channel channel : network.channels(at)) {
      if (passed[network.to(channel)]) continue;
      rank_[network.reverse(channel)] = network.channel_count() - 1 - rank;
      rank_[channel] = rank++;
    }
  }
}

void TurnSet::hold_tree(const SpanningTree& tree) {
  std::vector<Channel> exits;
  for (const SwitchIndex at : network_->switches()) {
    exits.clear();
    std::ranges::copy_if(network_->channels(at), std::back_inserter(exits), [&](Channel channel) {
      return tree.up(at) == channel || tree.up(network_->to(channel)) == network_->reverse(channel);
    });
    for (const Channel back : exits) {
      for (const Channel out : exits) {
        if (back != out) hold({network_->reverse(back), out});
      }
    }
  }
}

bool TurnSet::hold(Turn turn) {
  if (!has(turn)) {
    if (is_refused(turn)) return false;
    if (rank_[turn.in] > rank_[turn.out] && !make_room(turn)) return false;
    flip(turn);
  }
  ++users(turn);
  return true;
}

void TurnSet::release(Turn turn) {
  if (--users(turn) == 0) flip(turn);
}

void TurnSet::flip(Turn turn) {
  flip(successors_, turn.in, network_->slot(turn.out));
  flip(predecessors_, turn.out, network_->back_slot(turn.in));
}

template <bool forward>
bool TurnSet::expand(Channel channel, std::uint32_t bound) {
  const std::uint64_t own_mark = search_ + (forward ? 0 : 1);
  const SwitchIndex at = forward ? network_->to(channel) : network_->from(channel);
  const BitRows& rows = forward ? successors_ : predecessors_;
  for (std::size_t word = 0; word < words_; ++word) {
    for (std::uint64_t bits = rows[channel * words_ + word]; bits != 0; bits &= bits - 1) {
      const Channel exit = network_->channel(at, word * 64 + std::countr_zero(bits));
      const Channel next = forward ? exit : network_->reverse(exit);
      if (forward ? rank_[next] > bound : rank_[next] < bound) continue;
      if (marks_[next] == own_mark) continue;
      if (marks_[next] >= search_) return false;
      marks_[next] = own_mark;
      (forward ? ahead_ : behind_).push_back(next);
    }
  }
  return true;
}

bool TurnSet::make_room(Turn turn) {
  search_ += 2;
  ahead_.assign(1, turn.out);
  behind_.assign(1, turn.in);
  marks_[turn.out] = search_;
  marks_[turn.in] = search_ + 1;
  // Searching from both ends in step finds a cycle long before either search would alone.
  for (std::size_t i = 0; i < std::max(ahead_.size(), behind_.size()); ++i) {
    if (i < ahead_.size() && !expand<true>(ahead_[i], rank_[turn.in])) return false;
    if (i < behind_.size() && !expand<false>(behind_[i], rank_[turn.out])) return false;
  }

  const auto rank_of = [&](Channel channel) { return rank_[channel]; };
  std::ranges::sort(behind_, {}, rank_of);
  std::ranges::sort(ahead_, {}, rank_of);
  free_ranks_.clear();
  std::ranges::merge(behind_ | std::views::transform(rank_of),
                     ahead_ | std::views::transform(rank_of), std::back_inserter(free_ranks_));
  auto next = free_ranks_.begin();
  for (const Channel channel : behind_) rank_[channel] = *next++;
  for (const Channel channel : ahead_) rank_[channel] = *next++;
  return true;
}

}  // namespace weft::general
