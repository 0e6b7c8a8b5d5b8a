#pragma once

#include <deque>
#include <memory>

#include "core/fabric/discovery/scope.hpp"
#include "core/fabric/discovery/switch_settings.hpp"
#include "core/fabric/scheduling/smp_job.hpp"
#include "core/fabric/topology/port_id.hpp"

namespace weft {

/// What one exploration leaves for the next.
struct ExplorationMemory {
  /// Whether the far end of a link has long given no answer, not even to a poll.
  bool is_silent(PortId port) const;

  /// For a switch's port 0, and for a port with a link: the explorations in a row in which that
  /// switch, or the far end, did not answer.
  std::map<PortId, unsigned> strikes;
  /// Why the far end of a link that is up is left out of the topology.
  std::map<PortId, std::string> isolated;
  /// The silent links that have answered a `SilentLinkPoll`, and whose M_Key that was tried with.
  std::map<PortId, Guid> answering;
  /// How many such polls there have been, and the link that was polled last.
  unsigned polls = 0;
  PortId last_polled;
  /// The switches whose note of a change was cleared, and whose ports then went unread.
  std::set<Guid> changed;
  /// The stored cabling, which tells whose M_Key to use before a node has said who it is.
  std::shared_ptr<const Neighbors> neighbors = std::make_shared<const Neighbors>();
  SwitchSettings switches;
};

struct ExplorationTerms {
  Generation generation = 0;
  ExplorationScope scope;
  /// Only the master clears a switch's note that a port has changed state.
  bool may_write = false;
  /// The last exploration has just ended, so the links that it saw in Init are not read again:
  /// arming them will show any change.
  bool trusts_init = false;
  /// A new switch whose table cannot hold this LID is left out.
  Lid top_lid = no_lid;
  /// The local port, whose M_Key the first SMP needs.
  Guid own_port{};
  /// Silent links are left to `SilentLinkPoll`, so that no repair waits for their timeouts.
  bool skips_silent_links = false;
};

/// Finds out by directed routes how the fabric differs from the last topology. It goes outwards
/// from the SM in waves, so no SMP crosses a link that the switch before it has not vouched for.
class ExplorationJob final : public SmpJob {
 public:
  /// A known switch is kept through this many explorations without an answer.
  static constexpr unsigned most_strikes = 3;

  /// `previous` may be null. The memory outlives the job.
  ExplorationJob(std::shared_ptr<const Topology> previous, ExplorationTerms terms,
                 ExplorationMemory& memory);

  void produce(std::vector<SmpRequest>& requests, std::size_t room) override;
  void absorb(const SmpResult& result) override;

  /// For when the job is over. It is `previous` itself if nothing has changed, and if the SM's own
  /// port did not answer.
  std::shared_ptr<const Topology> topology() const { return result_; }
  /// What did not answer or was left out, to be tried again.
  const ExplorationScope& unfinished() const { return unfinished_; }
  std::size_t smps() const { return smps_; }

 private:
  enum class Task : std::uint8_t {
    identify,
    switch_info,
    clear_change,
    port_info,
    plain_port_info,
    description,
    probe,
    recheck,
  };

  struct Visit {
    /// The look that waits for a wave, and that of the last wave.
    Look due = Look::none;
    Look taken = Look::none;
    std::uint8_t count = 0;
    std::uint8_t silences = 0;
    bool state_changed = false;
    bool described = false;
  };

  /// A port whose far end claims to be one that is cabled elsewhere.
  struct Claim {
    PortIndex exit;
    NodeInfo info;
  };

  // exploration.cpp: which node is asked what, and when.
  void advance();
  bool start_wave();
  bool reread_end_ports();
  void look_at(NodeIndex node, Look look);
  void ask(Task task, PortIndex port, const Smp& smp);
  void read_port(PortIndex port);
  void describe(PortIndex end_port);
  void on_identity(const SmpResult& result);
  void on_switch_info(PortIndex port0, const SmpResult& result);
  void on_silent_switch(NodeIndex node);
  void on_port_info(PortIndex index, const SmpResult& result);
  void on_unread_port(PortIndex index);
  void read_external_ports(NodeIndex node);
  void finish();

  // cabling.cpp: what the answers say about cables.
  static bool is_valid(const NodeInfo& info);
  NodeIndex add_node(const NodeInfo& info);
  void follow_link(PortIndex exit, bool is_new);
  bool leaves_to_poll(PortIndex exit);
  void note_silence(PortIndex exit);
  void probe(Task task, PortIndex exit);
  void on_probe(PortIndex exit, const SmpResult& result);
  void on_unanswered_probe(PortIndex exit, const SmpResult& result);
  PortIndex rival_of(PortIndex exit, const NodeInfo& info) const;
  void accept(PortIndex exit, const NodeInfo& info);
  bool recheck_claim();
  void on_recheck(PortIndex rival, const SmpResult& result);
  void cut(PortIndex port);
  void isolate(PortIndex exit, std::string reason);
  void isolate_switch(NodeIndex node, const std::string& reason);
  void drop_half_links();

  std::shared_ptr<const Topology> previous_;
  ExplorationTerms terms_;
  ExplorationMemory& memory_;
  Topology work_;
  std::vector<Visit> visits_;
  std::vector<NodeIndex> due_;
  /// By port: a probe has crossed its link in this exploration.
  std::vector<bool> confirmed_;
  /// The end ports that `previous_` does not have.
  std::unordered_map<Guid, PortIndex> new_end_ports_;
  std::deque<Claim> claims_;
  std::deque<SmpRequest> waiting_;
  std::size_t outstanding_ = 0;
  std::size_t smps_ = 0;
  bool routes_are_stale_ = false;
  bool touched_ = false;
  bool over_ = false;
  std::shared_ptr<const Topology> result_;
  ExplorationScope unfinished_;
};

}  // namespace weft
