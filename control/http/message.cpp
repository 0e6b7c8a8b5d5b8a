#include "control/http/message.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <charconv>
#include <sstream>
#include <utility>

namespace weft::http {
namespace {

namespace beast = boost::beast::http;

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = text[at];
    if (byte == '%') {
      const char* const digits = text.data() + at + 1;
      if (text.size() - at < 3 || std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2)
        throw Failure(400, "a % in the URL is not followed by two hexadecimal digits");
      at += 2;
    }
    plain += static_cast<char>(byte);
  }
  return plain;
}

/// Removes from `text` all up to the first `separator` and that too, and returns what came before.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
}

Request to_request(beast::request<beast::string_body> message) {
  Request request{.method = std::string(message.method_string()),
                  .keeps_alive = message.keep_alive()};
  std::string target(message.target());
  const std::size_t query = std::min(target.find('?'), target.size());
  std::replace(target.begin() + query, target.end(), '+', ' ');
  std::string_view rest = target;
  request.path = percent_decoded(take_until(rest, '?'));
  while (!rest.empty()) {
    std::string_view pair = take_until(rest, '&');
    const std::string name = percent_decoded(take_until(pair, '='));
    if (!name.empty()) request.query[name] = percent_decoded(pair);
  }
  for (const auto& field : message) {
    std::string& value = request.headers[boost::to_lower_copy(std::string(field.name_string()))];
    value += (value.empty() ? "" : ", ") + std::string(field.value());
  }
  request.body = std::move(message.body());
  return request;
}

}  // namespace

std::string_view Request::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

struct RequestReader::Parser : beast::request_parser<beast::string_body> {
  bool told_to_continue = false;
};

RequestReader::RequestReader(std::size_t body_limit) : body_limit_(body_limit) {}

RequestReader::~RequestReader() = default;

std::optional<Request> RequestReader::next() {
  if (!parser_) {
    parser_ = std::make_unique<Parser>();
    parser_->header_limit(head_limit);
    parser_->body_limit(body_limit_);
  }
  boost::system::error_code error;
  std::size_t used = 0;
  while (!error && !parser_->is_done() && used < unread_.size())
    used += parser_->put(boost::asio::buffer(unread_) + used, error);
  unread_.erase(0, used);
  if (error == beast::error::body_limit)
    throw Failure(413, fmt::format("a body has at most {} bytes", body_limit_));
  // Beast sets no limit for the line that begins a chunk, nor for a trailer.
  if (error == beast::error::header_limit ||
      (error == beast::error::need_more && unread_.size() > head_limit))
    throw Failure(431, fmt::format("the URL and the headers have at most {} bytes", head_limit));
  if (error && error != beast::error::need_more)
    throw Failure(400, "this is not HTTP/1.1: " + error.message());
  if (!parser_->is_done()) return std::nullopt;
  return to_request(std::exchange(parser_, nullptr)->release());
}

bool RequestReader::take_expectation() {
  return parser_ && parser_->is_header_done() &&
         boost::beast::iequals(parser_->get()[beast::field::expect], "100-continue") &&
         !std::exchange(parser_->told_to_continue, true);
}

std::string to_bytes(const Response& response, bool keeps_alive, bool with_body) {
  beast::response<beast::empty_body> message;
  message.result(response.status);
  message.keep_alive(keeps_alive);
  message.set(beast::field::content_type, response.content_type);
  message.set("X-Content-Type-Options", "nosniff");
  message.content_length(response.body.size());
  for (const auto& [name, value] : response.headers) message.set(name, value);
  std::ostringstream head;
  head << message.base();
  return with_body ? head.str() + response.body : head.str();
}

}  // namespace weft::http
