#include "control/history/sites.hpp"

#include <charconv>

#include "core/base/text.hpp"
#include "core/inspect/names.hpp"

namespace weft::history {
namespace {

void add_stored_sites(Database& database, std::string_view name, int port, Sites& sites) {
  const auto guid = guid_in(name);
  for (Rows row = database.query("SELECT guid, name FROM nodes"); row.next();) {
    if (guid ? *guid == row.guid(0) : answers_to(row.text(1), name))
      sites.insert({row.guid(0), port});
  }
}

}  // namespace

std::optional<Site> Site::parse(std::string_view text) {
  constexpr std::size_t guid_size = 18;
  const auto guid = text.size() < guid_size ? std::nullopt : guid_in(text.substr(0, guid_size));
  if (!guid) return std::nullopt;
  Site site{*guid};
  text.remove_prefix(guid_size);
  if (text.starts_with('/')) std::from_chars(text.data() + 1, text.data() + text.size(), site.port);
  return site;
}

std::string Site::to_string() const {
  return port == whole_node ? control::hex(node) : fmt::format("{}/{}", node, port);
}

PortIndex Site::port_in(const Topology& topology) const {
  const NodeIndex index = topology.find_node(node);
  if (index == no_node || port < 0 || port > topology.node(index).info.port_count) return no_port;
  return topology.node(index).port(port);
}

void name_node(Database& database, Guid node, std::string_view name) {
  database.run(
      "INSERT INTO nodes VALUES(?1, ?2) ON CONFLICT(guid) DO UPDATE SET name = ?2 WHERE name != ?2",
      {node, Parameter::Blob{name}});
}

std::string stored_name(Database& database, Guid node) {
  Rows row = database.query("SELECT name FROM nodes WHERE guid = ?", {node});
  return row.next() ? std::string(row.text(0)) : std::string();
}

Json site_json(Database& database, Site site) {
  std::optional<PortNumber> port;
  if (site.port != Site::whole_node) port = site.port;
  return control::place_json(stored_name(database, site.node), site.node, port);
}

Sites find_sites(Database& database, const Subnet* subnet, std::string_view name) {
  Sites sites;
  add_stored_sites(database, name, Site::whole_node, sites);
  const std::size_t slash = name.rfind('/');
  const auto port = slash == name.npos ? std::nullopt : parse_number(name.substr(slash + 1));
  if (sites.empty() && port && *port <= UINT8_MAX)
    add_stored_sites(database, name.substr(0, slash), *port, sites);
  try {
    if (subnet == nullptr)
      throw BadName(fmt::format("the history knows no node \"{}\"", printable(name)));
    const Topology& topology = *subnet->topology;
    for (const Named& each : find_all_named(*subnet, name)) {
      sites.insert(each.port == no_port ? Site{topology.node(each.node).guid()}
                                        : Site::of_port(topology, each.port));
    }
  } catch (const BadName&) {
    if (sites.empty()) throw;
  }
  return sites;
}

}  // namespace weft::history
