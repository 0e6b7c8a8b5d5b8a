#pragma once

#include <deque>

#include "core/services/queries/client_records.hpp"
#include "sim/sa_client.hpp"

namespace weft::sim {

/// An IPoIB interface with IPv4 and IPv6, as Linux runs it. It joins its broadcast group, then its
/// other groups, and resolves a path to one peer. It keeps all that until a `PortEvent`. Any error
/// status is a failure, and after each failure a join waits twice as long, from 2 to 16 s.
class LinuxHost {
 public:
  LinuxHost(Simulator& simulator, PortIndex port, PKey partition, PortIndex peer);

  /// Does what a new program would: resolves the path again, and joins one more group.
  void probe();

  /// Whether its port is Active and in the partition.
  bool is_up() const;
  /// When it last got the final answer that it needed; nothing while it lacks one.
  std::optional<Instant> ready_at() const { return ready_at_; }
  /// What it lacks, or believes wrongly by what the fabric holds. Empty if nothing.
  std::string fault() const;
  /// The broadcast group as the SA last described it.
  const McMemberRecord& broadcast() const { return broadcast_; }
  /// The requests that got an error status, and those that got no answer.
  std::uint64_t refused() const { return refused_; }
  std::uint64_t timed_out() const { return timed_out_; }

 private:
  struct Membership {
    Gid mgid;
    /// `no_lid` until the SA has granted the join.
    Lid mlid = no_lid;
    /// A join is on its way. It keeps its address through any event, and the next waits for it.
    bool in_flight = false;
  };

  void on_event(PortEvent event);
  void start();
  void join(std::size_t group, Duration backoff);
  void resolve();
  void on_joined(std::size_t group, const McMemberRecord& record);
  /// Whether the SA has refused or not answered. If so it calls `again` after `wait`, unless an
  /// event comes first.
  bool has_failed(const std::optional<MadPacket>& answer, Duration wait,
                  std::function<void()> again);
  void note_if_ready();

  Simulator& simulator_;
  SaClient sa_;
  PKey partition_;
  PortIndex peer_;
  std::optional<unsigned> pkey_index_;
  /// Counts the events after which it started again.
  std::uint64_t starts_ = 0;
  /// The broadcast group comes first.
  std::vector<Membership> groups_;
  McMemberRecord broadcast_{};
  Lid peer_lid_ = no_lid;
  std::optional<Instant> ready_at_;
  std::uint64_t refused_ = 0;
  std::uint64_t timed_out_ = 0;
};

/// A `LinuxHost` on every adapter port that has a cable. The first is the peer of them all.
class LinuxHosts {
 public:
  explicit LinuxHosts(Simulator& simulator, PKey partition = default_pkey);

  const std::deque<LinuxHost>& all() const { return hosts_; }
  void probe();
  /// The faults of the hosts that are up, each with the name of its port.
  std::vector<std::string> faults() const;

 private:
  std::deque<LinuxHost> hosts_;
};

}  // namespace weft::sim
