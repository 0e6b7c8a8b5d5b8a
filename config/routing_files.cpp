#include "config/routing_files.hpp"

#include "config/loader.hpp"
#include "config/text_file.hpp"
#include "config/vocabulary.hpp"
#include "core/base/text.hpp"
#include "core/stages/partitions/partition_config.hpp"

namespace weft {
namespace {

constexpr unsigned highest_port = 254;
/// A dump takes about 75 bytes for each switch and LID.
constexpr std::size_t stored_tables_limit = std::size_t{1} << 30;

/// A line that begins with a GUID.
struct Entry {
  const SourceText& source;
  Diagnostics& diagnostics;
  Guid guid;
  /// The GUID is the first.
  std::vector<std::string_view> words;

  /// Whether the line has as many words as `form`.
  bool has_form(std::string_view form) const {
    const std::size_t wanted = split(form).size();
    if (words.size() == wanted) return true;
    diagnostics.error(
        source.locate(words[std::min(wanted, words.size() - 1)]),
        words.size() < wanted ? "the line ends too soon" : "the line goes on too long",
        fmt::format("write each line as: {}", form));
    return false;
  }

  std::optional<std::uint64_t> number(std::size_t place, std::string_view what, std::uint64_t least,
                                      std::uint64_t most) const {
    const std::string_view word = words[place];
    const auto value = parse_number(word);
    // OpenSM reads 010 as eight, while ibroute prints port ten so.
    const bool padded = word.size() > 1 && word[0] == '0' && word[1] != 'x' && word[1] != 'X';
    if (value && *value >= least && *value <= most && !(padded && *value > 7)) return value;
    diagnostics.error(
        source.locate(word), fmt::format("'{}' is not {}", printable(word), what),
        fmt::format("write a number from {} to {}, with no leading zero", least, most));
    return std::nullopt;
  }

