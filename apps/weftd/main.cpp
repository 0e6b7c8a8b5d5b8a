#include <iostream>

#include "apps/weftd/daemon.hpp"
#include "config/loader.hpp"
#include "config/option_texts.hpp"
#include "config/text_file.hpp"
#include "config/validation.hpp"
#include "transport/certificate_check.hpp"

namespace weft {
namespace {

constexpr int usage_error = 2;

int create_config(const CommandLine& line) {
  Diagnostics diagnostics;
  const auto options = load_options(line, diagnostics);
  if (options) {
    const std::string& path = line.create_config_path;
    if (const auto error = write_file_atomically(path, config_text(*options), Readers::owner))
      diagnostics.error({.file = path}, "cannot write it: " + error.message());
  }
  std::cerr << diagnostics.to_string();
  return diagnostics.has_errors() ? 1 : 0;
}

int run(std::span<const char* const> arguments) {
  Diagnostics diagnostics;
  const auto line = parse_command_line(arguments, diagnostics);
  std::cerr << diagnostics.to_string();
  if (!line) return usage_error;
  switch (line->action) {
    case CommandLine::Action::help: std::cout << help_text(); return 0;
    case CommandLine::Action::version: std::cout << version_text(); return 0;
    case CommandLine::Action::create_config: return create_config(*line);
    case CommandLine::Action::check_config:
      return check_configuration(*line, check_certificates, std::cout);
    default: return run_daemon(*line);
  }
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) {
  try {
    return weft::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "weftd: " << error.what() << '\n';
    return 1;
  }
}
