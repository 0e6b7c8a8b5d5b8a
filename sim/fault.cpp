#include "sim/fault.hpp"

#include <charconv>
#include <stdexcept>

#include "core/base/source_text.hpp"
#include "core/base/text.hpp"

namespace weft::sim {
namespace {

constexpr unsigned largest_count = 1'000'000;
constexpr unsigned longest_milliseconds = 3'600'000;

constexpr FaultSyntax syntax[] = {
    {"pull", "NODE PORT", "Pull a cable"},
    {"plug", "NODE PORT", "Put it back"},
    {"cable", "NODE PORT NODE PORT", "Cable two ports to each other, in place of their cables"},
    {"flap", "NODE PORT COUNT MILLISECONDS", "Take a link down and up, COUNT times in this time"},
    {"degrade", "NODE PORT WIDTH SPEED", "Retrain a link to at most this, such as 1x SDR"},
    {"garble", "NODE PORT FRACTION", "Give a link this bit error rate, such as 1e-12"},
    {"kill", "NODE", "Switch a node off; it loses its tables"},
    {"revive", "NODE", "Switch it on, and end its other faults"},
    {"reboot", "NODE", "Switch it off and on"},
    {"silence", "NODE", "Stop its management agent; it still forwards"},
    {"slow", "NODE MILLISECONDS", "Give its agent this service time"},
    {"late", "NODE MILLISECONDS", "Hold each answer of its agent back for this time"},
    {"refuse", "NODE TABLE", "Have it refuse Sets of a table, such as sl2vl or arbitration"},
    {"echo", "NODE", "Have it answer a Set of PortInfo with the old state"},
    {"stall", "NODE", "Have a host stop taking data packets"},
    {"increment", "NODE PORT COUNTER AMOUNT", "Add to a port counter, such as PortRcvErrors"},
    {"storm", "NODE PORT TRAP COUNT MILLISECONDS", "Send COUNT traps of one number in this time"},
    {"clone", "NODE NODE", "Give the first node the GUIDs of the second"},
    {"describe", "NODE TEXT", "Change a node's description"},
    {"split", "NODE...", "Cut these nodes, with their hosts, off from the others"},
    {"lose", "FRACTION", "Lose this fraction of the MADs"},
    {"duplicate", "FRACTION", "Deliver this fraction twice"},
    {"reorder", "FRACTION", "Let later MADs overtake this fraction"},
    {"delay", "FRACTION MILLISECONDS", "Hold this fraction back"},
    {"heal", "", "End every fault"},
};
static_assert(std::size(syntax) == raw(FaultKind::heal) + 1);

unsigned whole_number(std::string_view what, std::string_view word, unsigned most) {
  const auto number = parse_number(word);
  if (number && *number <= most) return *number;
  throw std::invalid_argument(fmt::format("{} is \"{}\", but must be a whole number from 0 to {}",
                                          what, printable(word), most));
}

double fraction(std::string_view word) {
  double value = -1;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
  if (error == std::errc{} && end == word.end() && value >= 0 && value <= 1) return value;
  throw std::invalid_argument(
      fmt::format("FRACTION is \"{}\", but must be from 0 to 1, such as 0.05", printable(word)));
}

constexpr std::string_view lane_speed_names = "SDR DDR QDR FDR10 FDR EDR HDR NDR XDR";

/// The place of `word` among the choices.
std::size_t one_of(std::string_view what, std::string_view word, std::string_view choices) {
  const auto words = split(choices);
  for (std::size_t index = 0; index < words.size(); ++index) {
    if (equal_ignoring_case(words[index], word)) return index;
  }
  throw std::invalid_argument(
      fmt::format("{} is \"{}\", but must be one of: {}", what, printable(word), choices));
}

Counter counter(std::string_view word) {
  if (const auto found = counter_named(word)) return *found;
  std::vector<std::string_view> names(counter_count);
  for (std::size_t index = 0; index < counter_count; ++index)
    names[index] = name_of(static_cast<Counter>(index));
  throw std::invalid_argument(fmt::format("COUNTER is \"{}\", but must be one of: {}",
                                          printable(word), fmt::join(names, " ")));
}

void read_argument(const Fabric& fabric, std::string_view what, const std::string& word,
                   Fault& fault) {
  if (what.starts_with("NODE")) {
    fault.nodes.push_back(fabric.node_named(word));
  } else if (what == "PORT") {
    fault.ports.push_back(fabric.port_of(fault.nodes.back(), whole_number(what, word, 255)));
    fault.nodes.pop_back();
  } else if (what == "COUNT") {
    fault.count = whole_number(what, word, largest_count);
  } else if (what == "MILLISECONDS") {
    fault.time = std::chrono::milliseconds(whole_number(what, word, longest_milliseconds));
  } else if (what == "TRAP") {
    fault.trap = static_cast<TrapNumber>(whole_number(what, word, 0xffff));
  } else if (what == "WIDTH") {
    constexpr std::uint8_t lanes[] = {1, 2, 4, 8, 12};
    fault.lanes = lanes[one_of(what, word, "1x 2x 4x 8x 12x")];
  } else if (what == "SPEED") {
    fault.speed = static_cast<LaneSpeed>(one_of(what, word, lane_speed_names));
  } else if (what == "TABLE") {
    fault.refused = static_cast<Refusable>(one_of(what, word, refusable_names));
  } else if (what == "COUNTER") {
    fault.counter = counter(word);
  } else if (what == "AMOUNT") {
    const auto amount = parse_number(word);
    if (!amount)
      throw std::invalid_argument(
          fmt::format("AMOUNT is \"{}\", but must be a whole number", printable(word)));
    fault.amount = *amount;
  } else if (what == "FRACTION") {
    fault.fraction = fraction(word);
  } else {
    if (word.size() > sizeof(NodeDescription))
      throw std::invalid_argument("a node description has at most 64 bytes");
    fault.text = word;
  }
}

void check_targets(const Fabric& fabric, const Fault& fault) {
  using enum FaultKind;
  const bool needs_cable = fault.kind == pull || fault.kind == plug || fault.kind == flap ||
                           fault.kind == degrade || fault.kind == garble;
  if (needs_cable && fabric.port(fault.ports[0]).peer == no_port)
    throw std::invalid_argument(fabric.port_name(fault.ports[0]) + " has no cable");
  if (fault.kind == cable &&
      (fault.ports[0] == fault.ports[1] || fabric.port(fault.ports[0]).number == 0 ||
       fabric.port(fault.ports[1]).number == 0))
    throw std::invalid_argument("a cable needs two different ports, and port 0 takes none");
  if (fault.kind == stall && fabric.device(fault.nodes[0]).is_switch())
    throw std::invalid_argument("stall takes an adapter or a router, not a switch");
  if (fault.kind == clone && fault.nodes[0] == fault.nodes[1])
    throw std::invalid_argument("clone needs two different nodes");
}

}  // namespace

std::span<const FaultSyntax> fault_syntax() { return syntax; }

Fault parse_fault(const Fabric& fabric, std::span<const std::string> words) {
  const std::string_view name = words.empty() ? std::string_view() : words.front();
  const auto* found = std::ranges::find(syntax, name, &FaultSyntax::name);
  if (found == std::end(syntax)) {
    std::vector<std::string_view> names;
    for (const FaultSyntax& each : syntax) names.push_back(each.name);
    const auto meant = closest_word(name, names);
    throw std::invalid_argument(
        fmt::format("there is no command \"{}\"; {}", printable(name),
                    meant ? fmt::format("did you mean {}?", *meant) : "see weft-sim --help"));
  }
  const auto wanted = split(found->arguments);
  const auto given = words.subspan(1);
  if (given.size() < wanted.size() ||
      (given.size() > wanted.size() && !found->arguments.ends_with("..."))) {
    throw std::invalid_argument(
        fmt::format("{} takes {}", name, wanted.empty() ? "no arguments" : found->arguments));
  }
  Fault fault{static_cast<FaultKind>(found - std::begin(syntax))};
  for (std::size_t i = 0; i < given.size(); ++i)
    read_argument(fabric, wanted[std::min(i, wanted.size() - 1)], given[i], fault);
  check_targets(fabric, fault);
  return fault;
}

std::vector<std::string> to_words(const Fabric& fabric, const Fault& fault) {
  const FaultSyntax& form = syntax[raw(fault.kind)];
  std::vector<std::string> words{std::string(form.name)};
  for (const PortIndex port : fault.ports) {
    words.push_back(fabric.device_of(port).name);
    words.push_back(fmt::to_string(fabric.port(port).number));
  }
  for (const NodeIndex node : fault.nodes) words.push_back(fabric.device(node).name);
  for (const std::string_view what : split(form.arguments)) {
    if (what == "COUNT") words.push_back(fmt::to_string(fault.count));
    if (what == "TRAP") words.push_back(fmt::to_string(raw(fault.trap)));
    if (what == "FRACTION") words.push_back(fmt::to_string(fault.fraction));
    if (what == "WIDTH") words.push_back(fmt::format("{}x", fault.lanes));
    if (what == "SPEED") words.emplace_back(split(lane_speed_names)[raw(fault.speed)]);
    if (what == "TABLE") words.emplace_back(split(refusable_names)[raw(fault.refused)]);
    if (what == "COUNTER") words.emplace_back(name_of(fault.counter));
    if (what == "AMOUNT") words.push_back(fmt::to_string(fault.amount));
    if (what == "TEXT") words.push_back(fault.text);
    if (what == "MILLISECONDS")
      words.push_back(fmt::to_string(fault.time / std::chrono::milliseconds(1)));
  }
  return words;
}

}  // namespace weft::sim
