#pragma once

#include <set>
#include <string>
#include <string_view>

#include "core/base/diagnostics.hpp"

namespace weft {

/// Deals with the faults that can open no partition, misprogram no QoS and lock no port out. At the
/// start they are warnings, since a refusal would leave the fabric without an SM. A reload refuses
/// those that are new, since the last good configuration then stays in force.
class Tolerance {
 public:
  /// For a reload, `known` is what the running configuration has `passed`. Both outlive this.
  Tolerance(Diagnostics& diagnostics, const std::set<std::string>* known)
      : diagnostics_(diagnostics), known_(known) {}

  /// Reports all that was `found`. An error that becomes a warning ends in `consequence`.
  void pass_over(const Diagnostics& found, std::string_view consequence);
  /// Reports all that was `found` as it is.
  void insist(const Diagnostics& found);

  Diagnostics& diagnostics() { return diagnostics_; }
  /// Names the errors that became warnings.
  const std::set<std::string>& passed() const { return passed_; }

 private:
  Diagnostics& diagnostics_;
  const std::set<std::string>* known_;
  std::set<std::string> passed_;
};

}  // namespace weft
