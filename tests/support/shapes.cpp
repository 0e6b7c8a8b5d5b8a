#include "tests/support/shapes.hpp"

#include <stdexcept>

#include "config/fabric_source.hpp"

namespace weft::testing {

Blueprint blueprint_of(const std::string& file_or_shape) {
  Diagnostics diagnostics;
  auto blueprint = load_fabric(file_or_shape, diagnostics);
  if (!blueprint) throw std::invalid_argument(diagnostics.to_string());
  return std::move(*blueprint);
}

}  // namespace weft::testing
