#pragma once

// What the operator's tools learn of the stored files. It needs no CAF.

#include <cstdint>
#include <string>
#include <vector>

namespace weft {

/// A file that does not hold what it should.
struct UnstoredFile {
  std::string path;
  /// Empty while its write is under way and has had no trouble.
  std::string cause;
};

struct StorageState {
  std::vector<UnstoredFile> unstored;
  /// The writes that have failed or hung since the daemon started.
  std::uint64_t failures = 0;
};

}  // namespace weft
