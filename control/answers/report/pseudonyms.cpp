#include "control/answers/report/pseudonyms.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "config/option_value.hpp"
#include "core/base/text.hpp"
#include "core/inspect/inventory/descriptions.hpp"

namespace weft::control {
namespace {

constexpr auto nowhere = std::string_view::npos;

/// The words of the formats that a replay reads, and the states that answers show.
constexpr std::string_view keywords =
    "across active adapter adapters all any base both ca cable default destination device disabled "
    "down end enhanced false from full group guid host init ipoib iser level lid limited link lmc "
    "localhost master match mesh mgid mtu name node partition pkey port qos rate rds root router "
    "routers rt rule scope sdp self service setup sl source srp standby switch switches target to "
    "torus true type up use weft auto_drain";

/// The words of descriptions that devices leave the factory with.
constexpr std::string_view factory_words =
    "aggregation bluefield connectx infiniscale mellanox mt node quantum switch technologies hca "
    "mlx ib hfi qib mthca";

bool is_word_byte(unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_'; }

std::string in_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = std::tolower(static_cast<unsigned char>(letter));
  return lower;
}

/// The word that a text begins with, or else its first byte.
std::string_view first_word(std::string_view text) {
  const std::size_t size = std::ranges::find_if_not(text, is_word_byte) - text.begin();
  return text.substr(0, std::max<std::size_t>(size, 1));
}

bool is_factory_text(std::string_view text) {
  static const auto known = split(factory_words);
  const std::string lower = in_lower_case(text);
  return std::ranges::all_of(split(lower), [](std::string_view word) {
    return std::ranges::any_of(known, [word](std::string_view start) {
      // Such as MT4123, ConnectX-6, SwitchIB, mlx5_0 and ibp11s0f0.
      return word.starts_with(start) &&
             word.find_first_not_of("0123456789-_bfipsx", start.size()) == nowhere;
    });
  });
}

bool is_ipv4_address(std::string_view word) {
  return word.find_first_not_of("0123456789.") == nowhere && split(word, ".").size() == 4 &&
         !word.starts_with("127.") && word != "0.0.0.0";
}

/// What stands in a line between two texts. Empty if either is absent.
std::string_view between(std::string_view line, std::string_view before, std::string_view after) {
  const auto begin = line.find(before);
  const auto end = begin == nowhere ? nowhere : line.find(after, begin + before.size());
  return end == nowhere ? "" : line.substr(begin + before.size(), end - begin - before.size());
}

std::string_view without_tcp_port(std::string_view address) {
  return address.substr(0, address.rfind(':'));
}

}  // namespace

void SiteNames::add(std::string_view kind, std::string_view name) {
  static const auto reserved = split(keywords);
  name = trimmed(name);
  if (name == unset_value) return;
  const bool is_number = name.find_first_not_of("0123456789 .,-") == nowhere || parse_number(name);
  if (name.size() < 2 || (is_number && !is_ipv4_address(name)) ||
      std::ranges::count(reserved, in_lower_case(name)) != 0)
    return;
  kinds_.emplace(name, kind);
}

void SiteNames::add_description(std::string_view kind, std::string_view description) {
  description = trimmed(description);
  if (is_factory_text(description)) return;
  if (const auto chassis = chassis_name(description); !chassis.empty())
    return add("switch", chassis);
  const std::string_view host = server_name(description);
  if (!host.empty()) {
    add(kind, host);
    add(kind, host.substr(0, host.find('.')));
  }
  if (host.empty() || !is_factory_text(description.substr(host.size()))) add(kind, description);
}

void SiteNames::add_from_log(std::string_view text) {
  for (const std::string_view line : split(text, "\n")) {
    // Descriptions stand in quotes before their GUIDs.
    for (const std::string_view ending : {"\" (0x", "\" 0x"}) {
      for (auto end = line.find(ending, 1); end != nowhere; end = line.find(ending, end + 1)) {
        const auto begin = line.rfind(" \"", end - 1);
        if (begin != nowhere && begin + 2 < end)
          add_description("node", line.substr(begin + 2, end - begin - 2));
      }
    }
    add("user", between(line, ": user ", " asks to "));
    add("member", without_tcp_port(between(line, ": member ", " (port ")));
    add("member", without_tcp_port(between(line, "no cluster link with ", ": ")));
    for (const std::string_view word : split(line, " :,;()[]")) {
      if (is_ipv4_address(word)) add("address", word);
    }
  }
}

void SiteNames::add_from_answer(const Json& answer) {
  if (!answer.is_structured()) return;
  for (const Json& part : answer) add_from_answer(part);
  const auto text_of = [&answer](const char* member) -> std::string_view {
    const auto found = answer.find(member);
    if (found == answer.end() || !found->is_string()) return {};
    return found->get_ref<const std::string&>();
  };
  if (answer.contains("guid"))
    add_description(answer.contains("switch_links") ? "switch" : "node", text_of("name"));
  add_description("node", text_of("description"));
  if (answer.contains("pkey")) add("partition", text_of("name"));
  if (answer.contains("pattern")) add("job", text_of("name"));
  add("job", text_of("job"));
  add("server", text_of("server"));
  add("member", without_tcp_port(text_of("member")));
  add("user", text_of("user"));
  add("user", text_of("owner"));
  add("user", text_of("author"));
  // Only an operator's reason has an owner. Those of the daemon are what a report is read for.
  if (answer.contains("owner")) add("reason", text_of("reason"));
}

void SiteNames::add_from_partitions(const SourceText& file) {
  std::string text;
  for (const std::string_view line : file.lines()) text.append(without_comment(line)) += ' ';
  for (const std::string_view definition : split(text, ";"))
    add("partition", definition.substr(0, definition.find_first_of("=,:")));
}

void SiteNames::add_from_policy(const SourceText& file) {
  for (const std::string_view whole : file.lines()) {
    const std::string_view line = without_comment(whole);
    const auto colon = line.find(':');
    const std::string keyword = in_lower_case(trimmed(line.substr(0, colon)));
    const std::string_view value = colon == nowhere ? line : line.substr(colon + 1);
    if (keyword == "use") add("remark", value);
    if (keyword == "name") {
      for (const std::string_view name : split(value, "\"")) add("name", name);
    }
    // A list of ports may go on in the next line.
    for (const std::string_view port : split(value, ",\"")) {
      if (const auto number = port.rfind("/P"); number != nowhere)
        add_description("node", port.substr(0, number));
    }
  }
}

void SiteNames::add_from_name_map(const SourceText& file) {
  for (const std::string_view line : file.lines()) {
    const std::string_view entry = trimmed(line);
    const std::string_view name = entry.substr(std::min(entry.find_first_of(" \t"), entry.size()));
    for (const std::string_view part : split(name, "\"")) add_description("node", part);
  }
}

void SiteNames::add_from_options(const SourceText& file) {
  for (const std::string_view line : file.lines()) {
    const auto words = split(without_comment(line), " \t,\"'");
    for (std::size_t at = 1; at < words.size(); ++at) {
      if (words[0] == "cluster_listen" || words[0] == "cluster_members")
        add("member", without_tcp_port(words[at]));
      if (words[0] == "log_prefix" || words[0] == "control_group" || words[0] == "scheduler_user")
        add("name", words[at]);
    }
  }
}

Pseudonyms::Pseudonyms(const SiteNames& names) {
  std::vector<std::pair<std::string_view, std::string_view>> sorted(names.all().begin(),
                                                                    names.all().end());
  std::ranges::sort(sorted, in_natural_order, [](const auto& each) { return each.first; });
  std::map<std::string_view, std::size_t> counts;
  for (const auto& [name, kind] : sorted) {
    if (pseudonyms_.contains(in_lower_case(name))) continue;
    const std::string pseudonym = fmt::format("{}-{}", kind, ++counts[kind]);
    add(name, pseudonym);
    add(printable(name), pseudonym);
    // Host lists and globs spell out how names begin.
    const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    if (stem.empty() || stem == name) continue;
    for (const char sign : {'[', '*'}) add(std::string(stem) + sign, std::string("names") + sign);
  }
}

void Pseudonyms::add(std::string_view spelling, const std::string& pseudonym) {
  const std::string lower = in_lower_case(spelling);
  pseudonyms_.emplace(lower, pseudonym);
  first_words_.emplace(first_word(lower));
  lengths_.insert(lower.size());
}

std::string Pseudonyms::applied_to(std::string_view text) const {
  const auto longest_name = [this](std::string_view rest) {
    if (!first_words_.contains(in_lower_case(first_word(rest)))) return pseudonyms_.end();
    for (const std::size_t length : lengths_) {
      if (length > rest.size() ||
          (length < rest.size() && is_word_byte(rest[length - 1]) && is_word_byte(rest[length])))
        continue;
      const auto found = pseudonyms_.find(in_lower_case(rest.substr(0, length)));
      if (found != pseudonyms_.end()) return found;
    }
    return pseudonyms_.end();
  };
  std::string replaced;
  replaced.reserve(text.size());
  while (!text.empty()) {
    const auto name = longest_name(text);
    const bool is_name = name != pseudonyms_.end();
    replaced += is_name ? std::string_view(name->second) : first_word(text);
    text.remove_prefix(is_name ? name->first.size() : first_word(text).size());
  }
  return replaced;
}

void Pseudonyms::apply_within(Json& answer) const {
  if (answer.is_string()) answer = applied_to(answer.get_ref<const std::string&>());
  if (!answer.is_structured()) return;
  for (Json& part : answer) apply_within(part);
}

}  // namespace weft::control
