#include "sim/hardware_profile.hpp"

#include <fnmatch.h>

#include "core/base/text.hpp"
#include "sim/chance.hpp"

namespace weft::sim {
namespace {

constexpr std::string_view format_line = "weft-hardware 1";

/// What a setting changes.
struct Target {
  Blueprint::Node& node;
  Hardware& hardware;
};

/// A key of the profile. Its value is one of `words`, or without them a number in a range.
struct Key {
  std::string_view name;
  std::string_view words;
  unsigned least;
  unsigned most;
  /// Takes the number, or the index of the word.
  void (*set)(Target, unsigned value);
};

template <auto member>
void set_member(Target target, unsigned value) {
  target.hardware.*member = value;
}

void set_data_vls(Target target, unsigned choice) {
  target.hardware.data_vls = data_vls_of(choice + 1);
}

void set_initial_vls(Target target, unsigned choice) {
  target.hardware.initial_vls = data_vls_of(choice + 1);
}

void add_refusal(Target target, unsigned choice) {
  target.hardware.quirks.refuse(static_cast<Refusable>(choice));
}

void set_echo(Target target, unsigned echoes) {
  target.hardware.quirks.echoes_old_state = echoes != 0;
}

void set_answer_delay(Target target, unsigned milliseconds) {
  target.hardware.quirks.answer_delay = std::chrono::milliseconds(milliseconds);
}

void set_mtu(Target target, unsigned choice) { target.hardware.mtu = static_cast<Mtu>(choice + 1); }

void set_width(Target target, unsigned choice) {
  constexpr std::uint8_t lanes[] = {1, 2, 4, 8, 12};
  for (Blueprint::Port& port : target.node.ports) port.lanes = lanes[choice];
}

void set_speed(Target target, unsigned choice) {
  for (Blueprint::Port& port : target.node.ports) port.speed = static_cast<LaneSpeed>(choice);
}

void set_extended_counters(Target target, unsigned choice) {
  target.hardware.extended_counters = static_cast<ExtendedCounters>(choice);
}

void set_enhanced_port0(Target target, unsigned enhanced) {
  target.node.enhanced_port0 = enhanced != 0 && target.node.type == NodeType::switch_node;
}

void set_router(Target target, unsigned is_router) {
  if (target.node.type != NodeType::switch_node)
    target.node.type = is_router != 0 ? NodeType::router : NodeType::adapter;
}

constexpr std::string_view flag = "false true";

constexpr Key keys[] = {
    {"data_vls", "1 2 4 8 15", 0, 0, set_data_vls},
    {"arbitration_high", "", 0, 64, set_member<&Hardware::arbitration_high>},
    {"arbitration_low", "", 0, 64, set_member<&Hardware::arbitration_low>},
    {"mtu", "256 512 1024 2048 4096", 0, 0, set_mtu},
    {"width", "1x 2x 4x 8x 12x", 0, 0, set_width},
    {"speed", "SDR DDR QDR FDR10 FDR EDR HDR NDR XDR", 0, 0, set_speed},
    {"pkeys", "", 1, 4096, set_member<&Hardware::pkeys>},
    {"enforcement_pkeys", "", 0, 4096, set_member<&Hardware::enforcement_pkeys>},
    {"guids", "", 1, 255, set_member<&Hardware::guids>},
    {"linear_capacity", "", 1, 49152, set_member<&Hardware::linear_capacity>},
    {"multicast_capacity", "", 0, 16383, set_member<&Hardware::multicast_capacity>},
    {"extended_counters", "none data traffic all", 0, 0, set_extended_counters},
    {"clears_both_counters", flag, 0, 0, set_member<&Hardware::clears_both_counters>},
    {"congestion_control", flag, 0, 0, set_member<&Hardware::congestion_control>},
    {"congestion_blocks", "", 1, 255, set_member<&Hardware::congestion_blocks>},
    {"enhanced_port0", flag, 0, 0, set_enhanced_port0},
    {"router", flag, 0, 0, set_router},
    {"sl_mapping", flag, 0, 0, set_member<&Hardware::sl_mapping>},
    {"wildcard_sl2vl", flag, 0, 0, set_member<&Hardware::wildcard_sl2vl>},
    {"hides_extended_speeds", flag, 0, 0, set_member<&Hardware::hides_extended_speeds>},
    {"keeps_tables", flag, 0, 0, set_member<&Hardware::keeps_tables>},
    {"initial_vls", "1 2 4 8 15", 0, 0, set_initial_vls},
    {"sleeps_when_down", flag, 0, 0, set_member<&Hardware::sleeps_when_down>},
    {"refuses", refusable_names, 0, 0, add_refusal},
    {"echoes_old_state", flag, 0, 0, set_echo},
    {"answer_delay", "", 0, 60'000, set_answer_delay},
};

std::optional<unsigned> value_of(const Key& key, std::string_view word) {
  const auto words = split(key.words);
  for (unsigned index = 0; index < words.size(); ++index) {
    if (equal_ignoring_case(words[index], word)) return index;
  }
  const auto number = parse_number(word);
  if (!words.empty() || !number || *number < key.least || *number > key.most) return std::nullopt;
  return *number;
}

bool selects(std::string_view selector, const Blueprint::Node& node) {
  if (selector.starts_with('"')) {
    const std::string pattern(selector.substr(1, selector.size() - 2));
    return fnmatch(pattern.c_str(), node.name.c_str(), 0) == 0 ||
           fnmatch(pattern.c_str(), node.description.c_str(), 0) == 0;
  }
  constexpr std::string_view kinds[] = {"all", "adapters", "switches", "routers"};
  return equal_ignoring_case(selector, kinds[0]) ||
         equal_ignoring_case(selector, kinds[raw(node.type)]) ||
         parse_number(selector) == raw(node.guid);
}

class ProfileReader {
 public:
  ProfileReader(const SourceText& source, Blueprint& blueprint, Diagnostics& diagnostics)
      : source_(source),
        blueprint_(blueprint),
        diagnostics_(diagnostics),
        hardware_(blueprint.nodes.size()) {}

  std::optional<std::vector<Hardware>> read() {
    bool first = true;
    for (const std::string_view line : source_.lines()) {
      if (without_comment(line).empty() || diagnostics_.saturated()) continue;
      if (!std::exchange(first, false)) {
        read_rule(trimmed(line));
      } else if (!std::ranges::equal(split(without_comment(line)), split(format_line),
                                     equal_ignoring_case)) {
        refuse(trimmed(line), fmt::format("a hardware profile begins with `{}`", format_line));
        break;
      }
    }
    if (first) {
      diagnostics_.error(
          {source_.name()},
          fmt::format("it is empty; a hardware profile begins with `{}`", format_line));
    }
    if (diagnostics_.has_errors()) return std::nullopt;
    return std::move(hardware_);
  }

 private:
  void refuse(std::string_view part, std::string cause, std::string hint = {}) {
    diagnostics_.error(source_.locate(part), std::move(cause), std::move(hint));
  }

  void read_rule(std::string_view line) {
    std::string_view selector = split(line).front();
    if (line.starts_with('"')) {
      const std::size_t close = line.find('"', 1);
      if (close == std::string_view::npos) return refuse(line, "the quotation is not closed");
      selector = line.substr(0, close + 1);
    }
    std::vector<NodeIndex> selected;
    for (NodeIndex node = 0; node < blueprint_.nodes.size(); ++node) {
      if (selects(selector, blueprint_.nodes[node])) selected.push_back(node);
    }
    // One profile may serve fabrics with routers and without.
    if (selected.empty() && !equal_ignoring_case(selector, "routers")) {
      return refuse(selector, fmt::format("{} selects no node", printable(selector)),
                    "write all, switches, adapters, routers, a GUID, or a \"name\" with * and ?");
    }
    const auto words = split(without_comment(line.substr(selector.size())), " \t=");
    if (words.empty() || words.size() % 2 != 0)
      return refuse(words.empty() ? selector : words.back(), "settings are written key=value");
    for (std::size_t i = 0; i < words.size(); i += 2) apply(words[i], words[i + 1], selected);
  }

  void apply(std::string_view name, std::string_view word, std::span<const NodeIndex> nodes) {
    const auto* key = std::ranges::find_if(
        keys, [name](const Key& each) { return equal_ignoring_case(each.name, name); });
    if (key == std::end(keys)) {
      std::vector<std::string_view> names;
      for (const Key& each : keys) names.push_back(each.name);
      return refuse(name, fmt::format("there is no key \"{}\"", printable(name)),
                    fmt::format("the keys are {}", fmt::join(names, ", ")));
    }
    const auto value = value_of(*key, word);
    if (!value) {
      return refuse(word, fmt::format("{} cannot be \"{}\"", key->name, printable(word)),
                    key->words.empty() ? fmt::format("give {} to {}", key->least, key->most)
                                       : fmt::format("give one of: {}", key->words));
    }
    for (const NodeIndex node : nodes) key->set({blueprint_.nodes[node], hardware_[node]}, *value);
  }

  const SourceText& source_;
  Blueprint& blueprint_;
  Diagnostics& diagnostics_;
  std::vector<Hardware> hardware_;
};

}  // namespace

std::optional<std::vector<Hardware>> apply_hardware_profile(const SourceText& profile,
                                                            Blueprint& blueprint,
                                                            Diagnostics& diagnostics) {
  return ProfileReader(profile, blueprint, diagnostics).read();
}

std::vector<Hardware> mix_hardware(Blueprint& blueprint, std::uint64_t seed) {
  Chance chance(seed);
  std::vector<Hardware> all(blueprint.nodes.size());
  for (NodeIndex index = 0; index < all.size(); ++index) {
    Blueprint::Node& node = blueprint.nodes[index];
    const bool is_switch = node.type == NodeType::switch_node;
    Hardware& hardware = all[index];
    hardware.data_vls = chance.pick({1, 2, 4, 4, 8, 8, 8, 8});
    hardware.arbitration_high = chance.pick({8, 16, 32, 40, 64});
    hardware.arbitration_low = chance.pick({8, 16, 32, 40, 64});
    hardware.mtu = chance.pick({Mtu::bytes_1024, Mtu::bytes_2048, Mtu::bytes_4096});
    hardware.pkeys = chance.pick({8, 16, 64, 128});
    hardware.enforcement_pkeys = chance.pick({0, 32, 64});
    hardware.guids = chance.pick({1, 8, 32});
    hardware.multicast_capacity = chance.pick({512, 1024, 4096});
    hardware.sl_mapping = hardware.data_vls > 1 || chance.happens(0.5);
    hardware.wildcard_sl2vl = is_switch && hardware.sl_mapping && chance.happens(0.5);
    hardware.hides_extended_speeds = chance.happens(0.25);
    set_enhanced_port0({node, hardware}, chance.below(2));
    if (index > 0 && chance.happens(0.1)) set_router({node, hardware}, 1);
    // Both ends of a cable get the same rate, so that every rate is seen on some link.
    for (Blueprint::Port& port : node.ports) {
      if (port.peer == no_node) continue;
      Blueprint::Port& far = blueprint.nodes[port.peer].ports[port.peer_port];
      port.lanes = far.lanes = chance.pick({1, 2, 4, 4, 4, 8, 12});
      port.speed = far.speed = static_cast<LaneSpeed>(chance.below(raw(LaneSpeed::ndr) + 1));
    }
  }
  return all;
}

}  // namespace weft::sim
