#pragma once

#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace weft::http {

/// Every string in it is the client's, and may hold any bytes.
struct Request {
  std::string method;
  /// The path and the query are percent-decoded.
  std::string path;
  std::map<std::string, std::string, std::less<>> query;
  /// By name in lower case.
  std::map<std::string, std::string, std::less<>> headers;
  std::string body;
  bool keeps_alive = false;
  /// The client's IP address.
  std::string peer;
  /// The common name in the client's certificate, if it showed one that the authority signed.
  std::optional<std::string> certified_name;

  /// Empty if there is no such header. The name is in lower case.
  std::string_view header(std::string_view name) const;
};

struct Response {
  int status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
  std::vector<std::pair<std::string, std::string>> headers;
};

/// A request that is answered with this status, and the text as its cause.
struct Failure : std::runtime_error {
  Failure(int its_status, const std::string& text) : runtime_error(text), status(its_status) {}
  int status;
};

/// Makes HTTP/1.1 requests of the bytes from one connection.
class RequestReader {
 public:
  /// The most bytes in the request line and the headers together.
  static constexpr std::size_t head_limit = 64 << 10;

  explicit RequestReader(std::size_t body_limit);
  ~RequestReader();

  void add(std::string_view bytes) { unread_ += bytes; }
  /// The next request, once all of it has come. After a `Failure`, close the connection.
  std::optional<Request> next();
  /// Whether the client waits for `100 Continue` before it sends the body. True once a request.
  bool take_expectation();

 private:
  struct Parser;

  std::size_t body_limit_;
  std::string unread_;
  std::unique_ptr<Parser> parser_;
};

/// The bytes of a response. That to a HEAD request has no body.
std::string to_bytes(const Response& response, bool keeps_alive, bool with_body = true);

}  // namespace weft::http
