#include "control/history/facts.hpp"

#include <boost/container_hash/hash.hpp>

#include "config/configuration_digests.hpp"
#include "config/option_table.hpp"
#include "config/replicated_policy.hpp"
#include "core/base/text.hpp"
#include "core/fabric/topology/link_speed.hpp"
#include "core/inspect/inventory/descriptions.hpp"

namespace weft::history {
namespace {

constexpr std::size_t most_lines_shown = 100;
/// Begins the value of a file of which only a digest is kept. No line that is kept has a comment.
constexpr char digest_sign = '#';

std::string ends_of(Site a, Site b) {
  return std::min(a, b).to_string() + ' ' + std::max(a, b).to_string();
}

std::string note_text(const MaintenanceNote& note) {
  return (note.owner.empty() ? "" : "by " + note.owner) +
         (note.reason.empty() ? "" : ": " + note.reason);
}

/// Without comments, empty lines and spare spaces.
std::string essence_of(std::string_view file) {
  std::string text;
  for (const std::string_view line : split(file, "\n")) {
    const auto words = split(without_comment(line));
    if (!words.empty()) text += printable(fmt::format("{}", fmt::join(words, " "))) + '\n';
  }
  return text;
}

/// The lines of one text that the other lacks.
std::vector<std::string> lines_beyond(std::string_view text, std::string_view other) {
  const std::vector<std::string_view> others = split(other, "\n");
  std::multiset<std::string_view> left(others.begin(), others.end());
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, "\n")) {
    if (!left.extract(line) && !line.starts_with(digest_sign)) lines.emplace_back(line);
  }
  return lines;
}

std::string describe_file(const Change& change, Json& json) {
  const std::string before = change.before.value_or("");
  const std::string after = change.after.value_or("");
  auto removed = lines_beyond(before, after);
  auto added = lines_beyond(after, before);
  std::string text = !change.before ? "now in use" : !change.after ? "no longer in use" : "edited";
  if (!removed.empty() || !added.empty())
    text += fmt::format(", {} added and {} removed", counted(added.size(), "line"), removed.size());
  for (auto* lines : {&removed, &added}) lines->resize(std::min(lines->size(), most_lines_shown));
  json["removed_lines"] = removed;
  json["added_lines"] = added;
  return text;
}

std::string describe_value(Change change, Json& json) {
  const Option* option =
      change.subject.kind == "option" ? default_options().find_key(change.subject.name) : nullptr;
  if (option != nullptr) {
    const std::string usual = option->value.is_secret ? "(default)" : option->value.show();
    change.before = change.before.value_or(usual);
    change.after = change.after.value_or(usual);
  }
  json["before"] = change.before ? Json(*change.before) : Json();
  json["after"] = change.after ? Json(*change.after) : Json();
  if (change.before && change.after) return *change.before + " -> " + *change.after;
  const std::string& kind = change.subject.kind;
  const bool is_maintenance = kind == "drain" || kind == "disabled";
  if (change.after) return (is_maintenance ? "begun " : "new, ") + *change.after;
  return is_maintenance ? "ended" : "gone";
}

std::string_view manner_of(const Change& change) {
  if (change.before == change.after) return "reverted";
  if (!change.before) return "added";
  return change.after ? "changed" : "removed";
}

}  // namespace

Facts facts_of(const Subnet& subnet, NodeIndex node) {
  const Topology& topology = *subnet.topology;
  const Node& self = topology.node(node);
  Facts facts;
  facts[{self.is_switch() ? "switch" : "host", Site{self.guid()}.to_string()}] =
      '"' + printable(self.label()) + '"';
  for (const PortIndex port : self.ports()) {
    const Site own = Site::of_port(topology, port);
    if (const LidRange lids = subnet.lids.of(port); lids.assigned())
      facts[{"lid", own.to_string()}] = control::hex(lids.base);
    const PortIndex peer = topology.port(port).peer;
    if (peer != no_port && own < Site::of_port(topology, peer)) {
      facts[{"link", ends_of(own, Site::of_port(topology, peer))}] =
          active_speed(topology, port).name();
    }
  }
  return facts;
}

