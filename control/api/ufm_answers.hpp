#pragma once

// The bodies of the API's answers to GET, in the forms that UFM's clients read.

#include "config/options.hpp"
#include "control/answers/json.hpp"
#include "control/api/ufm_calls.hpp"
#include "core/stages/subnet_view.hpp"

namespace weft::control {

/// Shows of each key only whether it still has a value that everybody knows.
Json ufm_settings(const Options& options);
std::string ufm_ports(const Subnet& subnet);
/// Those of the file too, with the members that it lists by GUID.
std::string ufm_partitions(const PartitionConfig& config, const UfmCall& call);

}  // namespace weft::control
