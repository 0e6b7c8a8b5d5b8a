#include "core/stages/routing/parallel.hpp"

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>

namespace weft {

void for_each_run(std::size_t count, std::size_t grain,
                  const std::function<void(std::size_t, std::size_t)>& work) {
  using Run = tbb::blocked_range<std::size_t>;
  tbb::parallel_for(Run(0, count, grain), [&](const Run& run) { work(run.begin(), run.end()); });
}

}  // namespace weft
