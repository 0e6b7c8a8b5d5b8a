#pragma once

#include <map>

#include "core/fabric/topology/settings.hpp"
#include "core/fabric/topology/subnet.hpp"

namespace weft {

/// The LIDs that each port GUID had last. A port that is away keeps them until they are needed.
using LidBook = std::map<Guid, LidRange>;

/// Whose word counts when a port's LID and the book differ.
enum class LidPrecedence : std::uint8_t {
  /// A port that is Active keeps its LID, since connections use it: for taking a fabric over.
  fabric,
  book,
  /// Everything is numbered afresh.
  neither,
};

struct LidAssignment {
  LidMap lids;
  /// Empty unless some ports got none. It gives the numbers.
  std::string shortage;
  bool book_changed = false;
};

/// Gives every end port unique LIDs that all switches can hold, and enters them in the book. If the
/// last call had the same settings and gave `settled` its LIDs, only the changed nodes are looked
/// up.
LidAssignment assign_lids(const Topology& topology, const AddressSettings& settings,
                          LidPrecedence precedence, LidBook& book, const Subnet* settled = nullptr);

}  // namespace weft
