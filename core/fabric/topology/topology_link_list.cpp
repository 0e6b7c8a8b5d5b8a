// The output of `iblinkinfo`, a heading for each node and a line for each port:
//   Switch: 0x0002c903007b78b0 leaf:
//      19 34[  ] ==( 4X 14.0625 Gbps Active/  LinkUp)==>  2 1[  ] "host HCA-1" ( )
//   CA: host HCA-1:
//      0x0c42a103008b3bd2  2 1[  ] ==( 4X 14.0625 Gbps Active/  LinkUp)==>  19 34[  ] "leaf" ( )
// With `-l` there are no headings. Each line begins with a GUID and a description, and has the GUID
// of the far end.

#include <map>
#include <set>
#include <unordered_set>

#include "core/base/text.hpp"
#include "core/fabric/topology/topology_draft.hpp"

namespace weft::topology_file {
namespace {

constexpr std::string_view link_opening = "==(";
constexpr std::string_view link_closing = ")==>";

struct LinkEnd {
  /// Of the port. The far end has one only with `-l`.
  Guid guid{};
  Lid lid = no_lid;
  PortNumber number = 0;
  std::string_view description;

  auto address() const { return std::tuple{lid, number, description}; }
};

struct LinkLine {
  std::string_view at;
  LinkEnd near;
  /// Known only under a heading.
  std::optional<NodeType> type;
  std::optional<LinkEnd> far;
  CableClaim claim;
};

std::string_view between_double_quotes(std::string_view text) {
  const auto first = text.find('"');
  const auto last = text.rfind('"');
  if (first == last) throw BadLine{text, "expected a description between double quotes"};
  return trimmed(text.substr(first + 1, last - first - 1));
}

/// Reads `19 34[  ]`.
void read_lid_and_port(Scanner& scanner, LinkEnd& end) {
  end.lid = scanner.lid();
  end.number = scanner.port_number();
  scanner.expect("[");
  if (!scanner.accept("]")) {
    scanner.decimal("the external port", 0, 0xffff);
    scanner.expect("]");
  }
}

/// The name of the speed in `14.0625 Gbps` or `10.0 Gbps (FDR10)`.
std::string_view speed_name_in(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> speeds{
      {{"2.5", "SDR"},
       {"5.0", "DDR"},
       {"10.0", "QDR"},
       {"14.0625", "FDR"},
       {"25.78125", "EDR"},
       {"53.125", "HDR"},
       {"106.25", "NDR"},
       {"212.5", "XDR"}}};
  if (text.find("(FDR10)") != std::string_view::npos) return "FDR10";
  const std::string_view number = Scanner(text).word();
  for (const auto& [gigabits, name] : speeds) {
    if (number == gigabits) return name;
  }
  // An old iblinkinfo says "undefined" of a new speed.
  if (number.empty() || std::isdigit(number[0] & 0xff) == 0) return {};
  throw BadLine{number, fmt::format("{} Gbps is not the speed of a lane", number)};
}

class LinkListReader {
 public:
  explicit LinkListReader(Draft& draft) : draft_(draft) {}

  void read(std::string_view line) {
    if (is_link_list_line(line)) return read_link(line);
    Scanner scanner(line);
    if (!line.ends_with(':')) {
      if (line.find(link_opening) != std::string_view::npos)
        throw BadLine{line, "this line is cut short", "capture the fabric again"};
      return;
    }
    if (scanner.accept("Switch:") || scanner.accept("Switch ")) {
      type_ = NodeType::switch_node;
      heading_.guid = Guid{scanner.hexadecimal("the switch's GUID")};
    } else if (scanner.accept("CA:")) {
      type_ = NodeType::adapter;
    } else if (scanner.accept("Router:")) {
      type_ = NodeType::router;
    } else {
      return;
    }
    heading_.description = trimmed(scanner.rest().substr(0, scanner.rest().size() - 1));
  }

  void connect() {
    for (const LinkLine& line : lines_) {
      note_port(line.near);
      if (!line.far) continue;
      if (line.far->guid != Guid{}) note_port(*line.far);
      by_addresses_.emplace(std::pair{line.near.address(), line.far->address()}, &line);
    }
    refuse_a_part();
    each_line([&](LinkLine& line) { line.claim.node = node_at(line.near, line.type, line.at); });
    each_line([&](LinkLine& line) {
      if (!line.far) return;
      line.claim.peer = far_node(line);
      draft_.add_cable(line.claim);
    });
  }

 private:
  using Address = std::tuple<Lid, PortNumber, std::string_view>;

  template <class Work>
  void each_line(Work work) {
    for (LinkLine& line : lines_) {
      if (draft_.gave_up()) return;
      try {
        work(line);
      } catch (const BadLine& bad) {
        draft_.report(bad);
      }
    }
  }

