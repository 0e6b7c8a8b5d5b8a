#include "core/stages/routing/proof.hpp"

#include "core/base/text.hpp"

namespace weft {

Proof::Proof(std::shared_ptr<const SwitchGraph> graph, Findings hosts, Findings all,
             DependencyGraph dependencies, std::optional<RouteCounts> counts)
    : graph_(std::move(graph)),
      hosts_(std::move(hosts)),
      all_(std::move(all)),
      dependencies_(std::make_shared<const DependencyGraph>(std::move(dependencies))),
      counts_(std::make_shared<const std::optional<RouteCounts>>(std::move(counts))) {}

std::string Proof::failure() const {
  std::vector<std::string> faults;
  if (!reaches_all_hosts()) faults.push_back(describe_missing(hosts_));
  if (!loop_free()) faults.push_back(describe_loop(hosts_));
  return fmt::format("{}", fmt::join(faults, "; "));
}

std::vector<std::string> Proof::warnings() const {
  constexpr std::string_view scope = "for management traffic from or to switches only, ";
  std::vector<std::string> found;
  if (reaches_all_hosts() && all_.missing_routes > 0) {
    found.push_back(fmt::format("{}{}", scope, describe_missing(all_)));
  }
  if (loop_free() && !all_.loop.empty()) {
    found.push_back(fmt::format("{}{}", scope, describe_loop(all_)));
  }
  return found;
}

std::string Proof::describe_missing(const Findings& findings) const {
  const auto [lid, source] = *findings.first_missing;
  const Topology& topology = graph_->topology();
  const PortIndex owner = graph_->subnet().lids.owner(lid);
  return fmt::format("{} not arrive, such as that from {} to LID {}, {}",
                     counted(findings.missing_routes, "route does", "routes do"),
                     topology.name(graph_->node_index(source)), lid,
                     owner == no_port ? "whose host is away" : topology.port_name(owner));
}

std::string Proof::describe_loop(const Findings& findings) const {
  std::string text = "there is a credit loop: ";
  for (const Step& step : findings.loop) {
    text += fmt::format("{} VL {} -> ", graph_->topology().port_name(step.port), step.vl);
  }
  return text + "the first again";
}

}  // namespace weft
