#pragma once

// What passes between the SA and the owner of the groups.

#include "core/services/multicast/group.hpp"

namespace weft {

/// A join, a leave, or a query for multicast tables.
struct GroupRequest {
  SaRequest request;
  /// The port that has the request's PortGID, as its own or as an alias; 0 if none has.
  Guid port{};
};

struct GroupWork {
  /// Aliases that have been deleted, and so leave their groups before the requests are served.
  std::vector<Guid> dropped_aliases;
  std::vector<GroupRequest> requests;
};

/// A request and its answer.
struct Served {
  SaRequest request;
  SaAnswer answer;
};

/// The SA learns of changes together with the answers, so that it stores all that it confirms.
struct GroupResults {
  Groups changes;
  std::vector<Served> served;
};

}  // namespace weft
