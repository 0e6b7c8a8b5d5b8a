#pragma once

// Makes the findings that rest on counters, traps and events. They lack only their dates, and
// most of them their hosts.

#include "core/fabric/mad/notice.hpp"
#include "core/services/health/congestion_trace.hpp"
#include "core/services/health/tally.hpp"

namespace weft {

/// The two ends of a cable, in an order that does not depend on which is given: a switch first.
std::vector<Finding::Site> cable_ends(const Topology& topology, Finding::Site a, Finding::Site b);
std::vector<Finding::Site> cable_ends(const Topology& topology, PortIndex port);

/// `40 s`, `12 min` or `3 h`.
std::string brief_time(Duration time);
/// `SymbolErrorCounter rose by 7, PortRcvErrors by 2`, of those in `which` that rose.
std::string rises_of(const CounterValues& increase, CounterBits which);

/// The counters that tell of a bad cable.
inline constexpr CounterBits bit_error_counters =
    bit_of(PortCounter::symbol_errors) | bit_of(PortCounter::receive_errors) |
    bit_of(PortCounter::link_recoveries) | bit_of(PortCounter::link_integrity_errors) |
    bit_of(PortCounter::buffer_overruns);

/// Nothing if the errors that this end has counted are within `error_rate`.
std::optional<HealthFinding> judge_bit_errors(const CounterPoll& poll, PortIndex port,
                                              const Tally& tally, double error_rate);
/// Nothing if the port has dropped no more than sound ports do.
std::optional<HealthFinding> judge_discards(const Topology& topology, PortIndex port,
                                            const Tally& tally);
/// Nothing if the link has gone down no more often than a host's does in a reboot.
std::optional<HealthFinding> judge_flapping(std::vector<Finding::Site> ends, const Tally& tally);

HealthFinding congestion_finding(const Topology& topology, const CongestionRoot& root);
HealthFinding silent_agent_finding(const Topology& topology, PortIndex end_port, unsigned polls);
/// `port` is the one that the trap names, or else the end port that has sent it.
HealthFinding trap_finding(const Topology& topology, PortIndex port, const Notice& notice,
                           std::uint64_t count, Duration span);
HealthFinding refused_join_finding(Finding::Site requester, std::string_view reason);

}  // namespace weft
