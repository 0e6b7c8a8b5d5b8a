#include "core/stages/routing/general/path_search.hpp"

namespace weft::general {
namespace {

// Slots end at 253, so no real offer equals either.
constexpr std::uint64_t settled = 0;
constexpr std::uint64_t no_offer = ~std::uint64_t{0};

constexpr std::uint64_t offer_of(Price total, Slot slot) { return total << 8 | (slot + 1U); }
constexpr Slot slot_in(std::uint64_t offer) { return (offer & 0xff) - 1; }
constexpr Price total_in(std::uint64_t offer) { return offer >> 8; }

}  // namespace

PathSearch::PathSearch(const Network& network)
    : network_(&network),
      prices_(network.channel_count()),
      offers_(network.size()),
      totals_(network.size()),
      depths_(network.size()),
      order_(network.size() + 1) {}

std::size_t PathSearch::run(SwitchIndex home, Exits exits, ExitRule* rule) {
  std::ranges::fill(offers_, no_offer);
  std::ranges::fill(exits, no_slot);
  offers_[home] = settled;
  totals_[home] = 0;
  depths_[home] = 0;
  order_[0] = home;
  std::size_t begin = 0;
  std::size_t end = 1;
  for (std::uint32_t depth = 0; begin < end && end < network_->size(); ++depth) {
    const std::size_t offered = make_offers(begin, end);
    begin = end;
    for (std::size_t i = begin; i < offered; ++i) {
      const SwitchIndex at = order_[i];
      const Offer offer = rule == nullptr ? offers_[at] : negotiate(at, depth, exits, *rule);
      offers_[at] = offer == no_offer ? no_offer : settled;
      if (offer == no_offer) continue;
      exits[at] = slot_in(offer);
      totals_[at] = total_in(offer);
      depths_[at] = depth + 1;
      order_[end++] = at;
    }
  }
  return end;
}

std::size_t PathSearch::make_offers(std::size_t begin, std::size_t end) {
  std::size_t queued = end;
  for (std::size_t i = begin; i < end; ++i) {
    const Price total = totals_[order_[i]];
    // Routing spends most of its time here, so the loop has no branch.
    for (const Channel channel : network_->channels(order_[i])) {
      const SwitchIndex peer = network_->to(channel);
      const Offer before = offers_[peer];
      const Offer offer = offer_of(total + prices_[channel], network_->back_slot(channel));
      order_[queued] = peer;
      queued += before == no_offer ? 1 : 0;
      offers_[peer] = std::min(before, offer);
    }
  }
  return queued;
}

PathSearch::Offer PathSearch::negotiate(SwitchIndex at, std::uint32_t depth, ConstExits exits,
                                        ExitRule& rule) {
  const auto onward = [&](Channel exit) { return exit_of(*network_, exits, network_->to(exit)); };
  const auto accept = [&](Offer offer) {
    const Channel exit = network_->channel(at, slot_in(offer));
    return rule.take(exit, onward(exit));
  };
  if (accept(offers_[at])) return offers_[at];

  other_offers_.clear();
  for (const Channel exit : network_->channels(at)) {
    const SwitchIndex peer = network_->to(exit);
    if (offers_[peer] == settled && depths_[peer] == depth && rule.may_take(exit, onward(exit)))
      other_offers_.push_back(offer_of(totals_[peer] + price(exit), network_->slot(exit)));
  }
  while (!other_offers_.empty()) {
    const auto best = std::ranges::min_element(other_offers_);
    if (accept(*best)) return *best;
    *best = other_offers_.back();
    other_offers_.pop_back();
  }
  return no_offer;
}

}  // namespace weft::general
