#include "core/stages/partitions/local_pkeys.hpp"

#include "core/stages/partitions/pkey_tables.hpp"

namespace weft {

std::optional<std::uint16_t> local_pkey_index(const SubnetView& view, PKey partition) {
  const PortIndex port = view.topology().sm_port();
  const auto key = view.pkeys->key_in(port, partition);
  for (unsigned number = 0; key && number < view.pkeys->block_count(port); ++number) {
    const PKeyBlock block = view.pkeys->block(port, number);
    for (std::size_t entry = 0; entry < block.size(); ++entry) {
      if (block[entry] == *key) return number * block.size() + entry;
    }
  }
  return std::nullopt;
}

}  // namespace weft
