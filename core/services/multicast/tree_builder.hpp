#pragma once

#include <map>
#include <optional>

#include "core/services/multicast/backbones.hpp"
#include "core/stages/routing/proof.hpp"

namespace weft {

/// Makes the trees of multicast groups, and proves them together with the unicast routes.
///
/// A few backbones join all switches that have hosts, and a group's tree is the part of one that
/// lies between its members. A part of a proven tree is proven, so a join costs no proof, and a
/// fault costs the repair of the backbones however many groups there are.
class TreeBuilder {
 public:
  /// How many backbones share the groups of one SL.
  static constexpr unsigned backbones_per_sl = 16;

  /// A backbone that could not be both whole and proven.
  struct Shortfall {
    Sl sl{};
    /// The switches that it leaves out. None if it is whole, and unproven.
    std::vector<SwitchIndex> unreached;
  };

  /// Starts from the backbones of an earlier master.
  explicit TreeBuilder(StoredBackbones inherited = {}) : stored_(std::move(inherited)) {}

  /// Turns to new routes. Backbones keep their links where those still serve. Nothing is proven
  /// if the routes themselves have a credit loop.
  void bind(std::shared_ptr<const Routes> routes, std::shared_ptr<const Proof> proof,
            bool allow_credit_loops);

  /// The tree that joins these switches, each of which is named once.
  MulticastLinks tree(std::span<const SwitchIndex> members, Lid mlid, Sl sl);

  /// Each backbone as it was last built.
  const StoredBackbones& stored() const { return stored_; }
  /// What has fallen short since the last call.
  std::vector<Shortfall> take_shortfalls() { return std::exchange(shortfalls_, {}); }
  /// Whether nothing has fallen short under the present routes.
  bool is_whole() const { return whole_; }

 private:
  static constexpr std::uint32_t no_link = ~0U;

  /// A rooted tree that ends in wanted switches.
  struct Backbone {
    SwitchIndex root = no_switch;
    /// By switch: its link towards the root.
    std::vector<std::uint32_t> up;
    std::vector<bool> wanted;

    bool has(SwitchIndex at) const { return at == root || up[at] != no_link; }
    std::vector<SwitchIndex> wanted_switches(bool reached) const;
  };

  using Key = std::pair<Sl, unsigned>;

  const SwitchGraph& graph() const { return *routes_->graph; }
  Backbone blank() const;
  Backbone carried_over(const StoredBackbone& old) const;
  StoredBackbone as_stored(const Backbone& backbone) const;
  Backbone build(Sl sl, const Backbone& old);
  Backbone search(Sl sl, const Backbone& old);
  bool prove(const Backbone& backbone, Sl sl);

  std::optional<Backbone> from_engine(const Backbone& old) const;
  Backbone shortest(SwitchIndex root, const Backbone& old) const;
  Backbone turn_by_turn(SwitchIndex root, const Backbone& old, Sl sl) const;
  Backbone trimmed(const Backbone& whole, const Backbone& old) const;
  /// The part of a backbone that joins those of the switches that it has.
  MulticastLinks part_of(const Backbone& backbone, std::span<const SwitchIndex> members) const;

  /// All switches, those nearest to all hosts first.
  const std::vector<SwitchIndex>& by_centrality();
  SwitchIndex least_used_centre();

  std::shared_ptr<const Routes> routes_;
  std::shared_ptr<const Proof> proof_;
  bool allow_credit_loops_ = false;
  /// The proof's dependencies and those of the backbones. Copied when first needed.
  std::optional<DependencyGraph> dependencies_;
  std::map<Key, Backbone> backbones_;
  StoredBackbones stored_;
  /// How many backbones use each link, and each switch.
  std::vector<std::uint16_t> link_loads_;
  std::vector<std::uint16_t> switch_loads_;
  std::vector<SwitchIndex> ranking_;
  std::size_t centre_count_ = 0;
  std::vector<Shortfall> shortfalls_;
  bool whole_ = true;
};

}  // namespace weft
