#include "tests/actors/host.hpp"

namespace weft::testing {

Host::Host(World& world, NodeIndex node)
    : world_(world),
      seat_(world.fabric().seat(node)),
      file_(world.simulator()->driver(), seat_,
            [this](sim::Reception got) {
              if (got.timed_out) return;
              (got.packet.header().method == Method::report ? reports : replies)
                  .push_back({std::move(got.packet)});
            }),
      agent_(file_.register_agent({ManagementClass::administration, SaHeader::class_version, true,
                                   1ULL << raw(Method::report)})) {}

void Host::post(MadPacket request, Duration timeout) {
  MadHeader header = request.header();
  header.transaction_id = ++last_transaction_;
  encode(header, request.bytes);
  request.address.lid = port().info.master_sm_lid;
  file_.send(agent_, std::move(request), timeout);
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

}  // namespace weft::testing
