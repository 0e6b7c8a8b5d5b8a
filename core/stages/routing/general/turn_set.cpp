#include "core/stages/routing/general/turn_set.hpp"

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
  seen_ahead_ = seen_behind_ = BitRows(network.size() * words_);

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
  ++users_[index_of(turn)];
  return true;
}

void TurnSet::release(Turn turn) {
  if (--users_[index_of(turn)] == 0) flip(turn);
}

void TurnSet::flip(Turn turn) {
  flip(successors_, turn.in, network_->slot(turn.out));
  flip(predecessors_, turn.out, network_->back_slot(turn.in));
}

template <bool forward>
bool TurnSet::expand(Channel channel, std::uint32_t bound) {
  const SwitchIndex at = forward ? network_->to(channel) : network_->from(channel);
  const BitRows& rows = forward ? successors_ : predecessors_;
  for (std::size_t word = 0; word < words_; ++word) {
    std::uint64_t& seen = (forward ? seen_ahead_ : seen_behind_)[at * words_ + word];
    std::uint64_t bits = rows[channel * words_ + word] & ~seen;
    for (seen |= bits; bits != 0; bits &= bits - 1) {
      const Channel exit = network_->channel(at, word * 64 + std::countr_zero(bits));
      const Channel next = forward ? exit : network_->reverse(exit);
      if (forward ? rank_[next] > bound : rank_[next] < bound) continue;
      if (marks_[next] == search_) return false;
      marks_[next] = search_;
      (forward ? ahead_ : behind_).push_back(next);
    }
  }
  return true;
}

bool TurnSet::search_finds_cycle(Turn turn) {
  marks_[turn.out] = marks_[turn.in] = ++search_;
  ahead_.assign(1, turn.out);
  behind_.assign(1, turn.in);
  // Searching from both ends in step finds a cycle long before either search would alone.
  bool found = false;
  for (std::size_t i = 0; !found && i < std::max(ahead_.size(), behind_.size()); ++i) {
    found = (i < ahead_.size() && !expand<true>(ahead_[i], rank_[turn.in])) ||
            (i < behind_.size() && !expand<false>(behind_[i], rank_[turn.out]));
  }
  std::ranges::fill(seen_ahead_, 0);
  std::ranges::fill(seen_behind_, 0);
  return found;
}

bool TurnSet::make_room(Turn turn) {
  if (search_finds_cycle(turn)) return false;
  // The channels found share out their ranks anew: those behind the turn, then those ahead of it.
  ranked_.clear();
  for (const auto* side : {&behind_, &ahead_}) {
    for (const Channel channel : *side)
      ranked_.push_back(std::uint64_t{rank_[channel]} << 32 | channel);
    std::sort(ranked_.end() - side->size(), ranked_.end());
  }
  const auto middle = ranked_.begin() + behind_.size();
  free_ranks_.resize(ranked_.size());
  std::merge(ranked_.begin(), middle, middle, ranked_.end(), free_ranks_.begin());
  for (std::size_t i = 0; i < ranked_.size(); ++i)
    rank_[Channel(ranked_[i])] = free_ranks_[i] >> 32;
  return true;
}

}  // namespace weft::general
