#pragma once

#include "config/options.hpp"
#include "core/services/health/counters.hpp"

namespace weft::control {

/// Appends the ports' counters in Prometheus's text format, under the names and labels of
/// treydock's infiniband_exporter.
void append_port_metrics(std::string& text, const CounterPoll& poll, MetricsPorts which);

}  // namespace weft::control
