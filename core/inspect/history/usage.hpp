#pragma once

#include <string>

#include "core/services/health/counters.hpp"

namespace weft::history {

/// What one port has counted over some time.
struct Usage {
  CounterValues counts{};
  /// For how long it was measured. 0 if it was not.
  std::uint64_t milliseconds = 0;

  void add(const Usage& other);
  /// The sum of the counters of faults.
  std::uint64_t errors() const;
  double per_second(PortCounter counter) const;
  /// The rate of one of the two counters of data.
  double gbps(PortCounter counter) const;
};

/// Ports are stored in blocks, so that reading one port or all of them both take few rows.
inline constexpr std::size_t ports_per_block = 256;
using UsageBlock = std::array<Usage, ports_per_block>;

/// What the first ports of `ports`, which may be `no_port`, have counted since the poll before.
void fill_block(const CounterPoll& poll, std::span<const PortIndex> ports, UsageBlock& block);

/// The stored form, which never changes. It is empty if no port was measured. Errors stay exact,
/// and the other numbers are rounded to one part in 2,048, which halves the size.
std::string pack(const UsageBlock& block);
/// Adds a stored block to `sums`. False if the bytes are damaged.
bool add_packed(std::string_view bytes, UsageBlock& sums);

}  // namespace weft::history
