#pragma once

// Keeps M_Keys and other secrets out of a bug report.

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "core/base/source_text.hpp"

namespace weft::control {

/// An `opensm.conf` with the same line numbers, and only what is known to be harmless. Comments
/// go, and so do most values of keys that Weft does not use. A secret number other than 0
/// becomes 1.
std::string options_without_secrets(const SourceText& file);

/// A file with the same line numbers and no comments, in which people keep old keys and names.
std::string without_comments(const SourceText& file);

/// The values of secrets, to be taken out of free text such as the reason for a drain.
class Secrets {
 public:
  /// From an `opensm.conf`, also from lines that are misspelt or commented out.
  void learn_options(const SourceText& file);
  /// From `guid2mkey`, whose lines begin with a GUID.
  void learn_m_keys(const SourceText& file);
  /// From `weft-keys`, whose lines begin with a value that `m_key` has had.
  void learn_old_m_keys(const SourceText& file);

  /// The text with `REMOVED` for each of them, in decimal or hexadecimal. Numbers of up to 16 bits
  /// stay, because they cannot be told from LIDs and P_Keys.
  std::string removed_from(std::string_view text) const;

 private:
  void learn_number(std::string_view word);
  bool is_secret(std::string_view word) const;

  std::set<std::uint64_t> numbers_;
  std::set<std::string> texts_;
};

}  // namespace weft::control
