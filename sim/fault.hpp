#pragma once

#include <span>
#include <string>
#include <vector>

#include "sim/fabric.hpp"

namespace weft::sim {

enum class FaultKind : std::uint8_t {
  pull,
  plug,
  cable,
  flap,
  degrade,
  garble,
  kill,
  revive,
  reboot,
  silence,
  slow,
  late,
  refuse,
  echo,
  stall,
  increment,
  storm,
  clone,
  describe,
  split,
  lose,
  duplicate,
  reorder,
  delay,
  heal,
};

/// Something done to a simulated fabric. Which members count is shown by the kind's `FaultSyntax`.
struct Fault {
  FaultKind kind = FaultKind::heal;
  std::vector<PortIndex> ports;
  std::vector<NodeIndex> nodes;
  unsigned count = 0;
  Duration time{};
  double fraction = 0;
  TrapNumber trap{};
  std::string text;
  std::uint8_t lanes = 0;
  LaneSpeed speed{};
  Counter counter{};
  std::uint64_t amount = 0;
  Refusable refused{};

  bool operator==(const Fault&) const = default;
};

/// How a kind of fault is written, for `weft-sim ctl` and in tests.
struct FaultSyntax {
  std::string_view name;
  std::string_view arguments;
  std::string_view meaning;
};

/// In the order of `FaultKind`.
std::span<const FaultSyntax> fault_syntax();

/// Reads words such as `pull host-3 1`. It throws `std::invalid_argument` with the cause.
Fault parse_fault(const Fabric& fabric, std::span<const std::string> words);

/// The words that `parse_fault` reads as this fault.
std::vector<std::string> to_words(const Fabric& fabric, const Fault& fault);

}  // namespace weft::sim
