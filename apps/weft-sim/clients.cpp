// The commands that talk to a running simulator.

#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <thread>

#include "apps/weft-sim/invocation.hpp"
#include "config/text_file.hpp"
#include "core/base/text.hpp"
#include "sim/link/client.hpp"

namespace weft::sim::cli {
namespace {

namespace fs = std::filesystem;

/// A script may start the server in the background and use it in the next line.
link::Client connect_patiently(const std::string& socket) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  while (true) {
    try {
      return link::Client(socket);
    } catch (const std::system_error& error) {
      const bool not_yet = error.code() == std::errc::no_such_file_or_directory ||
                           error.code() == std::errc::connection_refused;
      if (!not_yet || std::chrono::steady_clock::now() > deadline) throw;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

link::Message ask(const std::string& socket, link::Kind kind, std::string_view payload) {
  link::Message answer;
  try {
    answer = connect_patiently(socket).ask({.kind = kind}, payload);
  } catch (const std::system_error& error) {
    throw std::runtime_error(
        fmt::format("no simulator of this version answers on {}: {}; start one with weft-sim serve",
                    socket, error.code().message()));
  }
  if (answer.header.error != 0) throw std::runtime_error(answer.payload);
  return answer;
}

std::string find_shim() {
  std::string path =
      fs::weakly_canonical(fs::canonical("/proc/self/exe").parent_path() / WEFT_SHIM);
  if (!fs::exists(path))
    throw std::runtime_error(path + " is missing; build or install it together with weft-sim");
  if (path.find_first_of(" :") != std::string::npos)
    throw std::runtime_error(path +
                             " cannot be preloaded; move Weft to a path without space or colon");
  return path;
}

/// Puts `entry` at the end of a list in the environment.
void extend_variable(const char* name, const std::string& entry) {
  const char* present = std::getenv(name);
  const bool empty = present == nullptr || *present == '\0';
  setenv(name, (empty ? entry : fmt::format("{}:{}", present, entry)).c_str(), 1);
}

}  // namespace

int run_command(const Invocation& invocation) {
  const auto host = invocation.option("host");
  if (host && host->empty()) throw std::invalid_argument("--host is empty");
  const auto node =
      ask(invocation.socket(), link::Kind::find_node, host.value_or("")).header.number;
  setenv(link::socket_variable, fs::absolute(invocation.socket()).c_str(), 1);
  setenv(link::node_variable, fmt::to_string(node).c_str(), 1);
  extend_variable("LD_PRELOAD", find_shim());
  // A program built with AddressSanitizer otherwise refuses to start behind a preloaded library.
  extend_variable("ASAN_OPTIONS", "verify_asan_link_order=0");

  std::vector<std::string> words = invocation.operands;
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  execvp(arguments.front(), arguments.data());
  const int error = errno;
  std::cerr << fmt::format("weft-sim: cannot run {}: {}\n", printable(words.front()),
                           std::generic_category().message(error));
  // As a shell reports it.
  return error == ENOENT ? 127 : 126;
}

int ctl_command(const Invocation& invocation) {
  constexpr std::string_view file_key = "path_sls=";
  std::string payload;
  for (const std::string& word : invocation.operands) {
    payload += word + '\0';
    const std::string& command = invocation.operands.front();
    if ((command != "check" && command != "traffic") || !word.starts_with(file_key)) continue;
    Diagnostics diagnostics;
    const auto file =
        read_text_file(word.substr(file_key.size()), diagnostics, link::largest_payload / 2);
    if (!file) throw std::runtime_error(std::string(trimmed(diagnostics.to_string())));
    payload.append(file->text()) += '\0';
  }
  const link::Message answer = ask(invocation.socket(), link::Kind::command, payload);
  std::cout << answer.payload;
  return static_cast<int>(answer.header.number);
}

}  // namespace weft::sim::cli
