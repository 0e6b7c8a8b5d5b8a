#include "control/page/page.hpp"

#include <arpa/inet.h>

#include <fstream>
#include <sstream>

#include "control/page/parts.hpp"
#include "control/recorder/history_commands.hpp"
#include "core/base/text.hpp"

namespace weft::control {
namespace {

constexpr std::string_view live_page_html = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Weft</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="page.css">
</head>
<body>
<noscript>This page draws itself with JavaScript.</noscript>
<script src="dygraph.js"></script>
<script src="page.js"></script>
</body>
</html>
)";

/// The browser loads nothing from elsewhere, and runs no script that a description could hold.
constexpr const char* content_policy =
    "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// A request of the control protocol that the page may make, or one of its own to the history.
struct PageQuestion {
  std::string_view name;
  std::vector<std::string_view> fields;
  history::Answerer own = nullptr;
};

const PageQuestion& page_question(std::string_view name) {
  static const std::vector<PageQuestion> questions{
      {"status", {"map"}},
      {"health", {}},
      {"history", {"node", "since", "until", "severity", "limit"}},
      {"diff", {"node", "since", "until", "limit"}},
      {"counters", {"port", "since", "until", "step"}},
      {"top", {"since", "until", "by", "limit"}},
      {"timeline", {"since", "until"}, history::answer_timeline},
      {"measures", {"since", "until"}, history::answer_measures}};
  const auto found = std::ranges::find(questions, name, &PageQuestion::name);
  if (found == questions.end()) throw http::Failure(404, "there is no such page");
  return *found;
}

/// Another site's script could otherwise read the page, by pointing a name of its own at this host.
bool names_loopback(std::string_view host) {
  if (host.starts_with("[::1]")) return true;
  const std::string name(host.substr(0, host.find(':')));
  in_addr address{};
  return equal_ignoring_case(name, "localhost") ||
         (inet_pton(AF_INET, name.c_str(), &address) == 1 && name.starts_with("127."));
}

/// The lines of the partition file and the QoS policy are not for all who can reach the page.
std::string without_lines_of_files(const std::string& diff) {
  Json answer = Json::parse(diff);
  if (!answer.contains("changes")) return diff;
  for (Json& change : answer["changes"]) {
    change.erase("removed_lines");
    change.erase("added_lines");
  }
  return to_line(answer);
}

class LivePage {
 public:
  LivePage(Dispatcher dispatcher, bool is_on_loopback)
      : dispatcher_(std::move(dispatcher)), is_on_loopback_(is_on_loopback) {
    // Without the library the script is empty, and the page says what to install.
    std::ostringstream text;
    text << std::ifstream(dygraphs_path()).rdbuf();
    dygraphs_ = text.str();
  }

  http::Response operator()(const http::Request& request) const {
    if (is_on_loopback_ && !names_loopback(request.header("host")))
      throw http::Failure(403, "on loopback the page answers only to localhost and its address");
    if (request.method != "GET" && request.method != "HEAD")
      return {
          .status = 405, .body = "the page is read-only\n", .headers = {{"Allow", "GET, HEAD"}}};
    http::Response response = find(request);
    response.headers = {{"Content-Security-Policy", content_policy}, {"Cache-Control", "no-store"}};
    return response;
  }

 private:
  http::Response find(const http::Request& request) const {
    const std::string_view path = request.path;
    if (path == "/") return {200, std::string(live_page_html), "text/html; charset=utf-8"};
    if (path == "/page.css") return {200, std::string(live_page_style()), "text/css"};
    if (path == "/page.js") return {200, std::string(live_page_script()), "text/javascript"};
    if (path == "/dygraph.js") return {200, dygraphs_, "text/javascript; charset=utf-8"};
    constexpr std::string_view prefix = "/data/";
    const auto name = path.starts_with(prefix) ? path.substr(prefix.size()) : "";
    return {200, answer(page_question(name), request), "application/json"};
  }

  /// A refusal is an answer too, as on the control socket.
  std::string answer(const PageQuestion& question, const http::Request& request) const {
    Json fields = Json::object();
    for (const auto& [name, value] : request.query) {
      if (std::ranges::count(question.fields, name) == 0)
        throw http::Failure(400, unknown_word({}, "field", name, question.fields).what());
      fields[name] = value == "true" && name == "map" ? Json(true) : Json(value);
    }
    fields.update({{"version", protocol_version}, {"command", question.name}});
    const std::string line = to_line(fields);
    if (question.own == nullptr) {
      const std::string reply = dispatcher_.accept(line, {}).run().line;
      return question.name == "diff" ? without_lines_of_files(reply) : reply;
    }
    try {
      return ask_history({dispatcher_, Request(line), {}}, question.own);
    } catch (const Refused& refusal) {
      return to_line(refusal_json(refusal));
    }
  }

  Dispatcher dispatcher_;
  bool is_on_loopback_;
  std::string dygraphs_;
};

}  // namespace

std::unique_ptr<http::Server> start_page(Dispatcher dispatcher, Descriptor listener) {
  LivePage page(std::move(dispatcher), http::is_loopback(listener));
  return http::serve(std::move(listener), {.patience = std::chrono::seconds(30)}, std::move(page));
}

}  // namespace weft::control
