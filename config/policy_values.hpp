#pragma once

#include <functional>
#include <initializer_list>

#include "config/option_value.hpp"
#include "config/policy_syntax.hpp"
#include "core/stages/policy/qos_policy.hpp"

namespace weft {

/// Reads the lines of the policy file's blocks, and reports what is wrong with them.
class PolicyValues {
 public:
  using Items = std::span<const std::string_view>;

  /// A keyword that a block takes.
  struct Field {
    enum Count : std::uint8_t { once, repeats, required };

    std::string_view keyword;
    Count count;
    std::function<void(const PolicyNode&)> read;
  };

  PolicyValues(const SourceText& source, Diagnostics& diagnostics)
      : source_(source), diagnostics_(diagnostics) {}

  SourceLocation locate(std::string_view part) const { return source_.locate(part); }
  std::uint32_t offset_of(std::string_view part) const {
    return part.data() - source_.text().data();
  }
  void error(std::string_view at, std::string cause, std::string hint = {}) const;
  void warn(std::string_view at, std::string cause, std::string hint = {}) const;
  /// Whether so many errors have been found that reading on is of no use.
  bool hopeless() const { return diagnostics_.saturated(); }

  /// Hands each line of a block to its field.
  void read_fields(const PolicyNode& block, std::initializer_list<Field> fields) const;

  /// A line's whole value, for the readers that `opensm.conf` has too.
  Assignment given(const PolicyNode& line) const;
  std::optional<std::uint64_t> number(const PolicyNode& line, std::uint64_t most) const;
  /// `5` or `5-9`, from 0 to `most`. `name` is for messages.
  std::optional<NumberRange> range(std::string_view name, std::string_view item,
                                   std::uint64_t most) const;
  std::vector<NumberRange> ranges(std::string_view name, Items items, std::uint64_t most) const;
  /// The same for P_Keys, whose membership bits are dropped.
  std::vector<NumberRange> pkeys(Items items) const;
  std::vector<PortGroup::Guids> guids(std::string_view name, Items items) const;

 private:
  const SourceText& source_;
  Diagnostics& diagnostics_;
};

}  // namespace weft
