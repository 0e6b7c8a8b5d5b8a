#pragma once

#include <cstddef>
#include <functional>

namespace weft {

/// Cuts 0 to `count` into runs of about `grain` or more, and works on them with all cores.
void for_each_run(std::size_t count, std::size_t grain,
                  const std::function<void(std::size_t first, std::size_t end)>& work);

}  // namespace weft
