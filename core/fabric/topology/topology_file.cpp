#include "core/fabric/topology/topology_file.hpp"

#include <bitset>

#include "core/base/text.hpp"
#include "core/fabric/topology/topology_draft.hpp"

namespace weft {
namespace {

using topology_file::BadLine;
using topology_file::CableClaim;
using topology_file::Draft;
using topology_file::Scanner;

constexpr auto npos = std::string_view::npos;

bool starts_with_digit(std::string_view text) {
  return !text.empty() && text[0] >= '0' && text[0] <= '9';
}

/// A comment, around the description that it may quote. That may hold quotes and `#` itself.
struct Comment {
  std::string_view before;
  std::optional<std::string_view> description;
  std::string_view after;

  explicit Comment(std::string_view text) : before(text), after(text) {
    const auto first = text.find('"');
    const auto last = text.rfind('"');
    if (first == last) return;
    before = text.substr(0, first);
    description = text.substr(first + 1, last - first - 1);
    after = text.substr(last + 1);
  }
};

/// Reads `lid 7 lmc 0` from among other words.
void read_address(std::string_view text, Blueprint::Port& port) {
  for (Scanner scanner(text); !scanner.rest().empty();) {
    if (scanner.accept("#")) continue;
    if (scanner.accept("lid ")) {
      if (starts_with_digit(scanner.rest())) port.lid = scanner.lid();
    } else if (scanner.accept("lmc ")) {
      if (starts_with_digit(scanner.rest())) port.lmc = scanner.decimal("the LMC", 0, 7);
    } else {
      scanner.word();
    }
  }
}

/// The GUID in a name such as `S-0002c90200000000`, or 0.
Guid guid_in_name(std::string_view name) {
  if (name.size() != 18 || name[1] != '-') return {};
  return Guid{parse_number(fmt::format("0x{}", name.substr(2))).value_or(0)};
}

/// The messages of the tools themselves, and the headings of `ibnetdiscover -g`.
bool is_known_noise(std::string_view line) {
  constexpr std::array starts{"Non-Chassis", "Chassis", "Hostname:", "ibwarn", "DR path", "src/"};
  return std::ranges::any_of(starts, [&](const char* start) { return line.starts_with(start); }) ||
         line.find("bad status") != npos;
}

/// Reads the usual format: for each node some `key=value` lines, a heading, and a line per cable.
class RecordReader {
 public:
  explicit RecordReader(Draft& draft) : draft_(draft) {}

  void read(std::string_view line) {
    if (line.empty() || line[0] == '#') return;
    if (!read_identifier(line) && !read_heading(line) && !read_cable(line)) {
      if (started_ && !is_known_noise(line) && strays_.size() <= Diagnostics::limit) {
        strays_.push_back(line);
      }
      return;
    }
    // What comes before the first record or after the last is a banner or a prompt.
    started_ = true;
    for (const auto stray : std::exchange(strays_, {})) {
      draft_.warn(stray, "this line is not part of a topology, and is ignored");
    }
  }

 private:
  bool read_identifier(std::string_view line) {
    const auto equals = line.find('=');
    if (equals == npos) return false;
    const std::string_view key = trimmed(line.substr(0, equals));
    const auto is = [&](std::string_view known) { return equal_ignoring_case(key, known); };
    Scanner value(line.substr(equals + 1));
    if (is("vendid")) {
      next_.vendor_id = value.hexadecimal(key, 0xffffff);
    } else if (is("devid")) {
      next_.device_id = value.hexadecimal(key, 0xffff);
    } else if (is("sysimgguid")) {
      next_.system_image_guid = Guid{value.hexadecimal(key)};
    } else if (is("switchguid") || is("caguid") || is("hcaguid") || is("rtguid")) {
      next_.guid = Guid{value.hexadecimal(key)};
      next_.ports[0].guid = read_port_guid(value);
    } else {
      return false;
    }
    current_ = no_node;
    return true;
  }

