#include "core/fabric/topology/shapes.hpp"

#include <charconv>
#include <map>

#include "core/base/source_text.hpp"
#include "core/base/text.hpp"
#include "core/fabric/topology/shape_builder.hpp"

namespace weft {
namespace {

using shapes::BadShape;
using shapes::most_ports;

constexpr std::array<std::string_view, 7> kinds{"ft2",  "ft3",       "torus", "mesh",
                                                "ring", "dragonfly", "random"};
constexpr unsigned most_switches = raw(last_unicast_lid);

std::optional<std::string_view> kind_of(std::string_view spec) {
  const auto colon = spec.find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const auto found = std::ranges::find_if(kinds, [&](std::string_view kind) {
    return equal_ignoring_case(kind, trimmed(spec.substr(0, colon)));
  });
  return found == kinds.end() ? std::nullopt : std::optional(*found);
}

template <class Number>
Number number_in(std::string_view what, std::string_view text, Number least, Number most) {
  text = trimmed(text);
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || !(value >= least && value <= most)) {
    throw BadShape(
        fmt::format("{} must be a number from {} to {}, not \"{}\"", what, least, most, text));
  }
  return value;
}

/// The `key=value` items of a shape, each of which must be asked for.
class ShapeOptions {
 public:
  explicit ShapeOptions(std::span<const std::string_view> items) {
    for (const std::string_view item : items) {
      const auto equals = item.find('=');
      if (equals == std::string_view::npos) {
        throw BadShape(fmt::format("\"{}\" is not of the form key=value", item));
      }
      const std::string_view key = trimmed(item.substr(0, equals));
      if (!given_.emplace(key, item.substr(equals + 1)).second) {
        throw BadShape(fmt::format("{} is given twice", key));
      }
    }
  }

  template <class Number>
  Number take(std::string_view key, Number fallback, Number least, Number most) {
    known_.push_back(key);
    const auto found = given_.extract(key);
    return found ? number_in(key, found.mapped(), least, most) : fallback;
  }

  void refuse_the_rest() const {
    if (given_.empty()) return;
    throw BadShape(fmt::format("it has no option \"{}\", only {}", given_.begin()->first,
                               fmt::join(known_, ", ")));
  }

 private:
  std::map<std::string_view, std::string_view> given_;
  std::vector<std::string_view> known_;
};

std::vector<unsigned> grid_sizes(std::string_view text) {
  const auto words = split(text, "xX");
  const auto crosses = std::ranges::count(text, 'x') + std::ranges::count(text, 'X');
  if (words.size() > 8 || std::ssize(words) != crosses + 1) {
    throw BadShape("the size must be 1 to 8 numbers joined by x, as in 4x4x4");
  }
  std::vector<unsigned> sizes(words.size());
  std::ranges::transform(words, sizes.begin(), [](std::string_view word) {
    return number_in("a dimension", word, 1U, most_switches);
  });
  return sizes;
}

Blueprint build(std::string_view kind, std::string_view size, ShapeOptions options) {
  const unsigned radix = kind.starts_with("ft") ? number_in("the radix", size, 2U, most_ports) : 0;
  if (radix % 2 != 0) throw BadShape("the radix must be even");
  const unsigned hosts = options.take("hosts", radix == 0 ? 4 : radix / 2, 0U, most_ports);
  shapes::Builder builder(hosts, options.take<std::uint64_t>("seed", 1, 0, UINT64_MAX));
  if (kind == "ft2") {
    builder.fat_tree_2(radix);
  } else if (kind == "ft3") {
    builder.fat_tree_3(radix, options.take("pods", radix, 1U, radix));
  } else if (kind == "ring") {
    builder.grid({number_in("the number of switches", size, 1U, most_switches)}, true);
  } else if (kind == "dragonfly") {
    const unsigned group_size = number_in("the size of a group", size, 1U, most_ports);
    builder.dragonfly(group_size, options.take("global", 4U, 1U, most_ports));
  } else if (kind == "random") {
    const unsigned switches = number_in("the number of switches", size, 3U, most_switches);
    builder.random_regular(switches,
                           options.take("degree", std::min(8U, switches - 1), 2U, most_ports));
  } else {
    builder.grid(grid_sizes(size), kind == "torus");
  }
  builder.remove_links(options.take("remove", 0.0, 0.0, 1.0));
  options.refuse_the_rest();
  return std::move(builder).finish();
}

}  // namespace

bool is_shape(std::string_view text) { return kind_of(text).has_value(); }

std::optional<Blueprint> make_shape(std::string_view spec, Diagnostics& diagnostics) {
  const SourceLocation where{.file = std::string(spec)};
  const auto kind = kind_of(spec);
  const auto items = split(spec.substr(spec.find(':') + 1), ",");
  if (!kind || items.empty()) {
    diagnostics.error(where, "this is not a generated topology",
                      fmt::format("write KIND:SIZE, as in torus:4x4x4; the kinds are {}",
                                  fmt::join(kinds, ", ")));
    return std::nullopt;
  }
  try {
    return build(*kind, items[0], ShapeOptions(std::span(items).subspan(1)));
  } catch (const BadShape& bad) {
    diagnostics.error(where, fmt::format("this topology cannot be built: {}", bad.what()));
    return std::nullopt;
  }
}

}  // namespace weft
