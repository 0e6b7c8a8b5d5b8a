#pragma once

#include "core/inspect/cabling/finding.hpp"
#include "messages/event.hpp"

namespace weft {

/// A finding as an event has it: with the first two places that are in the fabric, or else
/// expected.
struct CablingNews {
  Finding finding;

  std::vector<Field> fields() const {
    std::vector<Field> all{{"kind", std::string(to_string(finding.kind))},
                           {"finding", finding.text},
                           {"advice", finding.advice}};
    const auto& sites = finding.found.empty() ? finding.expected : finding.found;
    for (std::size_t at = 0; at < std::min<std::size_t>(sites.size(), 2); ++at) {
      const char* name = at == 1 ? "peer" : sites[at].port ? "port" : "node";
      all.push_back({name, Place{sites[at].guid, sites[at].name, sites[at].port}});
    }
    return all;
  }
};

struct CablingFault : CablingNews {
  static constexpr EventKind kind{Topic::links, "cabling_fault", Severity::warning};
  Severity severity = Severity::warning;

  std::string text() const { return fmt::format("cabling: {}; {}", finding.text, finding.advice); }
};

struct CablingMended : CablingNews {
  static constexpr EventKind kind{Topic::links, "cabling_mended", Severity::info};
  std::string text() const { return "cabling: it is no longer so that " + finding.text; }
};

/// Told once, when a port with XDR is first seen.
struct PlanesUnsupported {
  static constexpr EventKind kind{Topic::links, "planes_unsupported", Severity::warning};
  Place node;

  std::string text() const {
    return fmt::format(
        "{} supports XDR. Weft runs XDR links of one plane, and does not support a fabric with "
        "several planes",
        node.to_string());
  }
  std::vector<Field> fields() const { return {{"node", node}}; }
};

}  // namespace weft
