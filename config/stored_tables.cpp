#include <charconv>

#include "config/routing_files.hpp"
#include "core/base/text.hpp"
#include "core/fabric/mad/tables.hpp"

namespace weft {
namespace {

/// Takes the next word off the front of `text`.
std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  const std::string_view word = text.substr(0, text.find_first_of(" \t:#"));
  text.remove_prefix(word.size());
  return word;
}

/// The word that follows `keyword`, before any description. Empty if there is none.
std::string_view word_after(std::string_view text, std::string_view keyword) {
  text = text.substr(0, text.find('\''));
  while (!text.empty()) {
    const std::string_view word = take_word(text);
    if (equal_ignoring_case(word, keyword)) return take_word(text);
    if (word.empty() && !text.empty()) text.remove_prefix(1);
  }
  return {};
}

class TableReader {
 public:
  TableReader(const SourceText& source, Diagnostics& diagnostics)
      : source_(source), diagnostics_(diagnostics) {}

  StoredTables read() && {
    for (const std::string_view line : source_.lines()) {
      if (diagnostics_.saturated()) break;
      read_line(line);
    }
    if (tables_.ports.empty() && !diagnostics_.has_errors()) {
      diagnostics_.error({.file = source_.name()}, "the file has no forwarding table", advice);
    }
    return std::move(tables_);
  }

 private:
  static constexpr const char* advice = "give the output of dump_fts, or an opensm-lfts.dump";

  void read_line(std::string_view line) {
    std::string_view rest = line;
    const std::string_view first = take_word(rest);
    const auto is = [&](std::string_view word) { return equal_ignoring_case(first, word); };
    if (first.starts_with("0x") || first.starts_with("0X")) {
      read_entry(first, rest);
    } else if (is("Unicast")) {
      begin_switch(line);
    } else if (is("Multicast")) {
      table_ = &ignored_;
    } else if (table_ != &ignored_ && !without_comment(line).empty() && !is("Lid") && !is("Port") &&
               !is("ibwarn") && line.find("lids dumped") == std::string_view::npos) {
      diagnostics_.error(source_.locate(trimmed(line)), "this is no line of a forwarding table",
                         advice);
    }
  }

  void begin_switch(std::string_view line) {
    table_ = &ignored_;
    const std::string_view word = word_after(line, "guid");
    if (word.empty()) {
      return diagnostics_.error(source_.locate(line), "the heading has no switch GUID", advice);
    }
    const auto guid = read_guid(source_, word, diagnostics_);
    if (!guid) return;
    const auto [place, added] = tables_.ports.try_emplace(*guid);
    if (!added) {
      return diagnostics_.error(source_.locate(word), "a second table for this switch",
                                "remove one");
    }
    table_ = &place->second;
  }

  void read_entry(std::string_view lid_word, std::string_view rest) {
    if (table_ == &ignored_) return;
    if (table_ == nullptr) {
      table_ = &ignored_;
      return diagnostics_.error(source_.locate(lid_word), "an entry before any switch's heading",
                                advice);
    }
    const auto lid = parse_number(lid_word);
    if (!lid || *lid > raw(last_unicast_lid)) {
      return diagnostics_.error(source_.locate(lid_word), "this is not a unicast LID",
                                "write a number from 0x0001 to 0xbfff");
    }
    // Ports are padded with zeros, and decimal all the same.
    const std::string_view port_word = take_word(rest);
    PortNumber port = 0;
    const auto [end, fault] = std::from_chars(port_word.begin(), port_word.end(), port);
    if (fault != std::errc{} || end != port_word.end()) {
      return diagnostics_.error(source_.locate(port_word), "a port must follow the LID",
                                "write a decimal number from 0 to 254, or 255 for no route");
    }
    if (table_->size() <= *lid) table_->resize(*lid + 1, no_route);
    if (const PortNumber earlier = std::exchange((*table_)[*lid], port);
        earlier != no_route && earlier != port) {
      diagnostics_.error(source_.locate(lid_word), "this switch has another port for the LID above",
                         "remove one of the two lines");
    }
    note_owner(*lid, word_after(rest, "portguid"));
  }

  void note_owner(std::size_t lid, std::string_view word) {
    if (word.empty()) return;
    const Guid guid = read_guid(source_, word, diagnostics_).value_or(Guid{});
    if (guid == Guid{}) return;
    if (tables_.owners.size() <= lid) tables_.owners.resize(lid + 1);
    if (const Guid earlier = std::exchange(tables_.owners[lid], guid);
        earlier != Guid{} && earlier != guid) {
      diagnostics_.error(source_.locate(word),
                         fmt::format("an earlier line gives this LID to the port {}", earlier),
                         "dump all tables at one time");
    }
  }

  const SourceText& source_;
  Diagnostics& diagnostics_;
  StoredTables tables_;
  /// The table being read. It points at `ignored_` within a part that is passed over.
  std::vector<PortNumber>* table_ = nullptr;
  std::vector<PortNumber> ignored_;
};

}  // namespace

StoredTables parse_stored_tables(const SourceText& source, Diagnostics& diagnostics) {
  return TableReader(source, diagnostics).read();
}

}  // namespace weft
