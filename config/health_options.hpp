#pragma once

#include "config/option_table.hpp"

namespace weft {

/// The rows of the option table for the performance manager, its findings and the automatic drain.
OptionSection health_section(HealthSettings& to);

/// The row for `metrics_ports`.
Option metrics_ports_option(MetricsPorts& member);

}  // namespace weft
