#pragma once

#include <ranges>

#include "core/stages/routing/graph_changes.hpp"
#include "core/stages/routing/routes.hpp"

namespace weft {

class QosTables;

/// The VL that each SL takes on each link between switches. A link has one map for each group of
/// input ports that are treated alike; maps are numbered through all links.
class LinkVls {
 public:
  /// Every SL on one VL: the worst that any maps can do, so what is safe here is safe with all.
  explicit LinkVls(const SwitchGraph& graph);
  LinkVls(const SwitchGraph& graph, const QosTables& qos);

  /// Whether all SLs are on one VL, wherever a packet comes from.
  bool ignores_maps() const { return ignores_maps_; }
  /// One more than the highest data VL in any map.
  unsigned vl_count() const { return vl_count_; }
  std::uint32_t map_count() const { return maps_.size(); }

  auto maps_of(std::uint32_t link) const {
    return std::views::iota(first_map_[link], first_map_[link + 1]);
  }
  /// The map for packets that came to the link's switch by the port `input`.
  std::uint32_t map_of(std::uint32_t link, PortNumber input) const {
    return first_map_[link] + groups_[first_group_[link] + input];
  }
  Vl vl(std::uint32_t map, Sl sl) const { return maps_[map][sl]; }
  /// The SLs that a map does not drop.
  SlBits passing(std::uint32_t map) const { return passing_[map]; }

  /// Whether packets that take the same links of `graph` as of `old_graph` take the same VLs.
  bool agrees_with(const LinkVls& old, const SwitchGraph& old_graph, const SwitchGraph& graph,
                   const GraphChanges& changes) const;

 private:
  void add_map(const Sl2VlMap& map);

  bool ignores_maps_ = false;
  unsigned vl_count_ = 1;
  std::vector<Sl2VlMap> maps_;
  std::vector<SlBits> passing_;
  std::vector<std::uint32_t> first_map_{0};
  std::vector<std::uint32_t> first_group_;
  /// By input port. The first 256 serve every link that has one map.
  std::vector<std::uint8_t> groups_ = std::vector<std::uint8_t>(256);
};

}  // namespace weft
