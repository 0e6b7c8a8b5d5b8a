#include "apps/weft/page.hpp"

#include <fstream>

#include "apps/weft/page_parts.hpp"

namespace weft::cli {
namespace {

/// The answer is data that the script shows as text. With no `<` in it, it cannot end its element.
std::string page_text(std::string_view command, const control::Json& answer) {
  std::string data;
  for (const char each : control::to_line(answer))
    data += each == '<' ? std::string_view("\\u003c") : std::string_view(&each, 1);
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>weft {0}</title>
<style>
{1}</style>
</head>
<body data-command="{0}">
<noscript>This page draws itself with JavaScript.</noscript>
<script id="answer" type="application/json">{2}</script>
<script>
{3}</script>
</body>
</html>
)",
                     command, page_style(), data, page_script());
}

}  // namespace

bool write_page(const Invocation& invocation, std::string_view command, control::Json& answer) {
  if (!invocation.has("html")) return true;
  const std::string& path = invocation.value("html");
  const std::string text = page_text(command, answer);
  answer.erase("map");
  if (path == "-") {
    if (invocation.wants_json())
      throw control::Refused("bad_request", "--html - and --json both want standard output");
    invocation.out << text;
    return false;
  }
  if (std::ofstream file(path); !(file << text).flush()) {
    throw control::Refused("bad_output", fmt::format("cannot write {}: {}", path,
                                                     std::generic_category().message(errno)));
  }
  return true;
}

}  // namespace weft::cli
