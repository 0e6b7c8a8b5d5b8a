#include "core/inspect/inventory/descriptions.hpp"

#include "core/base/text.hpp"

namespace weft {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

bool is_host_name(std::string_view word) {
  constexpr std::size_t longest = 63;
  const auto fits = [](unsigned char byte) {
    return std::isalnum(byte) != 0 || byte == '-' || byte == '_' || byte == '.';
  };
  return !word.empty() && word.size() <= longest && std::isalnum(word[0] & 0xff) != 0 &&
         std::ranges::all_of(word, fits);
}

/// Takes the digits off the front, and returns them without leading zeros.
std::string_view take_number(std::string_view& text) {
  const std::string_view number = text.substr(0, text.find_first_not_of(decimal_digits));
  text.remove_prefix(number.size());
  return number.substr(std::min(number.find_first_not_of('0'), number.size()));
}

}  // namespace

std::string_view chassis_name(std::string_view description) {
  const auto begin = description.find(';');
  const auto end = description.rfind(':');
  if (!description.starts_with("MF") || begin > 4 || end == std::string_view::npos || end < begin)
    return {};
  return description.substr(begin + 1, end - begin - 1);
}

std::string short_name(std::string_view description) {
  const std::string_view chassis = chassis_name(description);
  if (chassis.empty()) return std::string(description);
  const auto slash = description.find('/', description.rfind(':'));
  const std::string_view slot = description.substr(std::min(slash, description.size()));
  return fmt::format("{}{}", chassis, slot == "/U1" ? "" : slot);
}

std::string_view server_name(std::string_view description) {
  description = trimmed(description);
  const std::string_view host = description.substr(0, description.find(' '));
  const std::string_view rest = trimmed(description.substr(host.size()));
  const std::string_view device = rest.substr(0, rest.find(' '));
  // A host that has no name yet is called localhost, or gives only that of its device.
  if (!is_host_name(host) || host.substr(0, host.find('.')) == "localhost" ||
      host.starts_with("mlx4_") || host.starts_with("mlx5_") ||
      description.ends_with("Mellanox Technologies"))
    return {};
  const bool names_device = device.find_first_of(decimal_digits) != std::string_view::npos;
  return device.empty() || names_device ? host : std::string_view();
}

std::string_view server_name(const Node& node) {
  const std::string_view mapped = server_name(node.label());
  return mapped.empty() ? server_name(node.description) : mapped;
}

bool is_given_name(std::string_view description) {
  return !chassis_name(description).empty() || !server_name(description).empty();
}

std::string brief_name(std::string_view description, Guid guid) {
  if (is_given_name(description)) return printable(short_name(trimmed(description)));
  const std::string quoted = fmt::format("\"{}\"", printable(description));
  return guid == Guid{} ? quoted : fmt::format("{} {}", quoted, guid);
}

std::string brief_name(const Topology& topology, NodeIndex node) {
  return brief_name(topology.node(node).label(), topology.node(node).guid());
}

std::string brief_port_name(const Topology& topology, PortIndex port) {
  return fmt::format("{}/{}", brief_name(topology, topology.port(port).node),
                     topology.port(port).number);
}

bool in_natural_order(std::string_view a, std::string_view b) {
  const bool plainly_before = a < b;
  while (!a.empty() && !b.empty()) {
    if (std::isdigit(a[0] & 0xff) != 0 && std::isdigit(b[0] & 0xff) != 0) {
      const std::string_view x = take_number(a);
      const std::string_view y = take_number(b);
      if (x != y) return std::pair{x.size(), x} < std::pair{y.size(), y};
      continue;
    }
    if (a[0] != b[0]) return (a[0] & 0xff) < (b[0] & 0xff);
    a.remove_prefix(1);
    b.remove_prefix(1);
  }
  return a.empty() && b.empty() ? plainly_before : a.empty();
}

}  // namespace weft
