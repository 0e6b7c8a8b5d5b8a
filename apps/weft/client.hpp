#pragma once

#include <functional>

#include "apps/weft/command.hpp"
#include "control/answers/descriptor.hpp"
#include "control/answers/json.hpp"

namespace weft::cli {

using control::Json;
using control::Refused;

inline constexpr CommandOption socket_option{"socket", "PATH", "The daemon's control socket."};

/// One request to the daemon, and the lines that come back. What goes wrong is thrown as `Refused`.
class Client {
 public:
  Client(const Invocation& invocation, const Json& request);

  /// The first line. While it waits for that, a terminal is shown what the daemon is `doing`.
  Json answer(std::string_view doing = {});
  /// The next line without its end, or nothing once the daemon has closed the connection.
  /// `idle` is called before each wait.
  std::optional<std::string> next_line(const std::function<void()>& idle = {});

 private:
  std::string path_;
  control::Descriptor socket_;
  std::string received_;
  std::size_t consumed_ = 0;
};

/// The request of a command, with the options that were given among `fields`, under the same names
/// with `_` for `-`. A flag is `true`.
Json request_for(std::string_view command, const Invocation& invocation,
                 std::initializer_list<std::string_view> fields = {});

/// The values of an option that is repeated, or has commas between them.
Json listed_values(const Invocation& invocation, std::string_view option);

/// Prints an answer as JSON if that was asked for, and else by `show`.
void print_answer(const Invocation& invocation, const Json& answer,
                  void (*show)(const Json&, std::ostream&));

}  // namespace weft::cli
