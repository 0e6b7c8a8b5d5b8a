#include "core/fabric/mad/port_info.hpp"

namespace weft {

std::string_view to_string(PortState state) {
  switch (state) {
    case PortState::down: return "Down";
    case PortState::init: return "Init";
    case PortState::armed: return "Armed";
    case PortState::active: return "Active";
    default: return "Unknown";
  }
}

}  // namespace weft
