#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace weft::sim::cli {

/// The exit status of a command that could not be carried out.
inline constexpr int failure = 2;

/// A command's options by their long names, and the words that are not options.
struct Invocation {
  std::map<std::string, std::string> options;
  std::vector<std::string> operands;

  std::optional<std::string> option(const std::string& name) const {
    const auto found = options.find(name);
    return found == options.end() ? std::nullopt : std::optional(found->second);
  }
  const std::string& socket() const { return options.at("socket"); }
};

/// Each returns the exit status, or throws what went wrong.
int serve_command(const Invocation& invocation);
int run_command(const Invocation& invocation);
int ctl_command(const Invocation& invocation);

}  // namespace weft::sim::cli
