#pragma once

#include "sim/checker.hpp"
#include "sim/linux_host.hpp"

namespace weft::sim {

/// The programmed state of these nodes, one a line. It throws if that is too large to send.
std::string to_json(const Fabric& fabric, std::span<const NodeIndex> nodes);

/// One Set a line, with its attribute in hexadecimal.
std::string to_json(const Fabric& fabric, std::span<const SetRecord> sets);

std::string to_json(const Counters& counters, std::size_t unrepressed_traps);

std::string to_json(const Fabric& fabric, const CheckReport& report);

std::string to_json(const LinuxHosts& hosts);

}  // namespace weft::sim
