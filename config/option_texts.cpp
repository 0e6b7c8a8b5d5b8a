#include "config/option_texts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/engine_value.hpp"
#include "config/option_table.hpp"

namespace weft {
namespace {

constexpr std::size_t page_width = 100;

/// Breaks lines between words. Each line after the first begins with `margin`.
std::string wrapped(std::string_view text, std::string_view margin) {
  std::string lines;
  std::size_t column = margin.size();
  for (const std::string_view word : split(text)) {
    if (!lines.empty()) {
      const bool fits = column + 1 + word.size() <= page_width;
      lines += fits ? " " : fmt::format("\n{}", margin);
      column = fits ? column + 1 : margin.size();
    }
    lines += word;
    column += word.size();
  }
  return lines + '\n';
}

bool is_honoured(const OptionSection& section) {
  return section.options.front().value.support != Support::not_honoured;
}

std::string flag_help(const Option& option) {
  constexpr std::size_t indent = 40;
  std::string help = option.flag.help.empty() ? option.help : std::string(option.flag.help);
  if (!option.key.empty() && !option.flag.argument.empty()) {
    const std::string initial = option.value.show();
    if (initial != unset_value && !option.value.is_secret) help += " Default: " + initial;
  }
  const std::string usage = (option.flag.letter == 0 ? "      " : "  ") + option.flag.usage();
  return fmt::format("{:{}} {}", usage, indent - 1, wrapped(help, std::string(indent, ' ')));
}

std::string key_lines(const std::string& key, const std::vector<std::string>& values) {
  std::string lines;
  for (const std::string& value : values) lines += fmt::format("{} {}\n", key, value);
  return lines;
}

std::string key_comment(const Option& option) {
  if (option.help.empty()) return {};
  std::string comment = option.help;
  if (!option.value.allowed.empty()) comment += fmt::format(" ({})", option.value.allowed);
  if (option.value.support == Support::own) comment += " Only Weft has this option.";
  return "\n# " + wrapped(comment, "# ");
}

std::string code(std::string_view text) { return text.empty() ? "" : fmt::format("`{}`", text); }

std::string page_row(const Option& option) {
  const Value& value = option.value;
  const bool has_key = !option.key.empty();
  std::string row = fmt::format("| {} | {} | {} |", code(option.key),
                                option.flag.name.empty() ? "" : code(option.flag.usage()),
                                has_key ? code(value.show()) : "");
  if (value.support == Support::not_honoured) return row + '\n';
  return fmt::format("{} {} | {}{}{} |\n", row, has_key ? value.allowed : "", option.help,
                     value.needs_restart ? " *Restart.*" : "",
                     value.support == Support::own ? " *Weft only.*" : "");
}

std::string page_sections(bool honoured) {
  std::string page;
  for (const OptionSection& section : default_options().sections()) {
    if (is_honoured(section) != honoured) continue;
    page +=
        fmt::format("\n### {}\n\n| Option | Flag | Default |{}\n|---|---|---|{}\n", section.title,
                    honoured ? " Values | Meaning |" : "", honoured ? "---|---|" : "");
    for (const Option& option : section.options) page += page_row(option);
  }
  return page;
}

}  // namespace

std::string help_text() {
  std::string text =
      "Usage: weftd [FLAG]...\n"
      "An InfiniBand subnet manager that takes OpenSM's flags and files.\n"
      "Flags override opensm.conf, whose options --create-config lists.\n";
  std::string others;
  for (const OptionSection& section : default_options().sections()) {
    std::string lines;
    for (const Option& option : section.options) {
      if (option.flag.name.empty()) continue;
      if (is_honoured(section)) {
        lines += flag_help(option);
      } else {
        others += (option.flag.letter == 0 ? "      " : "  ") + option.flag.usage() + '\n';
      }
    }
    if (!lines.empty()) text += fmt::format("\n{}:\n{}", section.title, lines);
  }
  return fmt::format("{}\nAccepted, and not honoured:\n{}\nRouting engines:\n  {}", text, others,
                     wrapped(engine_list(), "  "));
}

std::string version_text() { return "Weft " WEFT_VERSION "\n"; }

std::string config_text(Options options) {
  const OptionTable table(options);
  std::string text = "# opensm.conf, written by " + version_text();
  for (const OptionSection& section : table.sections()) {
    text += fmt::format("\n#\n# {}{}\n#\n", section.title,
                        is_honoured(section) ? "" : " (not honoured by Weft)");
    for (const Option& option : section.options) {
      if (option.key.empty()) continue;
      const auto given = options.other_keys.extract(option.key);
      text += key_comment(option);
      const std::string shown = option.value.show();
      const auto lines =
          option.value.repeats ? split(shown, "\n") : std::vector<std::string_view>{shown};
      text += key_lines(option.key, given ? given.mapped()
                                          : std::vector<std::string>(lines.begin(), lines.end()));
    }
  }
  if (!options.other_keys.empty()) text += "\n#\n# Options unknown to Weft\n#\n";
  for (const auto& [key, values] : options.other_keys) text += key_lines(key, values);
  return text;
}

std::string compatibility_page() {
  return fmt::format(
      R"(<!-- Generated from the option table. To renew it: WEFT_UPDATE_DOCS=1 build/bin/test_config -->
# Compatibility with OpenSM's options and flags

`weftd` accepts every flag and every option of OpenSM 3.3.23. [Configuration](configuration.md) says
how files are read, and where Weft differs.

## Honoured

*Restart* marks an option that a reload cannot change.
{}
## Not honoured

One warning at start lists those of these options that are neither off nor at their default. It also
lists options that are not on this page, such as a vendor's, unless they are off. If there are more
than twelve, it names the features that they belong to, and `weftd --check-config` lists them all.
{})",
      page_sections(true), page_sections(false));
}

}  // namespace weft
