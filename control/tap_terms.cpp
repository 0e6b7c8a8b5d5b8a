#include "control/tap_terms.hpp"

#include "control/answers/request.hpp"
#include "control/history/topics.hpp"
#include "core/inspect/inventory/host_list.hpp"
#include "core/inspect/names.hpp"

namespace weft::control {
namespace {

void add_tapped_node(TapTerms& terms, const std::string& name, const Subnet* subnet) {
  try {
    if (subnet == nullptr) throw BadName("the fabric has not been explored yet");
    const std::vector<Named> found = find_all_named(*subnet, name);
    for (const Named& each : found) terms.guids.insert(subnet->topology->node(each.node).guid());
    if (found.size() > 1 || is_pattern(name)) terms.patterns.push_back(name);
  } catch (const BadName&) {
    terms.absent_names.push_back(name);
  }
}

}  // namespace

TapTerms TapTerms::of(const Request& request, const Subnet* subnet) {
  TapTerms terms;
  for (const std::string& name : request.texts("topics"))
    terms.topics.insert(topic_named(name, Topic::mads));
  if (terms.topics.empty()) {
    for (unsigned topic = 0; topic < raw(Topic::messages); ++topic)
      terms.topics.insert(static_cast<Topic>(topic));
  }
  if (request.has("severity")) terms.least = severity_named(request.text("severity"));
  const std::vector<std::string> nodes = request.texts("nodes");
  if (nodes.size() > most_nodes)
    throw Refused("too_large", fmt::format("a tap takes at most {} nodes", most_nodes));
  for (const std::string& name : nodes) add_tapped_node(terms, name, subnet);
  terms.history = request.number("history", history_size).value_or(0);
  terms.follow = !request.has("follow") || request.flag("follow");
  terms.after = request.number("after", INT64_MAX);
  if (terms.after && terms.history > 0)
    throw Refused("bad_request", "a tap takes a position or a count of past events, not both");
  return terms;
}

bool TapTerms::admits(const Place& place) const {
  const auto fits = [&](const std::string& name) {
    const auto guid = guid_in(name);
    return guid ? *guid == place.guid : answers_to(place.description, name);
  };
  return guids.contains(place.guid) || std::ranges::any_of(absent_names, fits) ||
         std::ranges::any_of(patterns, fits);
}

}  // namespace weft::control
