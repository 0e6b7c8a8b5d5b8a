#pragma once

#include <set>

#include "core/fabric/scheduling/job_sequence.hpp"
#include "core/fabric/topology/settings.hpp"
#include "core/stages/links/port_passes.hpp"
#include "core/stages/links/shadow_ports.hpp"
#include "core/stages/subnet_view.hpp"

namespace weft {

/// Gives ports their addresses, keys, VLs and MTU. A host's new link whose VLs or MTU change is
/// taken down once, so that it starts again with them.
class AddressJob final : public JobSequence {
 public:
  /// The shadow table outlives the job, and has followed the subnet's topology.
  /// See `nodes_to_address` for `settled`.
  AddressJob(Subnet subnet, const PortSettings& settings, ShadowPorts& shadow,
             const SubnetView* settled = nullptr);

  /// For when the job is over. A port that has not confirmed its LIDs has none, and if it is a
  /// host's its link is not usable.
  std::shared_ptr<const Subnet> subnet() const;

 private:
  std::unique_ptr<NodeJob> next_pass(std::span<const SmpFailure> failures) override;
  std::unique_ptr<NodeJob> address_pass();
  std::unique_ptr<NodeJob> restart_pass();
  void judge_restarts(std::span<const SmpFailure> unread);
  PortInfo wanted(PortIndex port) const;
  bool has_its_lids(PortIndex port) const;

  Subnet subnet_;
  PortSettings settings_;
  ShadowPorts& shadow_;
  EchoedTopology topology_;
  NodeSelection nodes_;
  /// The ports of `nodes_`.
  std::vector<PortIndex> ports_;
  std::vector<SmpFailure> doubtful_;
  unsigned passes_ = 0;
};

/// Gives usable ports the rest of their settings, and takes their links through Armed to Active.
/// The Sets that change the state change no setting.
class ActivationJob final : public JobSequence {
 public:
  /// The links of `unready` ports are left as they are. On a switch's port 0, all its links are.
  /// So are links between switches whose SL2VL maps were refused, if the proof rests on those.
  /// Of the ports that are Active already, at most `most_told` are asked to register again.
  /// See `nodes_to_activate` for `settled`.
  ActivationJob(SubnetView view, const PortSettings& settings, ShadowPorts& shadow,
                std::span<const PortIndex> unready, std::size_t most_told,
                const SubnetView* settled = nullptr);

  /// For when the job is over.
  std::shared_ptr<const Subnet> subnet() const;
  /// Whether Active ports are still to be asked to register again.
  bool owes_reregistration() const;

 private:
  /// The second is for ports that have refused the first, and leaves out their tuning.
  enum class Round : std::uint8_t { configure, configure_again, arm, activate, retrain };

  std::unique_ptr<NodeJob> next_pass(std::span<const SmpFailure> failures) override;
  std::unique_ptr<NodeJob> writing(Round round);
  void judge_doubtful(Round round);
  void hold_links_without_maps();
  void choose_ports_to_tell(std::size_t most_told);

  /// All that a port is to have, and what it can be given without ClientReregister.
  PortInfo planned(PortIndex port) const;
  PortInfo wanted(PortIndex port) const;
  PortInfo set_for(PortIndex port, bool tells = false) const;
  std::uint32_t tuning_gap(PortIndex port) const;
  std::uint32_t cached_gap(PortIndex port) const;

  PortState state(PortIndex port) const { return topology_->port(port).info.state; }
  bool is_ready(PortIndex port) const;
  bool owes_reregistration(PortIndex port) const;
  bool reregisters(PortIndex port) const { return to_tell_[port] && owes_reregistration(port); }
  std::optional<PortInfo> configure(PortIndex port) const;
  std::optional<PortInfo> plan(Round round, PortIndex port) const;

  SubnetView view_;
  PortSettings settings_;
  ShadowPorts& shadow_;
  EchoedTopology topology_;
  NodeSelection nodes_;
  /// The ports of `nodes_`.
  std::vector<PortIndex> ports_;
  std::vector<bool> unready_;
  /// The ports whose settings go with ClientReregister.
  std::vector<bool> to_tell_;
  /// The ports that have refused the first round.
  std::set<PortIndex> refusing_;
  std::vector<SmpFailure> doubtful_;
  unsigned passes_ = 0;
};

}  // namespace weft
