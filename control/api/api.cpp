#include "control/api/api.hpp"

#include "control/api/ufm_answers.hpp"
#include "control/partition_edits.hpp"
#include "core/stages/partitions/pkey_tables.hpp"
#include "messages/events/tenants.hpp"

namespace weft::control {
namespace {

http::Response json_response(std::string body, int status = 200) {
  return {status, std::move(body), "application/json", {{"Cache-Control", "no-store"}}};
}

http::Response api_refusal(const http::Failure& failure) {
  http::Response response = json_response(to_line({{"error", failure.what()}}), failure.status);
  if (failure.status == 401)
    response.headers.emplace_back("WWW-Authenticate", "Basic realm=\"weft\"");
  if (failure.status == 503) response.headers.emplace_back("Retry-After", "1");
  return response;
}

int status_of_code(std::string_view code) {
  if (code == "not_master" || code == "not_ready") return 503;
  return code == "bad_name" ? 404 : 400;
}

}  // namespace

ApiListener ApiListener::open(const ControlOptions& options) {
  ApiListener listener;
  if (options.api_listen.empty()) return listener;
  if (!options.api_cert_file.empty())
    listener.tls = {options.api_cert_file, options.api_key_file, options.api_client_ca_file};
  listener.socket = http::listen_on_tcp(
      options.api_listen, listener.tls ? http::Address::of_any_kind : http::Address::loopback);
  return listener;
}

http::Server::Terms Api::terms(std::optional<http::TlsFiles> tls) {
  return {.threads = 16,
          .most_connections = 256,
          .requests_per_second = 2'000,
          .body_limit = body_limit,
          .patience = std::chrono::seconds(120),
          .tls = std::move(tls),
          .explain = api_refusal};
}

http::Response Api::answer(const http::Request& request) {
  try {
    const SweepState state = dispatcher_.daemon().sweep_state();
    const ApiUser user = log_in(request, *state.configuration);
    if (user.is_read_only && request.method != "GET")
      throw http::Failure(403, fmt::format("{} may only read", user.name));
    const UfmCall call = read_ufm_call(request);
    const bool is_local = state.epoch != not_master || call.kind == UfmCall::Kind::version;
    return is_local ? carry_out(call, user.name) : pass_on(request, user.name);
  } catch (const NoAnswer& error) {
    throw http::Failure(503, error.what());
  }
}

ApiUser Api::log_in(const http::Request& request, const Configuration& configuration) {
  const auto time = std::chrono::steady_clock::now();
  const ApiUser* const user =
      configuration.api_users ? logins_.identify(request, *configuration.api_users, time) : nullptr;
  if (user != nullptr) return *user;
  const std::int64_t second = time.time_since_epoch() / std::chrono::seconds(1);
  if (told_.exchange(second) != second)
    dispatcher_.daemon().publish(Event(ApiLoginRefused{request.peer}));
  throw http::Failure(401,
                      "give a user and a password, a token or a certificate that "
                      "api_users_file knows");
}

/// Members trust each other, so the master takes the standby's word for the user.
http::Response Api::pass_on(const http::Request& request, const std::string& user) const {
  DaemonLink& daemon = dispatcher_.daemon();
  const std::string text = to_line({{"user", user},
                                    {"method", request.method},
                                    {"path", request.path},
                                    {"query", request.query},
                                    {"body", request.body}});
  for (const MemberStatus& member : daemon.managers().all) {
    if (member.is_local || member.standing.role != SmState::master) continue;
    const auto answer = daemon.call_member(member.standing.port, text);
    if (!answer) break;
    const int status = std::stoi(*answer);
    const std::string body = answer->substr(answer->find(' ') + 1);
    if (status != 200) throw http::Failure(status, body);
    return json_response(body);
  }
  throw http::Failure(503, "this SM is not the master, and has no answer from one in its cluster");
}

std::string Api::answer_member(const std::string& text) const {
  try {
    const Json given = Json::parse(text);
    const http::Request request{.method = given.at("method"),
                                .path = given.at("path"),
                                .query = given.at("query"),
                                .headers = {{"content-type", "application/json"}},
                                .body = given.at("body")};
    return "200 " + carry_out(read_ufm_call(request), printable(given.value("user", ""))).body;
  } catch (const http::Failure& failure) {
    return fmt::format("{} {}", failure.status, failure.what());
  } catch (const NoAnswer& error) {
    return fmt::format("503 {}", error.what());
  } catch (const std::exception& error) {
    return "500 " + printable(error.what());
  }
}

http::Response Api::carry_out(const UfmCall& call, const std::string& user) const {
  DaemonLink& daemon = dispatcher_.daemon();
  if (call.kind == UfmCall::Kind::edit) return json_response(edit(call, user));
  if (call.kind == UfmCall::Kind::version)
    return json_response(to_line({{"ufm_release_version", "weft-" + dispatcher_.terms().release}}));
  if (call.kind == UfmCall::Kind::settings)
    return json_response(to_line(ufm_settings(daemon.sweep_state().configuration->options)));
  // An empty list would tell a client that its partitions have gone.
  const auto view = daemon.tenants_in_force();
  if (!view) throw http::Failure(503, "the fabric has not been routed yet");
  return json_response(call.kind == UfmCall::Kind::ports
                           ? ufm_ports(*view->subnet)
                           : ufm_partitions(view->pkeys->config(), call));
}

std::string Api::edit(const UfmCall& call, const std::string& user) const {
  TenantsEdited result = dispatcher_.daemon().edit_tenants({call.edit, "API user " + user});
  TenantChange& change = result.change;
  if (!change.refusal.empty()) throw http::Failure(status_of_code(change.code), change.refusal);
  if (!result.faults.empty()) {
    throw http::Failure(503, fmt::format("the change may be lost, so ask again: {}",
                                         fmt::join(result.faults, "; ")));
  }
  change.warnings.insert(change.warnings.end(), call.warnings.begin(), call.warnings.end());
  return to_line(edit_json(result));
}

}  // namespace weft::control
