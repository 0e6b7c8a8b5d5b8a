#include "control/answers/cabling_answer.hpp"

#include "config/fabric_source.hpp"
#include "core/base/text.hpp"

namespace weft::control {
namespace {

Json sites_json(std::span<const Finding::Site> sites) {
  Json all = Json::array();
  for (const Finding::Site& site : sites) {
    Json& place = all.emplace_back(place_json(site.name, site.guid, site.port));
    if (site.guid == Guid{}) place["guid"] = nullptr;
  }
  return all;
}

Json findings_answer(const CablingReport& report, const std::string& file,
                     const Diagnostics& diagnostics) {
  Json findings = Json::array();
  for (const Finding& finding : report.findings) findings.push_back(finding_json(finding));
  Json answer = new_answer();
  answer["basis"] = to_string(report.basis);
  answer["file"] = report.basis == CablingBasis::file ? Json(printable(file)) : Json();
  answer["diagnostics"] = diagnostics_json(diagnostics);
  answer["findings"] = std::move(findings);
  return answer;
}

}  // namespace

Json finding_json(const Finding& finding) {
  return {{"kind", to_string(finding.kind)},
          {"text", finding.text},
          {"advice", finding.advice},
          {"expected", sites_json(finding.expected)},
          {"found", sites_json(finding.found)}};
}

Json report_cabling(const FabricState& state, const Request& request) {
  Diagnostics diagnostics;
  if (!request.has("expect")) {
    const std::string file =
        state.configuration ? state.configuration->options.files.expected_topology_file : "";
    if (!file.empty() && !state.configuration->expected_cabling) {
      throw Refused("bad_input",
                    fmt::format("the daemon could not read {0}; `weft cabling --expect {0}` says "
                                "why, and `weft reload` has it try again",
                                printable(file)));
    }
    return findings_answer(*state.cabling, file, diagnostics);
  }
  const std::string file = request.text("expect");
  const auto expected = load_cabling(file, diagnostics);
  if (!expected) throw Refused("bad_input", std::string(trimmed(diagnostics.to_string())));
  const PartitionConfig* partitions =
      state.configuration ? state.configuration->partitions.get() : nullptr;
  return findings_answer(check_cabling(state.subnet->topology, {*expected, CablingBasis::file,
                                                                state.holds.drains, partitions}),
                         file, diagnostics);
}

FabricState state_of_file(const std::string& fabric) {
  Diagnostics diagnostics;
  const auto blueprint = load_fabric(fabric, diagnostics);
  if (!blueprint) throw Refused("bad_input", std::string(trimmed(diagnostics.to_string())));
  FabricState state{.subnet =
                        subnet_as_found(std::make_shared<const Topology>(survey(*blueprint)))};
  state.cabling = std::make_shared<const CablingReport>(
      check_cabling(state.subnet->topology, {{}, CablingBasis::first_seen, {}}));
  return state;
}

}  // namespace weft::control
