#include "config/fabric_source.hpp"

#include "config/text_file.hpp"
#include "core/fabric/topology/shapes.hpp"
#include "core/fabric/topology/topology_file.hpp"

namespace weft {

std::optional<Blueprint> load_fabric(const std::string& file_or_shape, Diagnostics& diagnostics) {
  const bool misspelt_shape = file_or_shape.find(':') != std::string::npos &&
                              file_or_shape.find('/') == std::string::npos &&
                              !file_exists(file_or_shape);
  if (is_shape(file_or_shape) || misspelt_shape) return make_shape(file_or_shape, diagnostics);
  const auto source = read_text_file(file_or_shape, diagnostics, topology_limit);
  return source ? parse_topology(*source, diagnostics) : std::nullopt;
}

std::optional<Cabling> load_cabling(const std::string& path, Diagnostics& diagnostics) {
  const auto source = read_text_file(path, diagnostics, topology_limit);
  return source ? parse_cabling(*source, diagnostics) : std::nullopt;
}

}  // namespace weft
