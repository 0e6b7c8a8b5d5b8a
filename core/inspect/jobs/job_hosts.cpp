#include "core/inspect/jobs/job_hosts.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "core/base/text.hpp"
#include "core/inspect/inventory/host_list.hpp"
#include "core/inspect/names.hpp"

namespace weft {
namespace {

constexpr std::size_t most_unknown_named = 8;

class HostGatherer {
 public:
  HostGatherer(const Subnet& subnet, const Inventory& inventory)
      : subnet_(subnet), topology_(*subnet.topology), inventory_(inventory) {
    for (const Inventory::Server& server : inventory.servers()) by_name_[server.name] = &server;
    // Slurm knows a host without its domain.
    std::unordered_map<std::string_view, const Inventory::Server*> by_short_name;
    for (const auto& [name, server] : by_name_) {
      const auto [place, is_new] = by_short_name.emplace(name.substr(0, name.find('.')), server);
      if (!is_new) place->second = nullptr;
    }
    by_name_.merge(by_short_name);
    by_name_.erase("");
  }

  void add_list(std::string_view list) {
    std::vector<std::string> unknown;
    for (const std::string_view part : split_host_list(list)) {
      const auto names = expand_host_list(trimmed(part), raw(last_unicast_lid));
      if (!names) add_named(trimmed(part));
      for (const std::string& name : names.value_or(std::vector<std::string>())) {
        if (const auto found = by_name_.find(name);
            found != by_name_.end() && found->second != nullptr) {
          add(name, found->second->ports);
        } else if (!try_named(name)) {
          unknown.push_back(printable(name.substr(0, 80)));
        }
        if (unknown.size() > most_unknown_named) throw no_such_hosts(std::move(unknown));
      }
    }
    if (!unknown.empty()) throw no_such_hosts(std::move(unknown));
    if (names_.empty()) throw BadName("the list names no host");
  }

  void add(const std::string& name, std::span<const PortIndex> ports) {
    std::vector<PortIndex> usable;
    std::ranges::copy_if(ports, std::back_inserter(usable),
                         [&](PortIndex port) { return subnet_.lids.of(port).assigned(); });
    if (usable.empty()) throw BadName(fmt::format("{} has no port with a LID", printable(name)));
    for (const PortIndex port : usable) {
      if (!taken_.insert(port).second)
        throw BadName(fmt::format("{} is in the list twice", printable(name)));
    }
    names_.push_back(name);
    ports_.push_back(std::move(usable));
  }

  JobHosts finish() && {
    JobHosts hosts{std::move(names_)};
    std::size_t rails = 0;
    for (const auto& ports : ports_) rails = std::max(rails, ports.size());
    for (const auto& ports : ports_) hosts.servers.push_back(by_rail(ports, rails));
    return hosts;
  }

 private:
  static BadName no_such_hosts(std::vector<std::string> names) {
    const bool has_more = names.size() > most_unknown_named;
    if (has_more) names.pop_back();
    return BadName(
        fmt::format("the fabric has no host {}{}; `weft servers` lists those that it has",
                    fmt::join(names, ", "), has_more ? " and others" : ""));
  }

  bool try_named(std::string_view name) {
    std::vector<Named> found;
    try {
      found = find_all_named(subnet_, name);
    } catch (const BadName&) {
      return false;
    }
    add_found(name, found);
    return true;
  }

  void add_named(std::string_view name) { add_found(name, find_all_named(subnet_, name)); }

  /// The ports of one server that a name fits are taken together.
  void add_found(std::string_view name, std::span<const Named> found) {
    std::map<const Inventory::Server*, std::vector<PortIndex>> ports;
    for (const Named& each : found) {
      const Inventory::Server* server = inventory_.server_of(each.node);
      if (server == nullptr) throw BadName(topology_.name(each.node) + " is no host");
      std::ranges::copy_if(server->ports, std::back_inserter(ports[server]), [&](PortIndex port) {
        return each.port == no_port ? topology_.port(port).node == each.node : port == each.port;
      });
    }
    for (const auto& [server, own] : ports) {
      const bool is_one = ports.size() == 1 && !is_pattern(name);
      add(is_one ? std::string(name) : name_of_server(inventory_, by_rail(server->ports, 0)), own);
    }
  }

