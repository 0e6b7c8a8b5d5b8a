#pragma once

// Answers as text for people. Nothing here lets a control character of an answer through.

#include <ostream>

#include "control/answers/json.hpp"

namespace weft::cli {

using control::Json;

/// Whether a descriptor is a terminal that takes escape sequences.
bool is_terminal(int descriptor);

enum class Tone : std::uint8_t { plain, good, warning, bad, faint, heading };

/// The text in a colour, if standard output is a terminal and `NO_COLOR` is not set.
std::string toned(Tone tone, std::string_view text);

/// Every byte that is neither printable ASCII nor a line end becomes `\xNN`.
std::string harmless(std::string_view text);

/// Any value: a string without its quotes, `yes` or `no`, and `-` for null.
std::string shown(const Json& value);
/// A member that may be absent.
std::string shown(const Json& object, const char* member);
/// The values of a list, with commas between.
std::string shown_list(const Json& values);
/// A node as `NAME`, and a port as `NAME/PORT`: as commands take them.
std::string shown_place(const Json& place);
/// `FILE:LINE`, or `-`.
std::string shown_location(const Json& where);
/// A share of 1 in per cent, or `-`.
std::string shown_share(const Json& share);

void show_diagnostics(const Json& diagnostics, std::ostream& out);

/// A time to the second.
std::string shown_time(const Json& time);
/// An event as one line, without its end.
std::string shown_event(const Json& event);
/// What is left of the capacity between switches, as a sentence without its stop.
std::string shown_capacity(const Json& capacity);
/// Each finding about the cabling, and what to do. Those beyond `most` are only counted.
void show_findings(const Json& findings, std::ostream& out, std::string_view indent = {},
                   std::size_t most = SIZE_MAX);

/// Rows in aligned columns.
class Table {
 public:
  explicit Table(std::vector<std::string> headings, std::string indent = {})
      : rows_{{Tone::heading, std::move(headings)}}, indent_(std::move(indent)) {}

  void add(std::vector<std::string> cells, Tone tone = Tone::plain) {
    rows_.emplace_back(tone, std::move(cells));
  }
  /// Rows beyond `most` are only counted.
  void print(std::ostream& out, std::size_t most = SIZE_MAX) const;

 private:
  std::vector<std::pair<Tone, std::vector<std::string>>> rows_;
  std::string indent_;
};

/// Links as `weft links` lists them.
Table link_table(const Json& links, std::string indent = {});

}  // namespace weft::cli
