#pragma once

// What stages add to a sweep, the same in the daemon and in a dry run.

#include "core/sweep/stage.hpp"

namespace weft {

class ActivationJob;
class AddressJob;
class PKeyJob;
class QosWriter;
class SwitchInfoJob;
struct QosPolicy;
struct LidAssignment;
struct RouteDecision;

/// What each port is to have. `policy` may be null.
StageResult addresses_chosen(LidAssignment given, const Topology& topology,
                             std::shared_ptr<const PKeyTables> pkeys,
                             const std::shared_ptr<const QosPolicy>& policy);
StageResult addresses_written(const AddressJob& job, std::uint8_t subnet_timeout,
                              std::optional<Instant> next_release);
StageResult switches_written(const SwitchInfoJob& job);
StageResult pkeys_written(const PKeyJob& job);
/// It has failed if no engine could route.
StageResult routes_chosen(const RouteDecision& decision);
StageResult qos_written(const QosWriter& job);
StageResult links_activated(const ActivationJob& job);

}  // namespace weft
