#pragma once

#include "config/configuration.hpp"
#include "config/option_table.hpp"
#include "config/tolerance.hpp"
#include "core/base/source_text.hpp"

namespace weft {

/// One line of `api_users_file`: a way in which a user may log in.
struct ApiUser {
  enum class Login : std::uint8_t { password, token, certificate };

  std::string name;
  Login login = Login::password;
  /// What `crypt` makes of the password, or the token's SHA-256 in lower-case hexadecimal.
  std::string hash;
  bool is_read_only = false;
};

struct ApiUsers {
  std::vector<ApiUser> all;
};

OptionSection api_section(ControlOptions& to);

/// Faulty lines are errors, and left out. No message quotes the file.
ApiUsers parse_api_users(const SourceText& text, Diagnostics& diagnostics);

/// Checks the API's options against each other, and reads its users. After a fault there are none.
void read_api_users(Configuration& configuration, Tolerance& tolerance);

}  // namespace weft
