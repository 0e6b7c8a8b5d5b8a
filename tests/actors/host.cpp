#include "tests/actors/host.hpp"

#include <gtest/gtest.h>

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

HostSls ask_for_paths(World& world) {
  std::deque<Host> hosts;
  std::vector<PortIndex> seats;
  for (const NodeIndex node : world.fabric().node_indices()) {
    if (world.fabric().device(node).is_switch()) continue;
    hosts.emplace_back(world, node);
    seats.push_back(world.fabric().seat(node));
  }
  HostSls sls;
  for (std::size_t from = 0; from < hosts.size(); ++from) {
    for (const Host& to : hosts) {
      MadPacket request = path_request(hosts[from].gid(), to.gid());
      request.address.sl = hosts[from].port().info.master_sm_sl;
      const auto reply = hosts[from].ask(request);
      EXPECT_TRUE(reply && reply->ok()) << "host " << from;
      if (!reply || !reply->ok()) return sls;
      sls[{seats[from], to.lid()}] = reply->record<PathRecord>().sl();
    }
  }
  return sls;
}

sim::CheckReport check_with(World& world, const HostSls& sls) {
  return sim::check(world.fabric(), {.path_sls =
                                         [&](PortIndex source, Lid lid) {
                                           const auto found = sls.find({source, lid});
                                           return found == sls.end() ? 0 : 1 << raw(found->second);
                                         },
                                     .sa_traffic = true});
}

}  // namespace weft::testing
