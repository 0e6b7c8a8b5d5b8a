#pragma once

#include <functional>

#include "messages/hub.hpp"
#include "messages/sweep.hpp"

namespace weft {

/// The stages of one sweep that follow the election, in order. It runs inside the sweep actor.
/// Dropping it abandons it, and so does a stage that dies.
class Pipeline : public std::enable_shared_from_this<Pipeline> {
 public:
  struct Terms {
    SweepContext context;
    std::shared_ptr<const Topology> topology;
    /// No LID and no table that is found in the fabric is kept.
    bool afresh = false;
    bool rebalance = false;
    /// See `ActivateLinks`. Empty until the multicast actor has said, in this epoch.
    std::optional<Generation> sa_state_lost;
  };

  struct Outcome {
    /// With the devices' latest answers. Null if no LIDs were given out.
    std::shared_ptr<const Subnet> subnet;
    /// What the SA now answers from. Null if that is still the last sweep's.
    std::shared_ptr<const SubnetView> view;
    JobReport report;
    /// Why all or a part of the fabric cannot be brought up, however often it is tried.
    std::vector<std::string> refusals;
    /// See `RouteDecision`.
    bool unbalanced = false;
    bool deferred = false;
    /// The P_Key tables were taken on trust from the last master, and have yet to be read.
    bool on_trust = false;
    /// No host is still to be told to register again.
    bool registered = false;
    std::optional<Instant> next_release;
    std::optional<Generation> sa_state_lost;
  };

  using Ended = std::function<void(const Outcome&)>;

  Pipeline(SweepActor::pointer self, const Publisher& events, Stages stages, Terms terms,
           Ended ended);

  void start();

 private:
  template <class Reply, class Actor, class Request>
  void ask(std::string_view stage, const Actor& actor, Request request,
           void (Pipeline::*next)(Reply&));

  void assign_lids(Inherited& inherited);
  void configure_ports(LidsAssigned& assigned);
  void route(PortsWritten& written);
  void program_qos(Routed& routed);
  void on_qos(Programmed& programmed);
  void on_pkeys(PKeysProgrammed& programmed);
  void program_multicast();
  void activate(MulticastProgrammed& programmed);
  void publish(PortsWritten& written);
  void on_reregistration(PortsWritten& written);
  void end(PortsWritten& written);

  SweepActor::pointer self_;
  const Publisher& events_;
  Stages stages_;
  Terms terms_;
  Ended ended_;
  Outcome outcome_;
  SubnetView view_;
  std::shared_ptr<const Proof> proof_;
  std::vector<PortIndex> unready_;
  /// P_Keys are programmed beside routing and QoS.
  unsigned open_branches_ = 2;
};

}  // namespace weft