  /// A port's rail is its place in its server. Where a port is missing the places say nothing, and
  /// the rails of the switches decide, if they tell the ports apart.
  ComputeJob::Server by_rail(std::span<const PortIndex> ports, std::size_t rails) const {
    ComputeJob::Server in_order;
    ComputeJob::Server by_switch(rails);
    bool switches_tell = ports.size() < rails;
    for (const PortIndex port : ports) {
      in_order.push_back(topology_.port(port).guid);
      const std::size_t rail = inventory_.rail_of(port).value_or(rails);
      switches_tell = switches_tell && rail < rails && by_switch[rail] == Guid{};
      if (switches_tell) by_switch[rail] = in_order.back();
    }
    return switches_tell ? by_switch : in_order;
  }

  const Subnet& subnet_;
  const Topology& topology_;
  const Inventory& inventory_;
  /// Null for a short name that several have.
  std::unordered_map<std::string_view, const Inventory::Server*> by_name_;
  std::set<PortIndex> taken_;
  std::vector<std::string> names_;
  std::vector<std::vector<PortIndex>> ports_;
};

}  // namespace

JobHosts find_job_hosts(const Subnet& subnet, const Inventory& inventory, std::string_view list) {
  HostGatherer gatherer(subnet, inventory);
  gatherer.add_list(list);
  return std::move(gatherer).finish();
}

JobHosts all_job_hosts(const Subnet& subnet, const Inventory& inventory) {
  HostGatherer gatherer(subnet, inventory);
  const auto has_lid = [&](PortIndex port) { return subnet.lids.of(port).assigned(); };
  for (const Inventory::Server& server : inventory.servers()) {
    if (!server.name.empty() && std::ranges::any_of(server.ports, has_lid) &&
        std::ranges::count(server.ports, subnet.topology->sm_port()) == 0)
      gatherer.add(server.name, server.ports);
  }
  return std::move(gatherer).finish();
}

std::string name_of_server(const Inventory& inventory, const ComputeJob::Server& ports) {
  const Topology& topology = inventory.topology();
  Guid first{};
  for (const Guid guid : ports) {
    if (guid == Guid{}) continue;
    if (first == Guid{}) first = guid;
    const PortIndex port = topology.find_end_port(guid);
    const auto* server = port == no_port ? nullptr : inventory.server_of(topology.port(port).node);
    if (server != nullptr && !server->name.empty()) return server->name;
  }
  return fmt::format("{}", first);
}

std::vector<JobPair> parse_job_pairs(const SourceText& text, std::span<const std::string> names,
                                     Diagnostics& diagnostics) {
  std::unordered_map<std::string_view, std::uint32_t> places;
  for (const std::string& name : names) places.emplace(name, &name - names.data());
  std::set<JobPair> pairs;
  for (const std::string_view line : text.lines()) {
    const auto words = split(without_comment(line), " \t,;\"");
    if (words.empty() || diagnostics.saturated()) continue;
    const auto unknown =
        std::ranges::find_if(words, [&](std::string_view word) { return !places.contains(word); });
    if (words.size() != 2) {
      diagnostics.error(text.locate(words[0]),
                        fmt::format("this line has {}, not 2", counted(words.size(), "name")),
                        "write the host that sends, and then the one that receives");
    } else if (unknown != words.end()) {
      diagnostics.error(text.locate(*unknown),
                        fmt::format("{} is not in the job's host list", printable(*unknown)));
    } else if (words[0] == words[1]) {
      diagnostics.error(text.locate(words[1]), "a host cannot be paired with itself");
    } else {
      pairs.emplace(places[words[0]], places[words[1]]);
    }
  }
  if (pairs.empty() && !diagnostics.has_errors())
    diagnostics.error({.file = text.name()}, "the file has no pair",
                      "write SENDER RECEIVER on a line");
  return {pairs.begin(), pairs.end()};
}

}  // namespace weft