std::size_t digest_of(const Subnet& subnet, NodeIndex node) {
  const Topology& topology = *subnet.topology;
  std::size_t digest = std::hash<std::string>()(topology.node(node).label());
  for (const PortIndex port : topology.node(node).ports()) {
    boost::hash_combine(digest, raw(subnet.lids.of(port).base));
    const PortIndex peer = topology.port(port).peer;
    if (peer == no_port) continue;
    const LinkSpeed speed = active_speed(topology, port);
    boost::hash_combine(digest, raw(topology.node_of(peer).guid()));
    boost::hash_combine(digest,
                        topology.port(peer).number << 16 | speed.lanes << 8 | raw(speed.speed));
  }
  return digest;
}

Facts facts_of(const Drains& drains) {
  const auto note_at = [&](PortId id) {
    const auto found = drains.notes.find(id);
    return found == drains.notes.end() ? "" : note_text(found->second);
  };
  Facts facts;
  for (const auto& [a, b] : drains.links)
    facts[{"drain", ends_of({a.guid, a.number}, {b.guid, b.number})}] = note_at(a);
  for (const Guid guid : drains.switches)
    facts[{"drain", Site{guid}.to_string()}] = note_at({guid, 0});
  for (const auto& [id, port] : drains.disabled)
    facts[{"disabled", Site{id.guid, id.number}.to_string()}] = note_text(port.note);
  return facts;
}

Facts facts_of(const Configuration& configuration, Facts& secrets) {
  Options options = configuration.options;
  const OptionTable table(options);
  const PolicyTexts policy = policy_of(configuration);
  const ConfigurationDigests digests = ConfigurationDigests::of(configuration);
  Facts facts;
  for (const Option* option : table.all()) {
    const std::string& key = option->key;
    if (key.empty() || option->value.support > Support::own) continue;
    std::string value = option->value.show();
    if (key.ends_with("_file") && policy.contains(key)) {
      facts[{"file", key}] = essence_of(policy.at(key));
    } else if (digests.by_key.contains(key) &&
               std::ranges::count(configuration.files_read, value) > 0) {
      facts[{"file", key}] = fmt::format("{}{:x}", digest_sign, digests.by_key.at(key));
    }
    if (value == default_options().find_key(key)->value.show()) continue;
    if (option->value.is_secret) secrets[{"option", key}] = std::exchange(value, hidden_secret);
    std::ranges::replace(value, '\n', ';');
    facts[{"option", key}] = printable(value);
  }
  return facts;
}

bool is_incidental(const Change& change) {
  return change.subject.kind == "lid" &&
         (!change.before || !change.after || change.before == change.after);
}

Json change_json(Database& database, const Change& change) {
  Json json{{"kind", change.subject.kind}, {"change", manner_of(change)}};
  std::vector<std::string> names;
  for (const std::string_view word : split(change.subject.name)) {
    const auto site = Site::parse(word);
    if (!site) {
      json["option"] = names.emplace_back(word);
      continue;
    }
    json["places"].push_back(site_json(database, *site));
    names.push_back(brief_name(stored_name(database, site->node), site->node));
    if (site->port > 0) names.back() += fmt::format("/{}", site->port);
  }
  std::string text =
      change.subject.kind == "file" ? describe_file(change, json) : describe_value(change, json);
  if (change.before == change.after)
    text = fmt::format("as before, after {} changes", change.steps);
  json["text"] = fmt::format("{}: {}", fmt::join(names, " to "), text);
  json["steps"] = change.steps;
  json["time"] = control::utc_text(change.time);
  json["user"] = change.user.empty() ? Json() : Json(change.user);
  return json;
}

}  // namespace weft::history
