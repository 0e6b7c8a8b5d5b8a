#pragma once

#include <functional>
#include <optional>

#include "core/fabric/scheduling/smp_job.hpp"
#include "sim/fabric.hpp"

namespace weft::testing {

/// What the wire does to one request.
enum class Fate : std::uint8_t { delivered, request_lost, response_lost };

struct JobOptions {
  /// The SM's port; by default the first node's.
  PortIndex seat = no_port;
  std::uint64_t m_key = 0;
  /// The requests outstanding at once.
  std::size_t window = 64;
  /// Called before each request is sent. It may also change the fabric. Nothing is retried.
  std::function<Fate(const SmpRequest&)> fate;
};

/// What a job sent and got, in order.
struct JobRecord {
  std::vector<SmpRequest> requests;
  std::vector<SmpResult> results;

  std::size_t count(Method method, std::optional<SmpAttribute> attribute = std::nullopt) const;
  std::size_t count(SmpOutcome outcome) const;
};

/// Sends one SMP by directed route, and waits for its answer.
SmpResult exchange(sim::Fabric& fabric, const DirectedRoute& route, const Smp& smp,
                   const JobOptions& options = {});

/// Runs a job to its end against a simulated fabric.
JobRecord run_job(SmpJob& job, sim::Fabric& fabric, const JobOptions& options = {});

/// What a discovery from `seat` would see now, read straight from the model.
Topology survey(const sim::Fabric& fabric, PortIndex seat = no_port);

/// The model's port for a port of a discovered topology.
PortIndex model_port(const sim::Fabric& fabric, const Topology& topology, PortIndex port);

}  // namespace weft::testing
