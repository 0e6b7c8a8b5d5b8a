#pragma once

#include <stdexcept>
#include <vector>

#include "core/fabric/topology/blueprint.hpp"

namespace weft::shapes {

/// The most ports that a node of a shape may have.
inline constexpr unsigned most_ports = 254;

/// Why a shape cannot be built.
struct BadShape : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Cables switches and hosts in port order. It throws `BadShape` past the limits of a subnet.
class Builder {
 public:
  /// `hosts` is the number on each switch that has any.
  Builder(unsigned hosts, std::uint64_t seed) : hosts_(hosts), seed_(seed) {}

  void fat_tree_2(unsigned radix);
  void fat_tree_3(unsigned radix, unsigned pods);
  /// A dimension of size 2 never wraps.
  void grid(const std::vector<unsigned>& sizes, bool wraps);
  void dragonfly(unsigned group_size, unsigned global_links);
  void random_regular(unsigned size, unsigned degree);

  /// Unplugs this share of the links between switches, which may split the fabric.
  void remove_links(double fraction);
  /// The fabric, with its hosts first.
  Blueprint finish() &&;

 private:
  NodeIndex add_node(NodeType type, std::string name, Guid guid);
  NodeIndex add_switch(std::string name, unsigned hosts = 0);
  void connect(NodeIndex a, NodeIndex b);

  Blueprint fabric_;
  unsigned hosts_;
  std::uint64_t seed_;
  unsigned host_count_ = 0;
  unsigned switch_count_ = 0;
  std::size_t link_count_ = 0;
};

}  // namespace weft::shapes
