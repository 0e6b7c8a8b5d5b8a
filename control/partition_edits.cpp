#include "control/partition_edits.hpp"

#include <charconv>
#include <set>

#include "control/changes.hpp"
#include "core/base/text.hpp"
#include "core/inspect/inventory/host_list.hpp"
#include "core/inspect/names.hpp"

namespace weft::control {
namespace {

Refused bad_edit(const std::string& cause) { return {"bad_request", cause}; }

TenantEdit::Action edit_action_of(const Request& request) {
  using enum TenantEdit::Action;
  const std::string word = request.text("action");
  std::vector<std::string_view> words;
  for (const auto action : {create, add, remove, set, erase}) {
    if (words.emplace_back(to_string(action)) == word) return action;
  }
  throw unknown_word("bad_request", "action", word, words);
}

/// Refuses the fields that an action would pass over.
void check_fields_of(TenantEdit::Action action, const Request& request) {
  using enum TenantEdit::Action;
  const auto refuse = [&](std::initializer_list<const char*> fields) {
    for (const char* field : fields) {
      if (request.has(field))
        throw bad_edit(fmt::format("{} takes no {}", to_string(action), field));
    }
  };
  if (action != create) refuse({"pkey"});
  if (action != create && action != add) refuse({"limited", "index0"});
  if (action != create && action != set) refuse({"ipoib", "mtu", "rate", "sl"});
  if (action == set || action == erase) refuse({"ports"});
  if ((action == add || action == remove) && request.texts("ports").empty())
    throw bad_edit(fmt::format("{} needs ports", to_string(action)));
}

PKey checked_pkey(std::uint64_t number) {
  if (number > 0xffff || base_of(static_cast<PKey>(number)) == PKey{})
    throw bad_edit("a P_Key is from 0x1 to 0x7ffe");
  return base_of(static_cast<PKey>(number));
}

void read_partition_settings(const Request& request, TenantEdit& edit) {
  if (request.has("ipoib")) edit.ipoib = request.flag("ipoib");
  if (const auto sl = request.number("sl", sl_count - 1)) edit.sl = static_cast<Sl>(*sl);
  if (const auto bytes = request.number("mtu", 4096)) {
    if (*bytes != 2048 && *bytes != 4096) throw bad_edit("the MTU must be 2048 or 4096");
    edit.mtu = *bytes == 2048 ? Mtu::bytes_2048 : Mtu::bytes_4096;
  }
  if (!request.has("rate")) return;
  const std::string text = request.text("rate");
  double gigabits = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), gigabits).ptr ==
      text.data() + text.size())
    edit.rate = rate_of_gigabits(gigabits);
  if (!edit.rate) throw bad_edit("the rate must be " + known_rates());
}

/// A name stands for all of a host's ports, and for no switch.
void add_named_ports(const Subnet& subnet, std::string_view name, std::set<Guid>& ports) {
  const Topology& topology = *subnet.topology;
  bool has_any = false;
  for (const Named& named : find_all_named(subnet, name)) {
    if (topology.node(named.node).is_switch()) continue;
    for (const PortIndex port : topology.node(named.node).ports()) {
      if (!topology.is_end_port(port) || (named.port != no_port && named.port != port)) continue;
      ports.insert(topology.port(port).guid);
      has_any = true;
    }
  }
  if (!has_any)
    throw BadName(fmt::format("\"{}\" fits no host's port that is up", printable(name)));
}

std::set<Guid> ports_to_edit(const Request& request, const Subnet& subnet) {
  std::set<Guid> ports;
  for (const std::string& list : request.texts("ports")) {
    std::vector<std::string_view> names;
    const auto parts = split_host_list(list);
    for (const std::string_view part : parts) {
      const auto guid = guid_in(part);
      const Topology& topology = *subnet.topology;
      if (guid &&
          (topology.find_end_port(*guid) != no_port || topology.find_node(*guid) == no_node)) {
        ports.insert(*guid);
      } else {
        names.push_back(part);
      }
    }
    // A description may have a comma of its own, so the names are looked up together.
    if (!names.empty() || parts.empty())
      add_named_ports(subnet, fmt::format("{}", fmt::join(names, ",")), ports);
  }
  return ports;
}

Json changed_ports_json(const std::vector<Guid>& guids, const Topology& topology) {
  Json list = Json::array();
  for (const Guid guid : guids) {
    const PortIndex port = topology.find_end_port(guid);
    list.push_back(
        {{"guid", hex(guid)}, {"port", port == no_port ? Json() : port_json(topology, port)}});
  }
  return list;
}

}  // namespace

Json edit_partition(const Call& call) {
  const Request& request = call.request;
  TenantEdit edit{.action = edit_action_of(request), .name = request.text("partition")};
  check_fields_of(edit.action, request);
  if (const auto number = parse_number(edit.name)) {
    if (request.has("pkey")) throw bad_edit("give the P_Key once, and a name that is no number");
    edit.pkey = checked_pkey(*number);
    edit.name.clear();
  }
  if (const auto number = request.number("pkey", 0xffff)) edit.pkey = checked_pkey(*number);
  read_partition_settings(request, edit);

  DaemonLink& daemon = call.dispatcher.daemon();
  const SweepState state = daemon.sweep_state();
  require_master(state, true);
  for (const Guid guid : ports_to_edit(request, *state.view->subnet))
    edit.members.push_back({guid, !request.flag("limited"), request.flag("index0")});
  std::string author = "user " + user_name(call.caller.uid);
  if (request.has("owner")) author += " for " + printable(request.text("owner").substr(0, 64));

  const TenantsEdited result = daemon.edit_tenants({edit, author, request.flag("dry_run")});
  if (!result.change.refusal.empty())
    throw Refused(std::string(result.change.code), result.change.refusal);
  Json answer = new_answer();
  answer["dry_run"] = request.flag("dry_run");
  answer.update(edit_json(result));
  answer["faults"] = result.faults;
  return answer;
}

Json edit_json(const TenantsEdited& result) {
  const TenantChange& change = result.change;
  const Topology& topology = result.view->topology();
  Json owed = Json::array();
  for (const PortIndex port : result.owed) owed.push_back(port_json(topology, port));
  return {{"pkey", hex(change.records.front()->pkey)},
          {"name", change.name},
          {"changed", change.differs},
          {"created", change.creates},
          {"deleted", change.records.front()->is_deleted},
          {"added", changed_ports_json(change.added, topology)},
          {"removed", changed_ports_json(change.removed, topology)},
          {"owed", owed},
          {"warnings", change.warnings}};
}

std::optional<Rate> rate_of_gigabits(double gigabits) {
  for (std::uint8_t code = 0; code < 64; ++code) {
    if (is_valid(Rate{code}) && megabits(Rate{code}) == gigabits * 1000) return Rate{code};
  }
  return std::nullopt;
}

std::string known_rates() {
  std::set<double> rates;
  for (std::uint8_t code = 0; code < 64; ++code) {
    if (is_valid(Rate{code})) rates.insert(megabits(Rate{code}) / 1000.0);
  }
  return fmt::format("one of {:g}, in Gb/s", fmt::join(rates, ", "));
}

}  // namespace weft::control