  bool read_heading(std::string_view line) {
    const std::string_view word = line.substr(0, line.find_first_of(" \t0123456789"));
    Scanner scanner(line.substr(word.size()));
    if (!starts_with_digit(scanner.rest()) || word.starts_with('[')) return false;
    const auto is = [&](std::string_view known) { return equal_ignoring_case(word, known); };
    if (!is("Switch") && !is("Ca") && !is("Hca") && !is("Rt")) {
      refuse_if_heading(word, scanner);
      return false;
    }
    Blueprint::Node node = std::exchange(next_, {});
    current_ = no_node;
    skipping_ = true;
    node.type = is("Switch") ? NodeType::switch_node
                : is("Rt")   ? NodeType::router
                             : NodeType::adapter;
    const auto port_count = scanner.decimal("the number of ports", 1, 254);
    const std::string_view name = scanner.quoted("the node's name");
    const Comment comment(scanner.rest());
    node.name = name;
    node.description = comment.description.value_or(name);
    if (node.guid == Guid{}) node.guid = guid_in_name(name);
    if (node.type == NodeType::switch_node) {
      node.enhanced_port0 = comment.after.find("enhanced") != npos;
      read_address(comment.after, node.ports[0]);
    }
    const NodeIndex added = draft_.add_node(std::move(node), line);
    draft_.grow(added, port_count, line);
    current_ = added;
    skipping_ = false;
    listed_.reset();
    return true;
  }

  /// A misspelt heading must not pass for a banner, or its cables would go to the node before it.
  void refuse_if_heading(std::string_view word, Scanner scanner) {
    if (word.empty() || scanner.word().find_first_not_of("0123456789") != npos) return;
    if (!scanner.rest().starts_with('"')) return;
    current_ = no_node;
    skipping_ = true;
    throw BadLine{word, fmt::format("\"{}\" is not a kind of node", word),
                  "the kinds are Switch, Ca and Rt"};
  }

  bool read_cable(std::string_view line) {
    // A prompt may begin with a bracket too: `[root@host ~]#`, `[12:30:01]`.
    const auto after_digits = line.find_first_not_of("0123456789", 1);
    if (line[0] != '[' || after_digits == 1) return false;
    if (after_digits != npos && line[after_digits] != ']') return false;
    if (current_ == no_node) {
      if (skipping_) return true;
      if (!started_ && line.find('"') == npos) return false;
      skipping_ = true;
      throw BadLine{line, "this cable belongs to no node",
                    "a line such as Switch 36 \"NAME\" or Ca 1 \"NAME\" must come first"};
    }
    Scanner scanner(line);
    CableClaim claim{.at = line, .node = current_, .port = read_port(scanner)};
    Blueprint::Node& node = draft_.node(current_);
    if (claim.port >= node.ports.size()) {
      throw BadLine{line, fmt::format("\"{}\" has {}, so no port {}", node.name,
                                      counted(node.ports.size() - 1, "port"), claim.port)};
    }
    if (listed_[claim.port]) {
      throw BadLine{line, fmt::format("port {} of \"{}\" is listed twice", claim.port, node.name)};
    }
    listed_.set(claim.port);
    const Guid guid = read_port_guid(scanner);
    claim.peer_name = scanner.quoted("the name of the node at the other end");
    claim.peer_port = read_port(scanner);
    claim.peer_guid = read_port_guid(scanner);
    const Comment comment(scanner.rest());
    if (node.type != NodeType::switch_node) {
      node.ports[claim.port].guid = guid;
      read_address(comment.before, node.ports[claim.port]);
    }
    read_rate(comment.after, claim);
    draft_.add_cable(claim);
    return true;
  }

  /// `[12]`, and `[12][ext 3]` on a chassis.
  static PortNumber read_port(Scanner& scanner) {
    scanner.expect("[");
    const PortNumber port = scanner.port_number();
    scanner.expect("]");
    if (scanner.accept("[ext")) {
      scanner.decimal("the external port", 0, 0xffff);
      scanner.expect("]");
    }
    return port;
  }

