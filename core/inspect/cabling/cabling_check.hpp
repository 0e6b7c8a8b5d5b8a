#pragma once

#include "core/inspect/cabling/comparison.hpp"
#include "core/inspect/inventory/inventory.hpp"

namespace weft {

/// What a fabric's cabling is compared with.
enum class CablingBasis : std::uint8_t {
  /// No cabling is expected, so the fabric is compared with how it was first seen.
  first_seen,
  accepted,
  file,
};

std::string_view to_string(CablingBasis basis);

/// A fabric's equipment, and all that is wrong with its cabling.
struct CablingReport {
  Inventory inventory;
  CablingBasis basis = CablingBasis::first_seen;
  /// By kind.
  std::vector<Finding> findings;

  /// Whether a port's link has a finding of the kind `slow`.
  bool is_slow(PortIndex port) const { return slow_ports.contains(port); }

  std::set<PortIndex> slow_ports;
};

/// What `check_cabling` goes by.
struct CablingTerms {
  const Cabling& cabling;
  CablingBasis basis = CablingBasis::file;
  const Drains& drains;
  /// May be null.
  const PartitionConfig* partitions = nullptr;
};

/// Compares a fabric with a cabling, and checks its tiers and its speeds. Against how it was first
/// seen, nothing is missing or unexpected, since hosts come and go.
CablingReport check_cabling(std::shared_ptr<const Topology> topology, const CablingTerms& terms);

/// Adds the devices and cables that are new in a fabric to how it was first seen.
void note_first_sight(Cabling& seen, const SwitchTiers& tiers);

}  // namespace weft
