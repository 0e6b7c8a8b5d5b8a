#include "apps/weft/terminal.hpp"

#include <unistd.h>

namespace weft::cli {

bool is_terminal(int descriptor) {
  const char* kind = std::getenv("TERM");
  return isatty(descriptor) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::string toned(Tone tone, std::string_view text) {
  static const char* const refusal = std::getenv("NO_COLOR");
  static const bool colours = is_terminal(STDOUT_FILENO) && (refusal == nullptr || *refusal == 0);
  if (!colours || tone == Tone::plain) return std::string(text);
  constexpr std::array codes{0, 32, 33, 31, 2, 1};
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(raw(tone)), text);
}

std::string harmless(std::string_view text) {
  std::string result;
  for (const unsigned char byte : text) {
    if (byte == '\n' || (byte >= ' ' && byte <= '~')) {
      result += static_cast<char>(byte);
    } else {
      result += fmt::format("\\x{:02x}", byte);
    }
  }
  return result;
}

std::string shown(const Json& value) {
  if (value.is_null()) return "-";
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.is_number_float()) return fmt::format("{:.4g}", value.get<double>());
  return value.is_string() ? harmless(value.get_ref<const std::string&>())
                           : control::to_line(value);
}

std::string shown(const Json& object, const char* member) {
  return object.contains(member) ? shown(object.at(member)) : "-";
}

std::string shown_list(const Json& values) {
  std::string text;
  for (const Json& value : values) text += (text.empty() ? "" : ",") + shown(value);
  return text;
}

std::string shown_place(const Json& place) {
  if (place.is_null()) return "-";
  const std::string name = shown(place, place.contains("short_name") ? "short_name" : "name");
  return (name.empty() ? shown(place, "guid") : name) +
         (place.contains("port") ? "/" + shown(place, "port") : "");
}

std::string shown_location(const Json& where) {
  return where.is_null() ? "-" : shown(where, "file") + ":" + shown(where, "line");
}

std::string shown_share(const Json& share) {
  return share.is_null() ? "-" : fmt::format("{:.1f}%", 100 * share.get<double>());
}

void show_diagnostics(const Json& diagnostics, std::ostream& out) {
  for (const Json& each : diagnostics) {
    out << toned(each.at("severity") == "error" ? Tone::bad : Tone::warning, shown(each, "text"))
        << '\n';
  }
}

std::string shown_time(const Json& time) { return shown(time).substr(0, 19) + "Z"; }

std::string shown_event(const Json& event) {
  const std::string severity = shown(event, "severity");
  Tone tone = severity == "info" ? Tone::plain : Tone::faint;
  if (severity == "warning") tone = Tone::warning;
  if (severity == "error") tone = Tone::bad;
  return toned(Tone::faint, shown(event, "time").substr(0, 23) + "Z") +
         toned(tone, fmt::format(" {:>3} {:<9} {:<7} {}", shown(event, "generation"),
                                 shown(event, "topic"), severity, shown(event, "text")));
}

std::string shown_capacity(const Json& capacity) {
  std::string text = fmt::format("{} of the bandwidth between switches is left",
                                 shown_share(capacity.at("share")));
  if (const Json& least = capacity.at("least"); !least.is_null()) {
    text += fmt::format("; {} has least, {:g} of {:g} Gb/s", shown_place(least.at("node")),
                        least.at("gbps").get<double>(), least.at("cabled_gbps").get<double>());
  }
  return text;
}

void show_findings(const Json& findings, std::ostream& out, std::string_view indent,
                   std::size_t most) {
  for (std::size_t at = 0; at < std::min(findings.size(), most); ++at) {
    out << fmt::format("{0}{1}: {2}\n{0}  To do: {3}\n", indent,
                       toned(Tone::warning, shown(findings[at], "kind")),
                       shown(findings[at], "text"), shown(findings[at], "advice"));
  }
  if (findings.size() > most)
    out << fmt::format("{}and {} more, which `weft cabling` lists\n", indent,
                       findings.size() - most);
}

void Table::print(std::ostream& out, std::size_t most) const {
  const std::size_t count = std::min(rows_.size() - 1, most);
  const std::span rows(rows_.data(), count + 1);
  std::vector<std::size_t> widths(rows_.front().second.size());
  for (const auto& [tone, cells] : rows) {
    for (std::size_t at = 0; at < cells.size(); ++at)
      widths[at] = std::max(widths[at], cells[at].size());
  }
  for (const auto& [tone, cells] : rows) {
    std::string line;
    for (std::size_t at = 0; at < cells.size(); ++at)
      line += fmt::format("{:<{}}", cells[at], widths[at] + 2);
    line.erase(line.find_last_not_of(' ') + 1);
    out << indent_ << toned(tone, line) << '\n';
  }
  if (rows.size() < rows_.size())
    out << fmt::format("{}and {} more, which --json lists\n", indent_, rows_.size() - rows.size());
}

Table link_table(const Json& links, std::string indent) {
  Table table({"PORT", "PEER", "STATE", "GB/S", "LANES", "MTU", "VLS", "NOTE"}, std::move(indent));
  for (const Json& link : links) {
    const std::string state = shown(link, "state");
    std::vector<std::string> notes;
    for (const char* flaw : {"slow", "narrow"}) {
      if (link.value(flaw, false)) notes.emplace_back(flaw);
    }
    if (link.contains("faults")) notes.push_back(shown(link, "faults") + " faults");
    if (link.contains("cause")) notes.push_back("with " + shown_place(link.at("cause")));
    for (const char* time : {"since", "until"}) {
      if (link.contains(time))
        notes.push_back(fmt::format("{} {}", time, shown_time(link.at(time))));
    }
    const std::string note = fmt::format("{}", fmt::join(notes, ", "));
    const Tone usual = state == "active" && note.empty() ? Tone::plain : Tone::warning;
    table.add(
        {shown_place(link.at("port")), shown_place(link.at("peer")), state, shown(link, "gbps"),
         shown(link, "lanes"), shown(link, "mtu"), shown(link, "vls"), note},
        state == "down" ? Tone::bad : usual);
  }
  return table;
}

}  // namespace weft::cli
