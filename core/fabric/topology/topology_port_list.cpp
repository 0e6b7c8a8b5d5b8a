// The output of `ibnetdiscover -p`, a line for each port:
//   CA  44  1 0x78e7d10300215995 4x QDR - SW 142 32 0x0008f10500108c9e ( 'host' - 'switch' )
//   SW 142 35 0x0008f10500108c9e 4x ???  'switch'

#include "core/fabric/topology/topology_draft.hpp"

namespace weft::topology_file {
namespace {

std::optional<NodeType> read_type(Scanner& scanner) {
  if (scanner.accept("SW")) return NodeType::switch_node;
  if (scanner.accept("CA")) return NodeType::adapter;
  if (scanner.accept("RT")) return NodeType::router;
  return std::nullopt;
}

ListedPort read_port(Scanner& scanner) {
  const std::string_view at = scanner.rest();
  const auto type = read_type(scanner);
  if (!type) throw BadLine{at, "expected SW, CA or RT"};
  return {at, *type, scanner.lid(), scanner.port_number(), Guid{scanner.hexadecimal("the GUID")}};
}

/// Everything from the first single quote to the last, since descriptions may hold quotes too.
std::string_view between_quotes(std::string_view text) {
  const auto first = text.find('\'');
  const auto last = text.rfind('\'');
  if (first == last) throw BadLine{text, "expected a description between single quotes"};
  return text.substr(first + 1, last - first - 1);
}

void read_line(std::string_view line, Draft& draft) {
  Scanner scanner(line);
  const ListedPort near = read_port(scanner);
  const std::string_view width = scanner.word();
  const std::string_view speed = scanner.word();
  if (!scanner.accept("-")) {
    draft.node_of(near, between_quotes(scanner.rest()));
    return;
  }
  const ListedPort far = read_port(scanner);
  const std::string_view both = between_quotes(scanner.rest());
  constexpr std::string_view separator = "' - '";
  const auto middle = both.find(separator);
  if (middle == std::string_view::npos) throw BadLine{both, "expected two descriptions"};
  CableClaim claim{.at = near.at,
                   .peer_name = far.at,
                   .node = draft.node_of(near, both.substr(0, middle)),
                   .port = near.number,
                   .peer = draft.node_of(far, both.substr(middle + separator.size())),
                   .peer_port = far.number};
  draft.read_rate(width, speed, claim);
  draft.add_cable(claim);
}

}  // namespace

bool is_port_list_line(std::string_view line) {
  Scanner scanner(line);
  if (!read_type(scanner)) return false;
  const auto is_number = [](std::string_view word) {
    return !word.empty() && word.find_first_not_of("0123456789") == std::string_view::npos;
  };
  return is_number(scanner.word()) && is_number(scanner.word());
}

void read_port_list(std::span<const std::string_view> lines, Draft& draft) {
  for (const std::string_view line : lines) {
    if (draft.gave_up()) return;
    try {
      if (is_port_list_line(line)) read_line(line, draft);
    } catch (const BadLine& bad) {
      draft.report(bad);
    }
  }
}

}  // namespace weft::topology_file
