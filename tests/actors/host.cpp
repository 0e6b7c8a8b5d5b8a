#include "tests/actors/host.hpp"

namespace weft::testing {

Host::Host(World& world, NodeIndex node)
    : world_(world),
      sa_(*world.simulator(), world.fabric().seat(node), {},
          [this](MadPacket report) { reports.push_back({std::move(report)}); }) {}

void Host::post(MadPacket request, Duration timeout) {
  sa_.ask(std::move(request), timeout, 0, [this](const std::optional<MadPacket>& answer) {
    if (answer) replies.push_back({*answer});
  });
}

std::optional<SaReply> Host::ask(MadPacket request, Duration timeout) {
  replies.clear();
  post(std::move(request), timeout);
  if (!world_.run_until([this] { return !replies.empty(); }, timeout)) return std::nullopt;
  return replies.back();
}

bool Host::gets(MadPacket request) {
  const auto reply = ask(std::move(request));
  return reply && reply->ok();
}

std::string faults_of(World& world, sim::LinuxHosts& hosts) {
  const auto wait = [&](Duration step) {
    for (int round = 0; round < 20 && !hosts.faults().empty(); ++round) world.run_for(step);
    const std::vector<std::string> found = hosts.faults();
    return found.empty() ? "" : found.front() + "\n";
  };
  if (std::string found = wait(1s); !found.empty()) return found;
  hosts.probe();
  return wait(50ms);
}

}  // namespace weft::testing