  static Guid read_port_guid(Scanner& scanner) {
    if (!scanner.accept("(")) return {};
    const Guid guid{scanner.hexadecimal("the port's GUID")};
    scanner.expect(")");
    return guid;
  }

  /// Finds `4xEDR` among other words.
  void read_rate(std::string_view text, CableClaim& claim) {
    for (const std::string_view word : split(text, " \t#")) {
      const auto cross = word.find_first_not_of("0123456789");
      if (word[0] == '0' || cross == 0 || cross == npos || (word[cross] | 0x20) != 'x') continue;
      draft_.read_rate(word, word.substr(cross + 1), claim);
      return;
    }
  }

  Draft& draft_;
  Blueprint::Node next_;
  NodeIndex current_ = no_node;
  std::bitset<256> listed_;
  std::vector<std::string_view> strays_;
  bool started_ = false;
  /// The heading was bad or missing and has been reported, so its cables need not be.
  bool skipping_ = false;
};

void format_node(const Blueprint& blueprint, const Blueprint::Node& node, std::string& text) {
  const auto out = std::back_inserter(text);
  const bool is_switch = node.type == NodeType::switch_node;
  fmt::format_to(out, "vendid={:#x}\ndevid={:#x}\nsysimgguid={:#x}\n", node.vendor_id,
                 node.device_id, raw(node.system_image_guid));
  const std::string heading = fmt::format("\t{} \"{}\"\t# \"{}\"", node.ports.size() - 1, node.name,
                                          printable(node.description));
  if (is_switch) {
    const Blueprint::Port& port = node.ports[0];
    fmt::format_to(out, "switchguid={:#x}({:x})\nSwitch{} {} port 0 lid {} lmc {}\n",
                   raw(node.guid), raw(port.guid), heading,
                   node.enhanced_port0 ? "enhanced" : "base", port.lid, port.lmc);
  } else {
    const bool is_router = node.type == NodeType::router;
    fmt::format_to(out, "{}guid={:#x}\n{}{}\n", is_router ? "rt" : "ca", raw(node.guid),
                   is_router ? "Rt" : "Ca", heading);
  }
  for (std::size_t number = 1; number < node.ports.size(); ++number) {
    const Blueprint::Port& port = node.ports[number];
    if (port.peer == no_node) continue;
    const Blueprint::Node& peer = blueprint.nodes[port.peer];
    const Lid peer_lid = peer.ports[peer.type == NodeType::switch_node ? 0 : port.peer_port].lid;
    fmt::format_to(out, "[{}]{}\t\"{}\"[{}]\t# {}\"{}\" lid {} {}x{}\n", number,
                   is_switch ? "" : fmt::format("({:x})", raw(port.guid)), peer.name,
                   port.peer_port,
                   is_switch ? "" : fmt::format("lid {} lmc {} ", port.lid, port.lmc),
                   printable(peer.description), peer_lid, port.lanes, to_string(port.speed));
  }
  text += '\n';
}

}  // namespace

std::optional<Blueprint> parse_topology(const SourceText& source, Diagnostics& diagnostics) {
  Draft draft(source, diagnostics);
  const auto lines = source.lines();
  if (std::ranges::any_of(lines, topology_file::is_port_list_line)) {
    read_port_list(lines, draft);
    return std::move(draft).finish();
  }
  if (std::ranges::any_of(lines, topology_file::is_link_list_line)) {
    read_link_list(lines, draft);
    return std::move(draft).finish();
  }
  RecordReader reader(draft);
  for (std::size_t i = 0; i < lines.size() && !draft.gave_up(); ++i) {
    try {
      reader.read(trimmed(lines[i]));
    } catch (const BadLine& bad) {
      draft.report(bad);
    }
  }
  return std::move(draft).finish();
}

std::string format_topology(const Blueprint& blueprint) {
  std::string text;
  for (const Blueprint::Node& node : blueprint.nodes) format_node(blueprint, node, text);
  return text;
}

}  // namespace weft
