#pragma once

#include "core/stages/routing/general/network.hpp"

namespace weft::general {

/// A packet that arrives by one channel and leaves by another makes the first wait for the second.
struct Turn {
  Channel in;
  Channel out;

  auto operator<=>(const Turn&) const = default;
};

/// The channel dependency graph of one VL, which admits no turn that would close a cycle.
///
/// It keeps the channels in a topological order (Pearce and Kelly), so a turn that follows the
/// order costs nothing, and any other a search of only the channels between its two ends.
class TurnSet {
 public:
  /// No turns, and an order in which all that climb `tree` and then descend are free.
  TurnSet(const Network& network, const SpanningTree& tree);

  /// Holds every turn between two links of the constructor's tree. Call it first.
  void hold_tree(const SpanningTree& tree);

  bool has(Turn turn) const { return test(successors_, turn.in, network_->slot(turn.out)); }
  /// Counts one more user of a turn, unless it would close a cycle.
  bool hold(Turn turn);
  /// Counts one user fewer. The turn goes with its last user.
  void release(Turn turn);

  /// The number of turns that the network has, and a turn's place among them.
  std::size_t turn_count() const { return users_.size(); }
  std::size_t index_of(Turn turn) const { return first_turn_[turn.in] + network_->slot(turn.out); }

  /// Whether `remember_refusal` was called for this turn. `hold` then refuses with no search.
  bool is_refused(Turn turn) const { return test(refused_, turn.in, network_->slot(turn.out)); }
  void remember_refusal(Turn turn) {
    if (!is_refused(turn)) flip(refused_, turn.in, network_->slot(turn.out));
  }
  /// Releases may have made room for turns that were refused.
  void forget_refusals() { std::ranges::fill(refused_, 0); }

 private:
  /// For each channel, a bit for each slot of a switch at one of its ends.
  using BitRows = std::vector<std::uint64_t>;

  bool test(const BitRows& rows, Channel row, Slot slot) const {
    return (rows[row * words_ + slot / 64] >> slot % 64 & 1) != 0;
  }
  void flip(BitRows& rows, Channel row, Slot slot) const {
    rows[row * words_ + slot / 64] ^= std::uint64_t{1} << slot % 64;
  }
  void flip(Turn turn);

  /// Reorders channels so that `turn.in` comes before `turn.out`; false if a cycle forbids it.
  bool make_room(Turn turn);
  /// Adds the neighbours of a channel to one side's search; false on meeting the other side.
  template <bool forward>
  bool expand(Channel channel, std::uint32_t bound);
  bool search_finds_cycle(Turn turn);

  const Network* network_;
  std::size_t words_ = 1;
  BitRows successors_;
  BitRows predecessors_;
  BitRows refused_;
  std::vector<std::uint32_t> first_turn_;
  /// A user is a unicast LID, and there are fewer than 2^16.
  std::vector<std::uint16_t> users_;
  std::vector<std::uint32_t> rank_;

  /// By channel: the last search in which either side reached it.
  std::vector<std::uint64_t> marks_;
  std::uint64_t search_ = 0;
  /// By switch: the slots that each search has looked at, so that a step skips them all at once.
  BitRows seen_ahead_;
  BitRows seen_behind_;
  std::vector<Channel> ahead_;
  std::vector<Channel> behind_;
  /// Ranks above their channels, for sorting.
  std::vector<std::uint64_t> ranked_;
  std::vector<std::uint64_t> free_ranks_;
};

}  // namespace weft::general
