#pragma once

#include <functional>

#include "core/base/time.hpp"
#include "core/fabric/scheduling/node_job.hpp"
#include "core/fabric/topology/settings.hpp"
#include "core/stages/subnet_view.hpp"

namespace weft {

class Proof;
class Tenants;
struct Drains;
struct DryRunStep;
struct TakeoverState;

/// What the stages of one sweep work from. Each adds its output.
struct SweepData {
  /// As discovery found it.
  std::shared_ptr<const Topology> topology;
  /// No LID and no table that is found in the fabric is kept.
  bool afresh = false;
  /// See `RouteRequest`.
  bool rebalance = false;
  /// Another SM has written, so no table is known until it has been read or written again.
  bool distrusts_tables = false;
  /// What devices have refused is sent again.
  bool retries_refusals = false;
  bool is_clustered = false;
  /// The table is `early_answers_table`, and a whole sweep follows.
  bool answers_early = false;
  /// The last view, if devices hold all of it and nothing but the fabric has changed since. Stages
  /// then visit only the nodes that differ.
  std::shared_ptr<const SubnetView> settled;
  /// If there are any, stages read back what these nodes hold from `view`, and program nothing.
  std::vector<NodeIndex> audited;
  /// The last sweep of this epoch that found the SA's state missing, or 0. Each new one makes every
  /// port owe a reregistration. Empty until the multicast stage has said.
  std::optional<Generation> sa_state_lost;

  /// What the last master left to this member of a cluster. Null once that has been taken up.
  std::shared_ptr<const TakeoverState> takeover;
  /// The tables are taken on trust from the last master, and have yet to be read.
  bool on_trust = false;
  /// The configured ones, with an M_Key that a restart or a takeover would find.
  PortSettings port_settings;
  /// The run-time partitions.
  std::shared_ptr<const Tenants> tenants;
  /// Set if only those have changed: the P_Key tables of the last view.
  std::shared_ptr<const PKeyTables> earlier_pkeys;
  /// The ports that must join their groups again, though the SA has lost nothing.
  std::vector<PortIndex> rejoining;
  /// What each port is to have. `view` has only the LIDs that ports have confirmed.
  std::shared_ptr<const LidMap> lids;
  SubnetView view;
  /// The proof of the view's unicast routes.
  std::shared_ptr<const Proof> proof;
  /// See `RouteDecision`.
  bool unbalanced = false;
  bool deferred = false;
  /// When the next quarantine, or the next job's lifetime, ends.
  std::optional<Instant> next_release;
  /// What the operator has taken out of use, and whether a port may have to be disabled or enabled.
  std::shared_ptr<const Drains> drains;
  bool switches_ports = false;
  /// Some host is still to be told to register again.
  bool owes_reregistration = false;
  /// What the SA now answers from. Null if that is still the last sweep's view.
  std::shared_ptr<const SubnetView> published;

  /// What the results so far add up to.
  JobReport report;
  std::vector<std::string> refusals;
  bool tables_differ = false;
  /// Ports that lack some of their tables.
  std::vector<PortIndex> unready;

  bool is_audit() const { return !audited.empty(); }
  bool is_registered() const { return published && !owes_reregistration; }
};

/// How a stage has ended.
struct StageResult {
  JobReport report;
  /// Adds the stage's output, if later stages need more than to know that it is done.
  std::function<void(SweepData&)> output;
  /// Why all or a part of the fabric cannot be brought up, however often it is tried.
  std::string refusal;
  /// There is no output, so the stages that need it are left out.
  bool failed = false;
  /// The refusal ends the daemon, so that an SM with the right files can take over.
  bool is_fatal = false;
  /// An audit has found a table that is not as it was written.
  bool differs = false;
};

/// One row of the table of stages.
struct StageRow {
  std::string_view name;
  /// The outputs of earlier rows. The stage runs once it has them all.
  std::vector<std::string_view> inputs;
  std::string_view output;
  std::string_view actor;
  /// What `weft plan` runs in the actor's place. Without one, plans leave the stage out.
  StageResult (*dry_run)(const DryRunStep&) = nullptr;
  /// A stage that is not due counts as done. Without this, it is always due.
  bool (*is_due)(const SweepData&) = nullptr;
  /// A port at which it fails is not activated.
  bool gates_links = false;
  /// It reads its tables back in an audit.
  bool audits = false;
};

/// The stages that follow the election, for the daemon and for `weft plan`.
std::span<const StageRow> stage_table();

}  // namespace weft
