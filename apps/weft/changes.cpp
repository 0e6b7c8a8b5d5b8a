// The commands that change something.

#include "apps/weft/changes.hpp"

#include "apps/weft/commands.hpp"
#include "apps/weft/terminal.hpp"

namespace weft::cli {
namespace {

constexpr CommandOption no_wait_option{"no-wait", "", "Do not wait for the sweep to end."};
constexpr CommandOption reason_option{"reason", "TEXT", "Why, for `weft status` to show."};
constexpr CommandOption owner_option{"owner", "NAME", "Whom to ask about it. By default you."};

Json waiting_request(std::string_view command, const Invocation& invocation) {
  Json request = request_for(command, invocation, {"full"});
  request["wait"] = !invocation.has("no-wait");
  return request;
}

Json target_request(std::string_view command, const Invocation& invocation) {
  Json request = request_for(command, invocation, {"reason", "owner"});
  request["target"] = invocation.operands.front();
  return request;
}

/// Under sudo the daemon would see only root.
Json noted_request(std::string_view command, const Invocation& invocation) {
  Json request = target_request(command, invocation);
  const char* user = std::getenv("SUDO_USER");
  if (!invocation.has("owner") && user != nullptr) request["owner"] = user;
  return request;
}

void show_change(std::string_view done, const Json& answer, std::ostream& out) {
  out << fmt::format("{} {}{}.\n", done, shown(answer, "target"),
                     answer.value("done", true) ? "" : ", but the switch does not show it yet");
  if (const Json left = answer.value("capacity", Json()); !left.is_null() && left.at("share") < 1)
    out << shown_capacity(left) << ".\n";
  show_outcome(answer, out);
}

Exit run_sweep(const Invocation& invocation) {
  return change(invocation, waiting_request("sweep", invocation), "sweeping",
                [](const Json& answer, std::ostream& out) {
                  if (!answer.contains("up")) out << "A sweep has been started.\n";
                  show_outcome(answer, out);
                });
}

Exit run_reload(const Invocation& invocation) {
  return change(invocation, waiting_request("reload", invocation), "reloading",
                [](const Json& answer, std::ostream& out) {
                  show_diagnostics(answer.at("diagnostics"), out);
                  out << (answer.at("accepted")
                              ? "The configuration is reloaded.\n"
                              : "Refused: the last good configuration stays in force.\n");
                  if (answer.value("handed_over", false))
                    out << "This SM has handed over, and is no longer the master.\n";
                  show_outcome(answer, out);
                });
}

Exit run_drain(const Invocation& invocation) {
  return change(invocation, noted_request("drain", invocation), "draining",
                [](const Json& answer, std::ostream& out) { show_change("Drained", answer, out); });
}

Exit run_undrain(const Invocation& invocation) {
  return change(
      invocation, target_request("undrain", invocation), "rerouting",
      [](const Json& answer, std::ostream& out) { show_change("Undrained", answer, out); });
}

Exit run_disable(const Invocation& invocation) {
  return change(
      invocation, noted_request("disable", invocation), "disabling",
      [](const Json& answer, std::ostream& out) { show_change("Disabled", answer, out); });
}

Exit run_enable(const Invocation& invocation) {
  return change(invocation, target_request("enable", invocation), "enabling",
                [](const Json& answer, std::ostream& out) { show_change("Enabled", answer, out); });
}

Exit run_release(const Invocation& invocation) {
  return change(
      invocation, target_request("release", invocation), "rerouting",
      [](const Json& answer, std::ostream& out) { show_change("Released", answer, out); });
}

Exit run_reroute(const Invocation& invocation) {
  return change(invocation, request_for("reroute", invocation), "rerouting", show_outcome);
}

Exit run_handover(const Invocation& invocation) {
  return change(invocation, request_for("handover", invocation, {"undo", "persist"}),
                "handing over", [](const Json& answer, std::ostream& out) {
                  out << (answer.at("done") ? "Done: " : "Not done: ") << shown(answer, "text")
                      << ".\n";
                });
}

}  // namespace

void show_outcome(const Json& answer, std::ostream& out) {
  if (!answer.contains("up")) return;
  const bool up = answer.at("up");
  out << fmt::format(
      "Sweep {} is over: {}.\n", shown(answer, "generation"),
      up ? toned(Tone::good, "the subnet is up") : toned(Tone::bad, "the subnet is not fully up"));
  for (const Json& problem : answer.at("problems")) out << "  " << shown(problem) << '\n';
  for (const Json& file : answer.value("unstored", Json::array())) {
    out << toned(Tone::bad, "Not stored:")
        << fmt::format(" cannot write {}: {}.\n", shown(file, "path"), shown(file, "cause"))
        << "The daemon keeps trying. Until it succeeds, a restart would undo this change.\n";
  }
}

Exit change(const Invocation& invocation, const Json& request, std::string_view doing,
            void (*show)(const Json&, std::ostream&)) {
  const Json answer = Client(invocation, request).answer(doing);
  print_answer(invocation, answer, show);
  if (!answer.value("accepted", true) || !answer.value("done", true)) return Exit::negative_answer;
  if (answer.value("up", true))
    return answer.value("unstored", Json::array()).empty() ? Exit::success : Exit::done_in_part;
  // What is in force must not be taken for refused. These commands have always answered with 1.
  const std::string command = request.at("command");
  const bool asks_if_up = command == "sweep" || command == "drain" || command == "undrain";
  return asks_if_up ? Exit::negative_answer : Exit::done_in_part;
}

Command sweep_command() {
  return {
      .name = "sweep",
      .options = {{"full", "", "Read every node and table again."}, no_wait_option, socket_option},
      .summary = "Sweep the fabric now, and balance its routes.",
      .details = "The exit status is 1 if the subnet is not fully up afterwards.\n",
      .examples = {"weft sweep --full"},
      .run = run_sweep};
}

Command reload_command() {
  return {.name = "reload",
          .options = {no_wait_option, socket_option},
          .summary = "Read the configuration again, and show its errors.",
          .details =
              "The daemon applies all files or none. The exit status is 1 if it refuses them, and\n"
              "3 if it applies them and the subnet is not fully up afterwards.\n",
          .examples = {"weft reload", "weft plan --reload && weft reload"},
          .run = run_reload};
}

Command drain_command() {
  return {.name = "drain",
          .operands = {"TARGET"},
          .options = {reason_option, owner_option, socket_option},
          .summary = "Move all routes off a link or a switch, before work on it.",
          .details =
              "TARGET is a switch, or SWITCH/PORT for a link. It stays up, and stays drained\n"
              "across restarts. The command returns when the routes have moved. The exit status\n"
              "is 1 if hosts have no way round.\n",
          .examples = {"weft drain spine-2 --reason 'new fan'", "weft drain leaf-3/7",
                       "weft drain 'spine-[1-2]'"},
          .run = run_drain};
}

Command undrain_command() {
  return {.name = "undrain",
          .operands = {"TARGET"},
          .options = {socket_option},
          .summary = "Put a drained link or switch back in use.",
          .details = "A link goes by either end. A switch need not be on.\n",
          .examples = {"weft undrain spine-2"},
          .run = run_undrain};
}

Command disable_command() {
  return {
      .name = "disable",
      .operands = {"TARGET"},
      .options = {reason_option, owner_option, socket_option},
      .summary = "Take a link down at a switch's port, and keep it down.",
      .details =
          "TARGET is SWITCH/PORT, or a host for the ports that lead to it. Routes move off the\n"
          "link first. The exit status is 1 for the SM's own link, and for a link between\n"
          "switches that has no way round.\n",
      .examples = {"weft disable leaf-3/7 --reason 'symbol errors'", "weft disable node12"},
      .run = run_disable};
}

Command enable_command() {
  return {.name = "enable",
          .operands = {"TARGET"},
          .options = {socket_option},
          .summary = "Enable a disabled port, whoever has disabled it.",
          .details = "TARGET is either end of the link, or a switch for all of its ports.\n",
          .examples = {"weft enable leaf-3/7"},
          .run = run_enable};
}

Command release_command() {
  return {.name = "release",
          .operands = {"TARGET"},
          .options = {socket_option},
          .summary = "End a link's quarantine, and forget its faults.",
          .details = "TARGET is either end of the link, or a switch for all of its links.\n",
          .examples = {"weft release leaf-3/7"},
          .run = run_release};
}

Command reroute_command() {
  return {.name = "reroute",
          .options = {socket_option},
          .summary = "Have the engine compute all routes afresh.",
          .details =
              "This replaces routes that were adopted from another SM, or repaired after faults.\n",
          .examples = {"weft plan --reroute && weft reroute"},
          .run = run_reroute};
}

Command handover_command() {
  return {.name = "handover",
          .options = {{"undo", "", "Let this SM take part in the election again."},
                      {"persist", "", "Stay aside after a restart too."},
                      socket_option},
          .summary = "Make the standby of the highest priority the master.",
          .details =
              "This SM then stays aside, whatever its priority, for as long as another can be\n"
              "master. The exit status is 1 if there is no standby, or it did not take over.\n",
          .examples = {"weft handover", "weft handover --persist", "weft handover --undo"},
          .run = run_handover};
}

}  // namespace weft::cli
