#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/option_value.hpp"
#include "config/options.hpp"

namespace weft {

/// How an option is spelt on the command line.
struct Flag {
  /// Without its dashes. Empty for a key that has no flag.
  std::string_view name;
  char letter = 0;
  /// What `--help` calls its argument. `HEX` is hexadecimal even without `0x`. Empty for none.
  std::string_view argument;
  /// The value that a flag without an argument gives.
  std::string_view implied = "TRUE";
  /// What `--help` says, where the help of the key would not describe the flag.
  std::string_view help = {};

  /// Such as `-l, --lmc N`.
  std::string usage() const;
};

/// A key of `opensm.conf`, a flag, or both.
struct Option {
  /// Empty for a flag that has no key.
  std::string key;
  /// The flags that choose what `weftd` does, such as `--help`, have no `read`.
  Value value;
  std::string help;
  Flag flag;
};

struct OptionSection {
  std::string_view title;
  std::vector<Option> options;
};

/// Every key and flag. Parsing, `--help`, `--create-config` and the compatibility page all come
/// from it. Its values refer to the `Options` that it was made for, and the values that those held
/// then are its defaults.
class OptionTable {
 public:
  explicit OptionTable(Options& options);
  OptionTable(const OptionTable&) = delete;
  OptionTable& operator=(const OptionTable&) = delete;

  const std::vector<OptionSection>& sections() const { return sections_; }
  /// The options of all sections.
  const std::vector<const Option*>& all() const { return all_; }
  /// Ignores letter case. Null for an unknown key.
  const Option* find_key(std::string_view key) const;
  const Option* find_flag(std::string_view name) const;

 private:
  std::vector<OptionSection> sections_;
  std::vector<const Option*> all_;
};

/// The table of an `Options` that nothing has changed.
const OptionTable& default_options();

}  // namespace weft
