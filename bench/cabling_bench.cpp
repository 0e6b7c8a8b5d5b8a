// Times the comparison of a published fabric with its own capture. Run it from the top of the
// checkout.

#include <benchmark/benchmark.h>

#include "config/text_file.hpp"
#include "core/inspect/cabling/cabling_check.hpp"
#include "tests/support/shapes.hpp"

namespace weft {
namespace {

constexpr const char* capture_path = "../shared/fabrics/hdr-4341.topo";

void compare_with_capture(benchmark::State& state, bool reads_file) {
  if (!file_exists(capture_path)) return state.SkipWithError("../shared is absent");
  const auto topology =
      std::make_shared<const Topology>(survey(testing::blueprint_of(capture_path)));
  std::optional<Cabling> expected;
  Diagnostics diagnostics;
  const auto read = [&] {
    expected = parse_cabling(read_text_file(capture_path, diagnostics).value(), diagnostics);
  };
  read();
  while (state.KeepRunning()) {
    if (reads_file) read();
    if (!check_cabling(topology, {expected.value(), CablingBasis::file, {}}).findings.empty())
      state.SkipWithError("it differs from its own capture");
  }
}

BENCHMARK_CAPTURE(compare_with_capture, loaded, false)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(compare_with_capture, with_reading, true)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace weft
