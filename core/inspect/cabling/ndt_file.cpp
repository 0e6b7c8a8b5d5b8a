#include "core/inspect/cabling/ndt_file.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <map>

#include "core/base/text.hpp"
#include "core/fabric/topology/aggregation_node.hpp"
#include "core/fabric/topology/topology_draft.hpp"

namespace weft {
namespace {

constexpr std::array<std::string_view, 4> ndt_columns{"StartDevice", "StartPort", "EndDevice",
                                                      "EndPort"};
constexpr std::size_t most_title_rows = 20;
constexpr std::size_t most_ndt_cables = 500'000;

using Cells = std::vector<std::string_view>;

/// The cells of a row, trimmed and without their quotes.
Cells cells_of(std::string_view line, char separator) {
  Cells cells;
  bool quoted = false;
  std::size_t begin = 0;
  for (std::size_t at = 0; at <= line.size(); ++at) {
    if (at < line.size() && line[at] == '"') quoted = !quoted;
    if (at < line.size() && (quoted || line[at] != separator)) continue;
    std::string_view cell = trimmed(line.substr(begin, at - begin));
    if (cell.size() >= 2 && cell.front() == '"' && cell.back() == '"')
      cell = trimmed(cell.substr(1, cell.size() - 2));
    cells.push_back(cell);
    begin = at + 1;
  }
  return cells;
}

/// The first header may be `#StartDevice` or `#Fields:StartDevice`.
std::size_t column_of(const Cells& header, std::string_view name) {
  const auto is_it = [&](std::string_view cell) {
    std::string word(cell.substr(cell.find_last_of("#:") + 1));
    std::erase_if(word, [](char each) { return each == ' ' || each == '_'; });
    return equal_ignoring_case(word, name);
  };
  return std::ranges::find_if(header, is_it) - header.begin();
}

struct NdtHeader {
  std::size_t line = 0;
  char separator = ',';
  Cells cells;
};

std::optional<NdtHeader> find_header(std::span<const std::string_view> lines) {
  for (std::size_t line = 0; line < std::min(lines.size(), most_title_rows); ++line) {
    for (const char separator : {',', ';', '\t'}) {
      Cells cells = cells_of(lines[line], separator);
      const auto is_there = [&](std::string_view name) {
        return column_of(cells, name) < cells.size();
      };
      if (std::ranges::count_if(ndt_columns, is_there) >= 2)
        return NdtHeader{line, separator, std::move(cells)};
    }
  }
  return std::nullopt;
}

class NdtReader {
 public:
  /// A cable may be listed from both ends.
  void add_row(const std::array<std::string_view, 4>& row) {
    if (row[0] == aggregation_node_description || row[2] == aggregation_node_description) return;
    const auto near = read_end(row[0], row[1]);
    const auto far = read_end(row[2], row[3]);
    if (!near || !far) {
      if (near || far) cabling_.unjudged.push_back(near ? *near : *far);
      if (blades_++ == 0) first_blade_ = near ? row[3] : row[1];
      return;
    }
    if (*near == *far) throw topology_file::BadLine{row[3], "a port cannot be cabled to itself"};
    const bool is_new = plug(*near, *far, row[1]);
    plug(*far, *near, row[3]);
    if (is_new) cabling_.cables.push_back({{*near, *far}});
    if (cabling_.cables.size() > most_ndt_cables)
      throw topology_file::BadLine{row[0], fmt::format("more than {} cables", most_ndt_cables)};
  }

  std::optional<Cabling> finish(const SourceText& source, Diagnostics& diagnostics) && {
    if (blades_ > 0) {
      diagnostics.warning(source.locate(first_blade_),
                          fmt::format("{} at a blade of a chassis, and will not be checked",
                                      counted(blades_, "cable ends", "cables end")),
                          "use a capture of ibnetdiscover for such a fabric");
    }
    if (!cabling_.cables.empty()) return std::move(cabling_);
    diagnostics.error({.file = source.name()}, "it lists no cable that can be checked");
    return std::nullopt;
  }

 private:
  std::optional<Cabling::End> read_end(std::string_view device, std::string_view port) {
    if (device.empty()) throw topology_file::BadLine{device, "the device has no name"};
    if (port.empty()) throw topology_file::BadLine{port, "the port is missing"};
    topology_file::Scanner scanner(port);
    if (scanner.accept("Blade ")) return std::nullopt;
    if (!scanner.accept("Port ") && std::isalpha(port[0] & 0xff) != 0) {
      // A host's interface, with or without the host's name before it.
      const bool has_host = port.find(' ') != std::string_view::npos;
      return Cabling::End{
          device_named(has_host ? std::string(port) : fmt::format("{} {}", device, port))};
    }
    const Cabling::End end{device_named(std::string(device)), scanner.port_number()};
    if (!scanner.rest().empty()) {
      throw topology_file::BadLine{
          port, "this is not the number of one port",
          "write it as 'Port 21', with the number that ibnetdiscover shows"};
    }
    // No adapter has more than two ports.
    cabling_.devices[end.device].is_switch |= end.port > 2;
    return end;
  }

  std::uint32_t device_named(std::string name) {
    const auto [found, is_new] = devices_.emplace(boost::to_lower_copy(name), devices_.size());
    if (is_new) cabling_.devices.push_back({.name = std::move(name)});
    return found->second;
  }

  bool plug(Cabling::End end, Cabling::End other, std::string_view at) {
    const auto [known, is_new] = peers_.emplace(end, other);
    if (known->second == other) return is_new;
    throw topology_file::BadLine{
        at, fmt::format("an earlier row cables this port to \"{}\"",
                        printable(cabling_.devices[known->second.device].name))};
  }

  Cabling cabling_;
  std::unordered_map<std::string, std::uint32_t> devices_;
  std::map<Cabling::End, Cabling::End> peers_;
  std::size_t blades_ = 0;
  std::string_view first_blade_;
};

}  // namespace

bool is_ndt(const SourceText& source) { return find_header(source.lines()).has_value(); }

std::optional<Cabling> parse_ndt(const SourceText& source, Diagnostics& diagnostics) {
  const auto lines = source.lines();
  const NdtHeader header = find_header(lines).value();
  std::array<std::size_t, 4> columns{};
  for (std::size_t at = 0; at < columns.size(); ++at) {
    columns[at] = column_of(header.cells, ndt_columns[at]);
    if (columns[at] < header.cells.size()) continue;
    diagnostics.error(source.locate(lines[header.line]),
                      fmt::format("there is no column {}", ndt_columns[at]));
    return std::nullopt;
  }
  NdtReader reader;
  std::size_t errors = 0;
  for (const std::string_view line : std::span(lines).subspan(header.line + 1)) {
    Cells cells = cells_of(line, header.separator);
    const bool is_comment = cells[0].starts_with('#') && (columns[0] == 0 || cells.size() == 1);
    cells.resize(std::max(cells.size(), header.cells.size()), line.substr(line.size()));
    const std::array row{cells[columns[0]], cells[columns[1]], cells[columns[2]],
                         cells[columns[3]]};
    if (is_comment || cells == header.cells || std::ranges::count(row, "") == 4) continue;
    try {
      reader.add_row(row);
    } catch (const topology_file::BadLine& bad) {
      diagnostics.error(source.locate(bad.at), bad.cause, bad.hint);
      if (++errors == Diagnostics::limit) break;
    }
  }
  if (errors > 0) return std::nullopt;
  return std::move(reader).finish(source, diagnostics);
}

}  // namespace weft
