#include "sim/shim/attachment.hpp"

#include <atomic>
#include <cstdio>

namespace weft::sim::shim {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

link::Client connect() {
  try {
    return link::Client(variable(link::socket_variable));
  } catch (const std::system_error& error) {
    if (error.code().value() == EMFILE) throw;
    report_lost_server();
    refuse(ENODEV);
  }
}

link::Header about_port(link::Kind kind, unsigned port) {
  const auto node = std::strtoul(variable(link::node_variable).c_str(), nullptr, 10);
  return {.kind = kind, .node = static_cast<std::uint32_t>(node), .port = port};
}

void report_lost_server() {
  static std::atomic_flag reported;
  if (reported.test_and_set()) return;
  std::fprintf(stderr, "weft-sim: the simulator at \"%s\" has gone, and with it the device %s\n",
               variable(link::socket_variable).c_str(), std::string(device_name).c_str());
}

}  // namespace weft::sim::shim
