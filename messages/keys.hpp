#pragma once

#include "core/fabric/topology/port_id.hpp"
#include "messages/common.hpp"

namespace weft {

/// What it takes to be answered by ports that have an M_Key. It is sent at every change.
struct KeysKnown {
  KeyHistory history = KeyHistory();
  /// Every cable that has been seen, also of ports that are away.
  std::shared_ptr<const Neighbors> cabling;
};

/// The master's keys have changed in a standby's copy. These are its files, by name.
struct KeysCopied {
  std::map<std::string, std::string> files;
};

using KeyCopyListener = caf::typed_actor<Takes<KeysCopied>>;

/// Tells the replicator who gets `KeysCopied`.
struct FollowKeys {
  KeyCopyListener listener;
};

/// Runs a job that sends only Gets. Nobody else touches the job until the answer.
struct ReadDevices {
  std::shared_ptr<SmpJob> job;
};

}  // namespace weft
