// Reads the input as what a client of the API sends. `tests/fuzz/api.dict` has the keywords, and
// whole requests to start from.

#include "tests/fuzz/api_input.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {  // NOLINT
  weft::testing::ApiInput().play({reinterpret_cast<const char*>(data), size});
  return 0;
}
