#include "config/api_users.hpp"

#include <algorithm>
#include <cctype>

#include "config/text_file.hpp"
#include "core/base/text.hpp"

namespace weft {
namespace {

constexpr std::string_view token_prefix = "token=";
constexpr std::size_t most_api_users = 4096;

/// Whether it is a whole hash of bcrypt or of SHA-512 crypt.
bool is_password_hash(std::string_view hash) {
  const std::size_t last_part = hash.size() - hash.rfind('$') - 1;
  if (hash.starts_with("$6$")) return last_part == 86;
  return (hash.starts_with("$2y$") || hash.starts_with("$2b$") || hash.starts_with("$2a$")) &&
         last_part == 53;
}

/// Returns what is wrong with the line.
std::string_view read_api_user(std::string_view line, ApiUser& user) {
  std::vector<std::string_view> fields = split(line, ":");
  for (std::string_view& field : fields) field = trimmed(field);
  if (fields.size() < 2 || fields.size() > 3 || line.starts_with(':'))
    return "this is not USER:HASH or USER:HASH:read-only";
  if (fields[0].size() > 64 || printable(fields[0]) != fields[0])
    return "a user's name has up to 64 printable ASCII characters";
  if (fields.size() == 3 && fields[2] != "read-only") return "only read-only may follow the hash";
  user = {.name = std::string(fields[0]), .is_read_only = fields.size() == 3};
  if (fields[1] == "certificate") {
    user.login = ApiUser::Login::certificate;
  } else if (fields[1].starts_with(token_prefix)) {
    user.login = ApiUser::Login::token;
    for (const unsigned char digit : fields[1].substr(token_prefix.size()))
      user.hash += static_cast<char>(std::tolower(digit));
    if (user.hash.size() != 64 || user.hash.find_first_not_of("0123456789abcdef") != user.hash.npos)
      return "token= takes the 64 digits of the token's SHA-256";
  } else if (is_password_hash(fields[1])) {
    user.hash = fields[1];
  } else {
    return "this is not a whole bcrypt or SHA-512 hash, token=SHA256, or the word certificate";
  }
  return {};
}

/// A user may have several tokens, so that one can be replaced without a gap.
bool is_same_login(const ApiUser& a, const ApiUser& b) {
  return a.login == b.login &&
         (a.login == ApiUser::Login::token ? a.hash == b.hash : a.name == b.name);
}

void check_api_options(const Configuration& configuration, Diagnostics& diagnostics) {
  const ControlOptions& options = configuration.options.control;
  const auto line = configuration.key_lines.find("api_listen");
  const SourceLocation where =
      line == configuration.key_lines.end() ? SourceLocation{} : line->second;
  if (options.api_users_file.empty()) diagnostics.error(where, "api_listen needs api_users_file");
  if (options.api_cert_file.empty() != options.api_key_file.empty())
    diagnostics.error(where, "api_cert_file and api_key_file need each other");
  if (options.api_cert_file.empty() && !options.api_client_ca_file.empty())
    diagnostics.error(where, "api_client_ca_file needs api_cert_file and api_key_file");
}

}  // namespace

OptionSection api_section(ControlOptions& to) {
  return {
      "Partition API",
      {{"api_listen", own(at_start(text(to.api_listen, "HOST:PORT"))),
        "Serve UFM's partition API there; without a certificate, only on loopback."},
       {"api_users_file", own(text(to.api_users_file)), "Who may use the API."},
       {"api_cert_file", own(at_start(text(to.api_cert_file))), "The API's certificate."},
       {"api_key_file", own(at_start(text(to.api_key_file))), "That certificate's private key."},
       {"api_client_ca_file", own(at_start(text(to.api_client_ca_file))),
        "The authority that signs the certificates of the API's clients."}}};
}

ApiUsers parse_api_users(const SourceText& text, Diagnostics& diagnostics) {
  ApiUsers users;
  for (const std::string_view whole : text.lines()) {
    const std::string_view line = without_comment(whole);
    if (line.empty()) continue;
    ApiUser user;
    std::string_view fault = read_api_user(line, user);
    const auto is_repeated = [&](const ApiUser& other) { return is_same_login(user, other); };
    if (fault.empty() && std::ranges::any_of(users.all, is_repeated))
      fault = "an earlier line has this login";
    if (users.all.size() == most_api_users) fault = "the file has at most 4096 logins";
    if (fault.empty()) {
      users.all.push_back(std::move(user));
    } else {
      diagnostics.error({text.name(), text.locate(line).line}, std::string(fault),
                        "make a line with: htpasswd -nB USER");
    }
  }
  return users;
}

void read_api_users(Configuration& configuration, Tolerance& tolerance) {
  const ControlOptions& options = configuration.options.control;
  if (options.api_listen.empty()) return;
  Diagnostics of_file;
  check_api_options(configuration, of_file);
  const auto text =
      of_file.has_errors() ? std::nullopt : read_text_file(options.api_users_file, of_file);
  tolerance.pass_over(of_file, "the API lets nobody in");
  if (!text) return;
  Diagnostics of_lines;
  configuration.api_users = std::make_shared<const ApiUsers>(parse_api_users(*text, of_lines));
  tolerance.pass_over(of_lines, "it is skipped");
}

}  // namespace weft
