#include "core/services/health/health_record.hpp"

#include <algorithm>

#include "core/base/stored_words.hpp"
#include "core/base/text.hpp"

namespace weft {
namespace {

using RecordWords = std::span<const std::string_view>;

/// Takes the words of a line in turn, and remembers whether all were what they should be.
class RecordLine {
 public:
  explicit RecordLine(RecordWords words) : words_(words) {}

  bool has_more() const { return !words_.empty(); }
  bool is_sound() const { return is_sound_ && words_.empty(); }

  std::string_view word() {
    is_sound_ &= has_more();
    return has_more() ? std::exchange(words_, words_.subspan(1)).front() : std::string_view();
  }
  std::uint64_t number(std::uint64_t most = ~std::uint64_t{0}) {
    const std::uint64_t value = take(parse_number(word()));
    is_sound_ &= value <= most;
    return value;
  }
  double real() { return take(parse_real(word())); }
  StoredDate date() { return take(read_date(word())); }
  std::string bytes() { return take(from_quoted_word(word())); }
  /// What is stored as safe to print must still be so.
  std::string text() {
    std::string value = bytes();
    is_sound_ &= std::ranges::all_of(value, [](char each) { return each >= ' ' && each <= '~'; });
    return value;
  }
  HealthFinding::Kind kind() {
    const std::string_view name = word();
    for (unsigned code = 0; code < HealthFinding::kind_count; ++code) {
      if (to_string(HealthFinding::Kind(code)) == name) return HealthFinding::Kind(code);
    }
    is_sound_ = false;
    return {};
  }

 private:
  template <class T>
  T take(std::optional<T> value) {
    is_sound_ &= value.has_value();
    return std::move(value).value_or(T{});
  }

  RecordWords words_;
  bool is_sound_ = true;
};

bool read_finding(RecordLine& line, HealthRecord& record) {
  HealthFinding finding{.kind = line.kind(),
                        .text = line.text(),
                        .evidence = line.text(),
                        .advice = line.text(),
                        .since = line.date(),
                        .last_seen = line.date(),
                        .host_count = line.number(),
                        .weight = line.real()};
  while (line.has_more()) {
    const std::string_view part = line.word();
    if (part == "host") {
      finding.hosts.push_back(line.text());
    } else if (part == "node" || part == "port") {
      finding.ends.push_back({line.bytes(), Guid{line.number()}});
      if (part == "port") finding.ends.back().port = line.number(254);
    } else {
      return false;
    }
  }
  if (!line.is_sound() || finding.ends.empty()) return false;
  record.findings.push_back(std::move(finding));
  return true;
}

bool read_record_line(RecordLine line, HealthRecord& record) {
  const std::string_view first = line.word();
  if (first == "finding") return read_finding(line, record);
  const StoredDate date = line.date();
  if (first == "cabling") {
    const std::string text = line.text();
    if (line.is_sound()) record.cabling_since[text] = date;
    return line.is_sound();
  }
  const NodePort port{Guid{line.number()}, static_cast<PortNumber>(line.number(254))};
  if (first != "errors" || !line.is_sound()) return false;
  record.last_errors[port] = date;
  return true;
}

}  // namespace

HealthRecord parse_health_record(const SourceText& text, Diagnostics& diagnostics) {
  HealthRecord record;
  read_stored_lines(text, "weft-health", diagnostics,
                    [&](RecordWords words) { return read_record_line(RecordLine(words), record); });
  return record;
}

std::string format_health_record(const HealthRecord& record) {
  std::string text = "weft-health 1\n";
  for (const HealthFinding& finding : record.findings) {
    text += fmt::format("finding {} {} {} {} {} {} {} {}", to_string(finding.kind),
                        as_quoted_word(finding.text), as_quoted_word(finding.evidence),
                        as_quoted_word(finding.advice), milliseconds_of(finding.since),
                        milliseconds_of(finding.last_seen), finding.host_count, finding.weight);
    for (const Finding::Site& end : finding.ends) {
      text +=
          fmt::format(" {} {} {}", end.port ? "port" : "node", as_quoted_word(end.name), end.guid);
      if (end.port) text += fmt::format(" {}", *end.port);
    }
    for (const std::string& host : finding.hosts) text += " host " + as_quoted_word(host);
    text += '\n';
  }
  for (const auto& [finding, date] : record.cabling_since)
    text += fmt::format("cabling {} {}\n", milliseconds_of(date), as_quoted_word(finding));
  for (const auto& [port, date] : record.last_errors)
    text += fmt::format("errors {} {} {}\n", milliseconds_of(date), port.first, port.second);
  return text + "end\n";
}

}  // namespace weft
