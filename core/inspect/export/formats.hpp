#pragma once

#include "core/inspect/export/server_tree.hpp"

namespace weft {

/// Slurm's `topology.conf` for `topology/tree`.
std::string format_slurm_tree(const ServerTree& tree);

/// The same for `topology/block`, with a block for each group of leaves. Those that share a switch
/// above are next to each other.
std::string format_slurm_blocks(const ServerTree& tree);

/// A `kubectl label` command for each server. `keys` are the labels from the leaves up, and higher
/// levels get none; without any, they are topograph's.
std::string format_kubernetes_labels(const ServerTree& tree, std::span<const std::string> keys);

/// Whether Kubernetes takes the text as the key of a label.
bool is_label_key(std::string_view text);

/// Graphviz's language: switches and servers, with one edge for parallel cables.
std::string format_dot(const Inventory& inventory);

}  // namespace weft
