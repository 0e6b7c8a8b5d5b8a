#include "control/answers/report/secrets.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "config/option_table.hpp"
#include "core/base/text.hpp"

namespace weft::control {
namespace {

constexpr std::string_view removed_word = "REMOVED";
constexpr std::string_view setting_separators = " \t\v\f=:";
/// A text that is shorter would be found in ordinary words.
constexpr std::size_t shortest_secret_text = 8;

bool is_letter_or_digit(unsigned char byte) { return std::isalnum(byte) != 0; }

bool is_used(const Option* option) {
  return option != nullptr && option->value.support <= Support::own;
}

/// By the table of options, or for other keys by their name.
bool holds_secret(std::string_view key) {
  const Option* option = default_options().find_key(key);
  if (is_used(option)) return option->value.is_secret;
  const auto same_letter = [](unsigned char a, char b) { return std::tolower(a) == b; };
  constexpr std::array<std::string_view, 5> signs{"key", "passw", "secret", "seed", "token"};
  return std::ranges::any_of(signs, [&](std::string_view sign) {
    return !std::ranges::search(key, sign, same_letter).empty();
  });
}

bool is_plain_name(std::string_view word) {
  const auto fits = [](unsigned char byte) { return std::islower(byte) != 0 || byte == '_'; };
  const auto fits_later = [&](unsigned char byte) { return fits(byte) || std::isdigit(byte) != 0; };
  return word.find('_') != std::string_view::npos && fits(word.front()) &&
         std::ranges::all_of(word, fits_later);
}

/// Whether a value says no more than which way a feature is set.
bool is_switch_position(std::string_view value) {
  constexpr std::uint64_t largest = 255;
  return value == unset_value || parse_boolean(value) ||
         parse_number(value).value_or(largest + 1) <= largest;
}

std::string line_without_secrets(std::string_view line) {
  const std::string_view key = line.substr(0, line.find_first_of(setting_separators));
  const std::string_view value = trimmed(line.substr(key.size()));
  const Option* option = default_options().find_key(key);
  if (option == nullptr && !is_plain_name(key)) return "# a line was removed";
  if (holds_secret(key)) {
    const auto number = parse_number(value);
    if (number == 0U || value == unset_value) return std::string(line);
    if (number && is_used(option)) return fmt::format("{} 1 # the real value was removed", key);
  } else if (is_used(option) || is_switch_position(value)) {
    return std::string(line);
  }
  return fmt::format("# {}: the value was removed", key);
}

std::optional<std::uint64_t> whole_number_in(std::string_view word, int base) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number, base);
  const bool is_whole = end == word.data() + word.size();
  return error == std::errc{} && is_whole ? std::optional(number) : std::nullopt;
}

}  // namespace

std::string options_without_secrets(const SourceText& file) {
  std::string text;
  for (const std::string_view line : file.lines()) {
    if (const auto content = without_comment(line); !content.empty())
      text += line_without_secrets(content);
    text += '\n';
  }
  return text;
}

std::string without_comments(const SourceText& file) {
  std::string text;
  for (const std::string_view line : file.lines()) {
    bool is_quoted = false;
    const auto* const comment = std::ranges::find_if(line, [&is_quoted](char byte) {
      if (byte == '"') is_quoted = !is_quoted;
      return byte == '#' && !is_quoted;
    });
    text.append(line.begin(), comment) += '\n';
  }
  return text;
}

void Secrets::learn_options(const SourceText& file) {
  for (const std::string_view line : file.lines()) {
    const auto words = split(line, " \t\v\f=:#\"'");
    if (words.size() < 2 || !holds_secret(words[0])) continue;
    learn_number(words[1]);
    const auto setting = split(without_comment(line), " \t\v\f=\"'");
    if (setting.size() == 2 && setting[1].size() >= shortest_secret_text &&
        !parse_number(setting[1]) && !setting[1].starts_with('/'))
      texts_.emplace(setting[1]);
  }
}

void Secrets::learn_m_keys(const SourceText& file) {
  for (const std::string_view line : file.lines()) {
    if (const auto words = split(without_comment(line)); words.size() >= 2) learn_number(words[1]);
  }
}

void Secrets::learn_old_m_keys(const SourceText& file) {
  for (const std::string_view line : file.lines()) {
    if (const auto words = split(line); !words.empty()) learn_number(words[0]);
  }
}

void Secrets::learn_number(std::string_view word) {
  if (const auto number = parse_number(word); number > UINT16_MAX) numbers_.insert(*number);
}

bool Secrets::is_secret(std::string_view word) const {
  const bool has_prefix = word.starts_with("0x") || word.starts_with("0X");
  const auto is_known = [this](auto number) { return number && numbers_.contains(*number); };
  return is_known(whole_number_in(word.substr(has_prefix ? 2 : 0), 16)) ||
         is_known(whole_number_in(word, 10));
}

std::string Secrets::removed_from(std::string_view text) const {
  std::string kept;
  kept.reserve(text.size());
  while (!text.empty()) {
    const std::string_view word(text.begin(), std::ranges::find_if_not(text, is_letter_or_digit));
    const std::string_view piece = word.empty() ? text.substr(0, 1) : word;
    kept += !word.empty() && is_secret(word) ? removed_word : piece;
    text.remove_prefix(piece.size());
  }
  for (const std::string& secret : texts_) {
    for (auto at = kept.find(secret); at != std::string::npos;
         at = kept.find(secret, at + removed_word.size()))
      kept.replace(at, secret.size(), removed_word);
  }
  return kept;
}

}  // namespace weft::control
