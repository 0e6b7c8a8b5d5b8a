#pragma once

#include "core/fabric/scheduling/job_sequence.hpp"
#include "core/fabric/topology/settings.hpp"
#include "core/stages/links/port_passes.hpp"
#include "core/stages/links/shadow_ports.hpp"
#include "core/stages/subnet_view.hpp"

namespace weft {

/// Gives ports their addresses, keys and VLs, and switches their top LID.
class AddressJob final : public JobSequence {
 public:
  /// The shadow table outlives the job, and has followed the subnet's topology.
  AddressJob(Subnet subnet, const PortSettings& settings, ShadowPorts& shadow);

  /// For when the job is over. A port that has not confirmed its LIDs has none, and if it is a
  /// host's its link is not usable.
  std::shared_ptr<const Subnet> subnet() const;

 private:
  std::unique_ptr<NodeJob> next_pass(std::span<const SmpFailure> failures) override;
  std::unique_ptr<NodeJob> address_pass();
  PortInfo wanted(PortIndex port) const;
  bool has_its_lids(PortIndex port) const;

  Subnet subnet_;
  PortSettings settings_;
  ShadowPorts& shadow_;
  EchoedTopology topology_;
  std::vector<SmpFailure> doubtful_;
  unsigned passes_ = 0;
};

/// Gives usable ports the rest of their settings, and takes their links through Armed to Active.
class ActivationJob final : public JobSequence {
 public:
  /// The links of `unready` ports are left as they are. On a switch's port 0, all its links are.
  /// Ports that are Active already are asked to register again only if `announce` is set.
  ActivationJob(SubnetView view, const PortSettings& settings, ShadowPorts& shadow,
                std::span<const PortIndex> unready, bool announce);

  /// For when the job is over.
  std::shared_ptr<const Subnet> subnet() const;
  /// Whether Active ports are still to be asked to register again.
  bool owes_reregistration() const;

 private:
  std::unique_ptr<NodeJob> next_pass(std::span<const SmpFailure> failures) override;
  std::unique_ptr<NodeJob> writing(std::optional<PortInfo> (ActivationJob::*plan)(PortIndex) const);
  PortInfo wanted(PortIndex port) const;
  PortInfo with_addresses(PortInfo info, PortIndex port, bool reregisters = false) const;
  PortState state(PortIndex port) const { return topology_->port(port).info.state; }
  bool is_ready(PortIndex port) const;
  std::uint32_t cached_gap(PortIndex port) const;
  bool owes_reregistration(PortIndex port) const;
  std::optional<PortInfo> arm(PortIndex port) const;
  std::optional<PortInfo> activate(PortIndex port) const;
  std::optional<PortInfo> retrain(PortIndex port) const;
  void judge_doubtful(PortState goal);

  SubnetView view_;
  PortSettings settings_;
  ShadowPorts& shadow_;
  EchoedTopology topology_;
  std::vector<bool> unready_;
  std::vector<SmpFailure> doubtful_;
  bool announce_;
  unsigned passes_ = 0;
};

}  // namespace weft
