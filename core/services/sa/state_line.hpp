#pragma once

#include <limits>
#include <optional>
#include <span>

#include "core/base/ids.hpp"
#include "core/base/source_text.hpp"

namespace weft {

/// One line of stored SA state: words, and fields of the form `name=value`. The first fault is
/// reported, and a field at fault reads as zero. Messages quote no value, which may be a key.
class StateLine {
 public:
  /// `line` is a view into `source`. A value in single quotes runs to the line's last such quote.
  StateLine(const SourceText& source, std::string_view line, Diagnostics& diagnostics);

  bool empty() const { return words_.empty(); }
  /// The word at a place, in lower case; empty if there is none.
  std::string word(std::size_t index) const;
  /// Whether it has a field that may be left out.
  bool has(std::string_view name) const { return find(name).has_value(); }
  bool ok() const { return ok_; }
  void fail(std::string cause);

  template <class T>
  T number(std::string_view name, std::uint64_t least = 0,
           std::uint64_t most = ~0ULL >> (64 - 8 * sizeof(T))) {
    return static_cast<T>(bounded(name, least, most));
  }
  bool flag(std::string_view name) { return bounded(name, 0, 1) != 0; }
  /// In the notation of IPv6, or as two numbers with a colon between them.
  Gid gid(std::string_view name);
  /// Hexadecimal digits, with `0x` and colons ignored. Bytes that they leave out are zero.
  void bytes(std::string_view name, std::span<std::uint8_t> into);
  /// A value in single quotes.
  void text(std::string_view name, std::span<char> into);

 private:
  std::optional<std::string_view> find(std::string_view name) const;
  std::string_view value(std::string_view name);
  std::uint64_t bounded(std::string_view name, std::uint64_t least, std::uint64_t most);

  const SourceText& source_;
  std::string_view line_;
  Diagnostics& diagnostics_;
  std::vector<std::string_view> words_;
  std::string_view quoted_;
  bool ok_ = true;
};

}  // namespace weft
