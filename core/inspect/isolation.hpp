#pragma once

#include <map>

#include "core/fabric/scheduling/node_job.hpp"
#include "core/fabric/topology/settings.hpp"
#include "core/stages/subnet_view.hpp"

namespace weft {

/// What one port has said of its keys.
struct PortReading {
  PortInfo info{};
  std::vector<PKey> keys;
  /// Whether all of it was answered.
  bool is_whole = true;
};

/// Reads PortInfo and P_Keys of the hosts and of the switch ports that face them or a node that is
/// left out, and the PortInfo of each switch's port 0. It writes nothing.
class IsolationSurvey final : public NodeJob {
 public:
  using NodeJob::NodeJob;

  /// For when the job is over.
  const std::map<PortIndex, PortReading>& readings() const { return readings_; }

 private:
  struct Question {
    PortIndex port;
    /// Without one, it is for PortInfo.
    std::optional<unsigned> block;
  };

  std::uint32_t begin_node(NodeIndex node) override;
  std::optional<Step> step(NodeIndex node, std::uint32_t number) override;
  bool finish_step(NodeIndex node, std::uint32_t number, const SmpResult& result) override;
  unsigned capacity_of(PortIndex port) const;

  std::unordered_map<NodeIndex, std::vector<Question>> questions_;
  std::map<PortIndex, PortReading> readings_;
};

/// A way in which a port is not as the SM wants it.
struct IsolationFault {
  /// `extra_key`, `missing_key`, `not_enforced`, `m_key` or `unread`.
  std::string_view code;
  PortIndex port = no_port;
  /// What is wrong with the port, without its name.
  std::string text;

  /// Whether a host may reach more than it was granted.
  bool opens() const { return code != "missing_key"; }
};

/// Who can reach whom, going by what the devices hold.
class IsolationCheck {
 public:
  struct Members {
    std::vector<PortIndex> full;
    std::vector<PortIndex> limited;
  };

  IsolationCheck(const SubnetView& view, const PortSettings& settings,
                 const std::map<PortIndex, PortReading>& readings);

  /// By P_Key, without the membership bit: the hosts that hold it, and whose switch lets it pass.
  const std::map<PKey, Members>& partitions() const { return partitions_; }
  /// The other hosts that one can reach, each with the partitions through which it can.
  std::map<PortIndex, std::vector<PKey>> reach_of(PortIndex host) const;
  std::size_t host_count() const { return host_count_; }
  std::span<const IsolationFault> faults() const { return faults_; }

 private:
  void add_host(PortIndex port, std::span<const PKey> keys, const PortReading* guard);
  void check_keys(PortIndex port, std::span<const PKey> held, std::span<const PKey> wanted);
  void check_m_key(PortIndex port, Guid guid, const PortInfo& info, const PortSettings& settings);

  std::map<PKey, Members> partitions_;
  std::size_t host_count_ = 0;
  std::vector<IsolationFault> faults_;
};

}  // namespace weft