  /// Stores a value, unless an earlier line gave the key another.
  template <class Map>
  void store(Map& map, const typename Map::key_type& key,
             const typename Map::mapped_type& value) const {
    if (map.try_emplace(key, value).first->second == value) return;
    diagnostics.error(source.locate(words[0]), "an earlier line says otherwise of the same",
                      "remove one of the two lines");
  }
};

template <class Visit>
void for_each_entry(const SourceText& source, Diagnostics& diagnostics, Visit visit) {
  for (const std::string_view line : source.lines()) {
    std::vector<std::string_view> words = split(without_comment(line), " \t,;");
    if (words.empty()) continue;
    if (const auto guid = read_guid(source, words[0], diagnostics)) {
      visit(Entry{source, diagnostics, *guid, std::move(words)});
    }
  }
}

std::optional<std::uint64_t> parse_guid(std::string_view word) {
  constexpr std::size_t digits = 16;
  if (word.starts_with("0x") || word.starts_with("0X")) return parse_number(word);
  const std::vector<std::string_view> groups = split(word, ":");
  if (groups.size() == 4 && std::ranges::count(groups, 4, &std::string_view::size) == 4) {
    return parse_number(fmt::format("0x{}", fmt::join(groups, "")));
  }
  const bool may_be_decimal = !word.starts_with('0') && parse_number(word);
  if (word.size() == digits) {
    return may_be_decimal ? std::nullopt : parse_number(fmt::format("0x{}", word));
  }
  return may_be_decimal ? parse_number(word) : std::nullopt;
}

/// Tables with a line missing are not what anyone wanted installed.
std::optional<StoredTables> parse_whole_tables(const SourceText& source, Diagnostics& diagnostics) {
  StoredTables tables = parse_stored_tables(source, diagnostics);
  if (!diagnostics.has_errors()) return tables;
  diagnostics.warning({.file = source.name()}, "the engine 'file' takes no table from this file");
  return std::nullopt;
}

}  // namespace

std::optional<Guid> read_guid(const SourceText& source, std::string_view word,
                              Diagnostics& diagnostics) {
  if (const auto value = parse_guid(word)) return Guid{*value};
  diagnostics.error(source.locate(word), fmt::format("{} is not a GUID", quoted_word(word)),
                    "write 0x and up to 16 hexadecimal digits; the name of a vendor's port group "
                    "is not honoured");
  return std::nullopt;
}

std::vector<Guid> parse_guid_list(const SourceText& source, Diagnostics& diagnostics) {
  std::vector<Guid> guids;
  for_each_entry(source, diagnostics, [&](const Entry& entry) {
    guids.push_back(entry.guid);
    if (entry.words.size() > 1 && parse_guid(entry.words[1]) > 0xffff'ffffU) {
      diagnostics.error(source.locate(entry.words[1]), "a second GUID on one line",
                        "give each GUID a line of its own");
    }
  });
  return guids;
}

decltype(RoutingFiles::ids) parse_ids(const SourceText& source, Diagnostics& diagnostics) {
  decltype(RoutingFiles::ids) ids;
  for_each_entry(source, diagnostics, [&](const Entry& entry) {
    if (!entry.has_form("GUID ID")) return;
    if (const auto id = entry.number(1, "an ID", 0, ~std::uint64_t{0})) {
      entry.store(ids, entry.guid, *id);
    }
  });
  return ids;
}

decltype(RoutingFiles::port_orders) parse_port_orders(const SourceText& source,
                                                      Diagnostics& diagnostics) {
  decltype(RoutingFiles::port_orders) orders;
  for_each_entry(source, diagnostics, [&](const Entry& entry) {
    if (entry.words.size() == 1 && !entry.has_form("GUID PORT...")) return;
    std::vector<PortNumber> ports;
    for (std::size_t place = 1; place < entry.words.size(); ++place) {
      const auto port = entry.number(place, "a port", 1, highest_port);
      if (!port) return;
      if (std::ranges::count(ports, *port) > 0) {
        return diagnostics.error(source.locate(entry.words[place]),
                                 fmt::format("port {} is listed twice", *port), "remove one");
      }
      ports.push_back(*port);
    }
    entry.store(orders, entry.guid, ports);
  });
  return orders;
}

decltype(RoutingFiles::hop_weights) parse_hop_weights(const SourceText& source,
                                                      Diagnostics& diagnostics) {
  decltype(RoutingFiles::hop_weights) weights;
  for_each_entry(source, diagnostics, [&](const Entry& entry) {
    if (!entry.has_form("GUID PORT WEIGHT")) return;
    const auto port = entry.number(1, "a port", 1, highest_port);
    const auto weight = entry.number(2, "a weight", 1, 255);
    if (port && weight) entry.store(weights, {entry.guid, *port}, *weight);
  });
  return weights;
}

decltype(RoutingFiles::uncounted_ports) parse_port_list(const SourceText& source,
                                                        Diagnostics& diagnostics) {
  decltype(RoutingFiles::uncounted_ports) ports;
  for_each_entry(source, diagnostics, [&](const Entry& entry) {
    if (!entry.has_form("GUID PORT")) return;
    if (const auto port = entry.number(1, "a port", 0, highest_port)) {
      ports.emplace(entry.guid, *port);
    }
  });
  return ports;
}

void read_routing_files(Configuration& configuration, Tolerance& tolerance) {
  Options& options = configuration.options;
  auto files = std::make_shared<RoutingFiles>();
  files->assign_sls =
      configuration.policy ||
      std::ranges::any_of(configuration.partitions->partitions,
                          [](const auto& partition) { return partition.sl != Sl{}; });
  if (files->assign_sls) options.routing.files = files;
  const auto read = [&](const std::string& path, auto& member, auto parse,
                        std::size_t limit = default_file_limit) {
    const auto take = [&](const SourceText& source, Diagnostics& found) {
      member = parse(source, found);
    };
    if (read_advisory_file(path, configuration, tolerance, take, limit))
      options.routing.files = files;
  };
  const FileOptions& paths = options.files;
  read(paths.root_guid_file, files->roots, parse_guid_list);
  read(paths.cn_guid_file, files->compute_nodes, parse_guid_list);
  read(paths.io_guid_file, files->io_nodes, parse_guid_list);
  read(paths.guid_routing_order_file, files->routing_order, parse_guid_list);
  read(paths.ids_guid_file, files->ids, parse_ids);
  read(paths.port_search_ordering_file, files->port_orders, parse_port_orders);
  read(paths.hop_weights_file, files->hop_weights, parse_hop_weights);
  read(paths.port_prof_ignore_file, files->uncounted_ports, parse_port_list);
  if (std::ranges::count(options.routing.engines, "file", &Engine::name) > 0) {
    read(paths.lfts_file, files->tables, parse_whole_tables, stored_tables_limit);
  } else if (!paths.lfts_file.empty()) {
    tolerance.diagnostics().warning({.file = paths.lfts_file},
                                    "only the engine 'file' reads lfts_file",
                                    "add 'file' to routing_engine, or remove lfts_file");
  }
}

}  // namespace weft
