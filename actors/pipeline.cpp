#include "actors/pipeline.hpp"

#include "config/configuration.hpp"
#include "core/cluster/replication/takeover_state.hpp"
#include "messages/events/sweep.hpp"

namespace weft {
namespace {

bool follows_another_sm(const Topology& topology) {
  const Lid own = topology.port(topology.sm_port()).info.lid.value();
  return std::ranges::any_of(topology.port_indices(), [&](PortIndex port) {
    const PortInfo& info = topology.port(port).info;
    return topology.is_end_port(port) && info.state == PortState::active &&
           info.master_sm_lid.value() != no_lid && info.master_sm_lid.value() != own;
  });
}

}  // namespace

Pipeline::Pipeline(SweepActor::pointer self, const Publisher& events, Stages stages, Terms terms,
                   Ended ended)
    : self_(self),
      events_(events),
      stages_(std::move(stages)),
      terms_(std::move(terms)),
      ended_(std::move(ended)) {
  outcome_.sa_state_lost = terms_.sa_state_lost;
  view_.generation = terms_.context.generation;
  view_.subnet_timeout = terms_.context.configuration->options.ports.subnet_timeout;
}

template <class Reply, class Actor, class Request>
void Pipeline::ask(std::string_view stage, const Actor& actor, Request request,
                   void (Pipeline::*next)(Reply&)) {
  const auto on_reply = [weak = weak_from_this(), stage, next, began = now(self_)](Reply& reply) {
    const auto pipeline = weak.lock();
    if (!pipeline) return;
    const std::chrono::duration<double> took = now(pipeline->self_) - began;
    StageEnded event{std::string(stage), took.count()};
    if constexpr (requires { reply.report; }) {
      event.smps = reply.report.gets + reply.report.sets;
      pipeline->outcome_.report.merge(reply.report);
    }
    pipeline->events_.publish(std::move(event));
    std::invoke(next, *pipeline, reply);
  };
  self_->request(actor, caf::infinite, std::move(request)).then(on_reply);
}

void Pipeline::start() {
  Inherited nothing;
  if (!stages_.replicator) return assign_lids(nothing);
  ask("replication", stages_.replicator,
      BeginWrites{terms_.context.epoch, terms_.topology, !terms_.sa_state_lost},
      &Pipeline::assign_lids);
}

void Pipeline::assign_lids(Inherited& inherited) {
  terms_.context.takeover = inherited.takeover;
  outcome_.on_trust = inherited.takeover && inherited.takeover->is_intact;
  ask("addressing", stages_.addressing, AssignLids{terms_.context, terms_.topology, terms_.afresh},
      &Pipeline::configure_ports);
}

void Pipeline::configure_ports(LidsAssigned& assigned) {
  if (!assigned.shortage.empty()) outcome_.refusals.push_back(assigned.shortage);
  if (!assigned.lids) return ended_(outcome_);
  view_.pkeys = assigned.pkeys;
  view_.policy = assigned.policy;
  ask("ports", stages_.links, ConfigurePorts{terms_.context, terms_.topology, assigned.lids},
      &Pipeline::route);
}

void Pipeline::route(PortsWritten& written) {
  view_.subnet = outcome_.subnet = written.subnet;
  outcome_.next_release = written.next_release;
  ask("routing", stages_.routing,
      Route{terms_.context, view_.subnet, view_.policy, terms_.rebalance, terms_.afresh},
      &Pipeline::program_qos);
  if (outcome_.on_trust) return program_multicast();
  ask("partitions", stages_.addressing,
      ProgramPKeys{terms_.context, view_.subnet->topology, view_.pkeys}, &Pipeline::on_pkeys);
}

void Pipeline::program_qos(Routed& routed) {
  if (!routed.routes) {
    outcome_.refusals.emplace_back(
        "no engine can route the fabric, so its tables stay as they are and no link is activated");
    return program_multicast();
  }
  view_.routes = routed.routes;
  view_.qos = routed.qos;
  view_.reaches_all_hosts = routed.proof->reaches_all_hosts();
  proof_ = routed.proof;
  outcome_.unbalanced = routed.unbalanced;
  outcome_.deferred = routed.deferred;
  ask("qos", stages_.qos, ProgramQos{terms_.context, view_.subnet, view_.qos}, &Pipeline::on_qos);
}

void Pipeline::on_qos(Programmed& /*programmed*/) { program_multicast(); }

void Pipeline::on_pkeys(PKeysProgrammed& programmed) {
  view_.pkeys = programmed.pkeys;
  program_multicast();
}

void Pipeline::program_multicast() {
  if (--open_branches_ > 0) return;
  if (!view_.routes) return ended_(outcome_);
  for (const SmpFailure& failure : outcome_.report.failures) unready_.push_back(failure.port);
  ask("multicast", stages_.multicast,
      ProgramMulticast{terms_.context, std::make_shared<const SubnetView>(view_), proof_,
                       !terms_.sa_state_lost && follows_another_sm(*terms_.topology)},
      &Pipeline::activate);
}

void Pipeline::activate(MulticastProgrammed& programmed) {
  if (!outcome_.sa_state_lost)
    outcome_.sa_state_lost = programmed.needs_reregistration ? terms_.context.generation : 0;
  ask("activation", stages_.links,
      ActivateLinks{terms_.context, std::make_shared<const SubnetView>(view_), unready_,
                    *outcome_.sa_state_lost},
      &Pipeline::publish);
}

void Pipeline::publish(PortsWritten& written) {
  view_.subnet = outcome_.subnet = written.subnet;
  if (outcome_.deferred) return ended_(outcome_);
  outcome_.view = std::make_shared<const SubnetView>(view_);
  self_->send(stages_.sa, PublishView{terms_.context, outcome_.view, !written.owes_reregistration});
  if (!written.owes_reregistration) return end(written);
  ask("reregistration", stages_.links,
      ActivateLinks{terms_.context, outcome_.view, unready_, *outcome_.sa_state_lost, true},
      &Pipeline::on_reregistration);
}

void Pipeline::on_reregistration(PortsWritten& written) {
  if (!written.owes_reregistration)
    self_->send(stages_.sa, PublishView{terms_.context, outcome_.view, true});
  end(written);
}

void Pipeline::end(PortsWritten& written) {
  outcome_.subnet = written.subnet;
  outcome_.registered = !written.owes_reregistration;
  ended_(outcome_);
}

}  // namespace weft
