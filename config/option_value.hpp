#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/source_text.hpp"

namespace weft {

/// OpenSM's spelling of a value that is not set.
inline constexpr std::string_view unset_value = "(null)";

/// The value that one line of `opensm.conf` or one flag gives, and the way to complain about it.
struct Assignment {
  /// The key or the flag, as messages name it.
  std::string_view name;
  std::string_view text;
  /// The file that `text` is a view into. Null for a flag.
  const SourceText* source = nullptr;
  /// Keeps the line out of messages.
  bool is_secret = false;
  Diagnostics& diagnostics;

  /// Reports "NAME: cause" at `part`, a view into `text`.
  void refuse(std::string_view part, std::string_view cause, std::string hint = {}) const;
  void warn(std::string_view part, std::string_view cause, std::string hint = {}) const;
};

/// What Weft does about a key or flag.
enum class Support : std::uint8_t {
  works,
  /// It works, and OpenSM does not have it.
  own,
  /// Accepted in silence, since there is nothing for it to change.
  needless,
  /// Accepted, and listed at start unless it is off or at its default.
  not_honoured,
};

/// Reads and shows one member of an `Options`, to which it holds a reference.
struct Value {
  std::function<void(const Assignment&)> read;
  /// The text that `read` turns into the member's present value.
  std::function<std::string()> show;
  /// Completes "must be ...".
  std::string allowed;
  Support support = Support::works;
  bool is_secret = false;
  bool needs_restart = false;
  /// The key stands once for each SL, and `show` gives the values on lines of their own.
  bool repeats = false;
};

/// The numbers that a key takes: from `least` to `most`, and those in `also`.
struct Range {
  std::uint64_t least = 0;
  std::uint64_t most = std::numeric_limits<std::uint64_t>::max();
  std::vector<std::uint64_t> also = {};

  /// Such as "0 to 7, or 15".
  std::string to_string() const;
  /// The number that `word` spells. It refuses any other word, calling it `what`.
  std::optional<std::uint64_t> read(const Assignment& given, std::string_view word,
                                    std::string_view what = "the value") const;
};

/// A number behind two functions, shown in decimal or with `hex_digits` hexadecimal digits.
Value number_value(std::function<std::uint64_t()> get, std::function<void(std::uint64_t)> set,
                   const Range& range, int hex_digits);

/// An integer, an identifier or a duration in its own unit.
template <class T>
Value number(T& member, const Range& range, int hex_digits = 0) {
  const auto get = [&member] {
    if constexpr (requires { member.count(); }) {
      return static_cast<std::uint64_t>(member.count());
    } else {
      return static_cast<std::uint64_t>(member);
    }
  };
  const auto set = [&member](std::uint64_t value) { member = static_cast<T>(value); };
  return number_value(get, set, range, hex_digits);
}

/// `TRUE` or `FALSE` in any letter case, or one of their usual synonyms.
std::optional<bool> parse_boolean(std::string_view word);
Value boolean(bool& member);

/// Text, which `(null)` empties.
Value text(std::string& member, std::string allowed = "a path");
/// A path that cannot be done without, so `(null)` means its default.
Value required_path(std::string& member);

/// Marks a value that no message may show.
Value secret(Value value);
/// Marks a value that a reload cannot change.
Value at_start(Value value);
/// Marks a key or flag that OpenSM does not have.
Value own(Value value);

}  // namespace weft
