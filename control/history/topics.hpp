#pragma once

// Topics and severities by their names in a request. An unknown name is thrown as `Refused`.

#include "messages/event.hpp"

namespace weft::control {

/// Those after it never pass through the hub.
inline constexpr Topic last_hub_topic = static_cast<Topic>(raw(Topic::messages) - 1);

Topic topic_named(std::string_view name, Topic last);
Severity severity_named(std::string_view name);

}  // namespace weft::control
