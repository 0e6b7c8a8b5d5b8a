#include "core/stages/addressing/lid_assignment.hpp"

#include "core/base/text.hpp"

namespace weft {
namespace {

class Assigner {
 public:
  Assigner(const Topology& topology, const AddressSettings& settings, LidBook& book)
      : topology_(topology), settings_(settings), book_(book), lids_(topology.ports().size()) {
    for (const NodeIndex index : topology.switches()) {
      const unsigned capacity = topology.node(index).switch_info.linear_capacity;
      if (capacity > 0 && capacity < end_) {
        end_ = capacity;
        smallest_switch_ = index;
      }
    }
  }

  /// The book says the same for these ports, and is slower to ask.
  void keep_unchanged(const Subnet& settled) {
    const auto changed = changes_in_place(*settled.topology, topology_);
    if (!changed || raw(settled.lids.top()) >= end_) return;
    lids_ = settled.lids;
    for (const PortIndex port : changed->ports(topology_)) lids_.release(port);
  }

  LidAssignment run(LidPrecedence precedence) {
    const PortIndex own = topology_.sm_port();
    if (!lids_.of(own).assigned()) waiting_.push_back(own);
    for (const PortIndex port : topology_.end_ports()) {
      if (port != own && !lids_.of(port).assigned()) waiting_.push_back(port);
    }
    const std::vector<PortIndex> unbooked = waiting_;
    if (precedence == LidPrecedence::neither) book_.clear();
    if (precedence == LidPrecedence::fabric) {
      grant([&](PortIndex port) { return in_use(port) == booked(port) ? booked(port) : no_lid; });
      grant([&](PortIndex port) { return in_use(port); });
    }
    grant([&](PortIndex port) { return booked(port); });
    if (precedence == LidPrecedence::book) grant([&](PortIndex port) { return in_use(port); });
    if (!waiting_.empty()) {
      reserve_for_absent();
      if (precedence != LidPrecedence::neither) grant([&](PortIndex port) { return held(port); });
      grant_lowest_free();
      reserved_.assign(reserved_.size(), false);
      grant_lowest_free();
    }
    const bool book_changed = update_book(unbooked);
    std::string text = shortage();
    return {std::move(lids_), std::move(text), book_changed};
  }

 private:
  std::uint8_t lmc_of(PortIndex port) const {
    const Node& node = topology_.node_of(port);
    const bool single =
        node.is_switch() && (node.switch_info.enhanced_port0 == 0 || !settings_.lmc_esp0);
    return single ? 0 : settings_.lmc;
  }

  Lid held(PortIndex port) const { return topology_.port(port).info.lid; }

  /// The LID of a port that carries traffic. A switch does if any of its links does.
  Lid in_use(PortIndex port) const {
    const auto is_active = [&](PortIndex each) {
      return topology_.port(each).info.state == PortState::active;
    };
    const Node& node = topology_.node_of(port);
    const bool active = node.is_switch()
                            ? std::ranges::any_of(node.ports() | std::views::drop(1), is_active)
                            : is_active(port);
    return active ? held(port) : no_lid;
  }

  Lid booked(PortIndex port) const {
    const auto found = book_.find(topology_.port(port).guid);
    return found == book_.end() ? no_lid : found->second.base;
  }

  bool is_free(LidRange range) const {
    if (!range.assigned() || raw(range.base) % range.size() != 0 ||
        raw(range.base) + range.size() > end_)
      return false;
    return std::ranges::none_of(std::views::iota(0U, range.size()), [&](unsigned offset) {
      return lids_.owner(range.base + offset) != no_port || reserved_[raw(range.base) + offset];
    });
  }

  /// Gives each waiting port the base LID that `wish` names for it, if that is free.
  template <class Wish>
  void grant(Wish wish) {
    std::erase_if(waiting_, [&](PortIndex port) {
      const LidRange range{wish(port), lmc_of(port)};
      if (is_free(range)) lids_.assign(port, range);
      return lids_.of(port).assigned();
    });
  }

  void grant_lowest_free() {
    std::array<unsigned, 8> cursors{};
    grant([&](PortIndex port) {
      const std::uint8_t lmc = lmc_of(port);
      unsigned& base = cursors[lmc];
      while (base < end_ && !is_free({static_cast<Lid>(base), lmc})) base += 1U << lmc;
      return static_cast<Lid>(base);
    });
  }

  void reserve_for_absent() {
    for (const auto& [guid, range] : book_) {
      if (topology_.find_end_port(guid) == no_port)
        std::fill_n(reserved_.begin() + raw(range.base), range.size(), true);
    }
  }

  bool update_book(std::span<const PortIndex> ports) {
    bool changed = false;
    for (const PortIndex port : ports) {
      const LidRange range = lids_.of(port);
      if (range.assigned())
        changed |= std::exchange(book_[topology_.port(port).guid], range) != range;
    }
    if (!changed && ports.size() < topology_.end_ports().size()) return false;
    const auto taken_by_another = [&](const auto& entry) {
      return std::ranges::any_of(std::views::iota(0U, entry.second.size()), [&](unsigned offset) {
        const PortIndex owner = lids_.owner(entry.second.base + offset);
        return owner != no_port && topology_.port(owner).guid != entry.first;
      });
    };
    return std::erase_if(book_, taken_by_another) > 0 || changed;
  }

  std::string shortage() const {
    if (waiting_.empty()) return {};
    std::size_t needed = 0;
    for (const PortIndex port : topology_.port_indices()) {
      if (topology_.is_end_port(port)) needed += 1U << lmc_of(port);
    }
    const std::string limit = smallest_switch_ == no_node
                                  ? fmt::format("only {} exist", end_ - 1)
                                  : fmt::format("the forwarding table of switch {} holds only {}",
                                                topology_.name(smallest_switch_), end_ - 1);
    return fmt::format("the fabric needs {} LIDs with LMC {}, and {}, so {} can get none; {}",
                       needed, settings_.lmc, limit, counted(waiting_.size(), "port"),
                       settings_.lmc > 0 ? "lower the LMC" : "make the subnet smaller");
  }

  const Topology& topology_;
  const AddressSettings& settings_;
  LidBook& book_;
  LidMap lids_;
  std::vector<PortIndex> waiting_;
  std::vector<bool> reserved_ = std::vector<bool>(1U << 16);
  /// One past the highest LID that every switch can hold.
  unsigned end_ = raw(first_multicast_lid);
  NodeIndex smallest_switch_ = no_node;
};

}  // namespace

LidAssignment assign_lids(const Topology& topology, const AddressSettings& settings,
                          LidPrecedence precedence, LidBook& book, const Subnet* settled) {
  Assigner assigner(topology, settings, book);
  if (settled != nullptr && precedence == LidPrecedence::book) assigner.keep_unchanged(*settled);
  return assigner.run(precedence);
}

}  // namespace weft
