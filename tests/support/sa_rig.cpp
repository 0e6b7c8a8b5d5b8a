#include "tests/support/sa_rig.hpp"

#include <stdexcept>

#include "tests/support/subnets.hpp"

namespace weft::testing {

LiveView::LiveView(Topology topology, const ViewPlan& plan, Generation generation) {
  for (const PortIndex index : topology.port_indices()) {
    Port& port = topology.port(index);
    if (port.peer != no_port) port.info.state = PortState::active;
  }
  SubnetView made = make_view(std::move(topology), plan);
  made.generation = generation;
  proof = std::make_shared<const Proof>(prove(*made.routes, *made.qos));
  view = std::make_shared<const SubnetView>(std::move(made));
}

SaRig::SaRig(const LiveView& first, const SaSettings& own_settings, const SaState& stored)
    : settings(own_settings) {
  sa.restore(stored, now);
  publish(first);
}

GroupReview SaRig::publish(const LiveView& next) {
  GroupReview review = sa.prepare(next.view, settings);
  multicast.apply({.all = sa.groups()});
  multicast.set_view(next.view, next.proof, settings.use_mfttop);
  sa.publish(next.view, settings, now);
  return review;
}

PortIndex SaRig::port(std::string_view node) const {
  const Node& found = view().topology().node(node_named(view().topology(), node));
  return found.port(found.is_switch() ? 0 : 1);
}

void SaRig::post(Lid from, MadPacket request) {
  request.address.lid = from;
  sa.admit(request, now);
}

bool SaRig::step() {
  sa.work(now);
  sa.serve_groups(now);
  const auto query = sa.take_mft_query(now);
  if (query) sa.send(*query, multicast.answer(*query).value());
  const SaEdits edits = sa.take_edits();
  multicast.apply({edits.groups});
  if (on_edits) on_edits(edits);
  SaOutput output = sa.take_output();
  for (MadPacket& packet : output.replies) replies.push_back({std::move(packet)});
  for (MadPacket& packet : output.reports) reports.push_back({std::move(packet)});
  std::ranges::move(output.refusals, std::back_inserter(refusals));
  std::ranges::copy(output.silent_subscribers, std::back_inserter(silent_subscribers));
  stale += output.stale;
  return query || !edits.groups.empty() || sa.next_due(now).value_or(Instant::max()) <= now;
}

void SaRig::settle() {
  while (step()) {
  }
}

SaReply SaRig::ask(Lid from, MadPacket request) {
  const std::size_t before = replies.size();
  post(from, std::move(request));
  settle();
  if (replies.size() != before + 1)
    throw std::runtime_error(fmt::format("a request got {} replies", replies.size() - before));
  SaReply reply = std::move(replies.back());
  replies.pop_back();
  return reply;
}

}  // namespace weft::testing