  void read_link(std::string_view text) {
    const auto opening = text.find(link_opening);
    const auto closing = text.find(link_closing, opening);
    LinkLine line{.at = text, .near = heading_, .type = type_};
    Scanner near(text.substr(0, opening));
    if (near.rest().starts_with("0x")) line.near.guid = Guid{near.hexadecimal("the GUID")};
    if (const std::string_view rest = near.rest(); rest.starts_with('"')) {
      line.near.description = between_double_quotes(rest);
      line.type.reset();
      near = Scanner(rest.substr(rest.rfind('"') + 1));
    } else if (!type_) {
      throw BadLine{text, "this port belongs to no node",
                    "a line such as Switch: 0xGUID NAME: must come first"};
    }
    read_lid_and_port(near, line.near);

    Scanner far(text.substr(closing + link_closing.size()));
    if (!far.rest().starts_with('[')) {
      LinkEnd& end = line.far.emplace();
      if (far.rest().starts_with("0x")) end.guid = Guid{far.hexadecimal("the GUID")};
      read_lid_and_port(far, end);
      end.description = between_double_quotes(far.rest());
      line.claim = {.at = text, .peer_name = text, .port = line.near.number};
      line.claim.peer_port = end.number;
      const auto begin = opening + link_opening.size();
      Scanner rate(text.substr(begin, closing - begin));
      const std::string_view width = rate.word();
      draft_.read_rate(width, speed_name_in(rate.rest()), line.claim);
    }
    lines_.push_back(line);
  }

  /// Each link is listed from both ends, except that `--switches-only` leaves out every host.
  void refuse_a_part() {
    const bool lists_hosts = std::ranges::any_of(lines_, [this](const LinkLine& line) {
      return line.type ? *line.type != NodeType::switch_node : !switches_.contains(line.near.guid);
    });
    std::map<Lid, std::set<PortNumber>> ports_of;
    for (const LinkLine& line : lines_) {
      ports_of[line.near.lid].insert(line.near.number);
      if (line.far) ports_of[line.far->lid].insert(line.far->number);
    }
    each_line([&](LinkLine& line) {
      if (!line.far || by_addresses_.contains({line.far->address(), line.near.address()})) return;
      if (!lists_hosts && !(is_unicast(line.far->lid) && ports_of[line.far->lid].size() > 1))
        return;
      throw BadLine{
          line.at,
          fmt::format("port {} of \"{}\" is not listed", line.far->number, line.far->description),
          "if the file was cut short, capture it again"};
    });
  }

  /// Only a switch has several ports under one GUID.
  void note_port(const LinkEnd& end) {
    const auto [known, is_new] = first_ports_.emplace(end.guid, end.number);
    if (!is_new && known->second != end.number) switches_.insert(end.guid);
  }

  NodeIndex node_at(const LinkEnd& end, std::optional<NodeType> type, std::string_view at) {
    const NodeType guessed =
        switches_.contains(end.guid) ? NodeType::switch_node : NodeType::adapter;
    return draft_.node_of({at, type.value_or(guessed), end.lid, end.number, end.guid},
                          end.description);
  }

  NodeIndex far_node(const LinkLine& line) {
    const LinkEnd& far = *line.far;
    if (far.guid != Guid{}) return node_at(far, std::nullopt, line.at);
    const auto [first, last] = by_addresses_.equal_range({far.address(), line.near.address()});
    if (first != last && std::next(first) != last) {
      throw BadLine{line.at,
                    fmt::format("several nodes have the LID {} and the description \"{}\"", far.lid,
                                far.description),
                    "capture with iblinkinfo -l, which gives the GUIDs of both ends"};
    }
    if (first != last) return first->second->claim.node;
    if (line.type != NodeType::switch_node || far.number > 4) {
      throw BadLine{line.at, fmt::format("the switch \"{}\" is not listed", far.description),
                    "if the file was cut short, capture it again"};
    }
    // `--switches-only` gives no host's GUID.
    const NodeIndex host = draft_.add_node(
        {.name = fmt::format("{}-{}", draft_.node(line.claim.node).name, line.near.number),
         .description = std::string(far.description)},
        line.at);
    draft_.grow(host, far.number, line.at);
    draft_.node(host).ports[far.number].lid = far.lid;
    return host;
  }

  Draft& draft_;
  std::optional<NodeType> type_;
  LinkEnd heading_;
  std::vector<LinkLine> lines_;
  std::multimap<std::pair<Address, Address>, const LinkLine*> by_addresses_;
  std::unordered_map<Guid, PortNumber> first_ports_;
  std::unordered_set<Guid> switches_;
};

}  // namespace

bool is_link_list_line(std::string_view line) {
  const auto opening = line.find(link_opening);
  // No line of ibnetdiscover begins with a digit, whatever its descriptions hold.
  return opening != std::string_view::npos && std::isdigit(trimmed(line)[0] & 0xff) != 0 &&
         line.find(link_closing, opening) != std::string_view::npos;
}

void read_link_list(std::span<const std::string_view> lines, Draft& draft) {
  LinkListReader reader(draft);
  for (const std::string_view line : lines) {
    if (draft.gave_up()) return;
    try {
      reader.read(trimmed(line));
    } catch (const BadLine& bad) {
      draft.report(bad);
    }
  }
  if (!draft.has_errors()) reader.connect();
}

}  // namespace weft::topology_file
