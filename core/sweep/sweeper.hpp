#pragma once

#include <variant>

#include "core/cluster/election/sm_info.hpp"
#include "core/fabric/scheduling/epoch.hpp"
#include "core/sweep/agenda.hpp"
#include "core/sweep/intrusion.hpp"
#include "core/sweep/pipeline.hpp"
#include "core/sweep/verdict.hpp"

namespace weft {

/// Where a sweep has got to. Each phase but the first waits for an answer.
enum class SweepPhase : std::uint8_t {
  idle,
  /// A member of a cluster asks for the fabric as the last master left it.
  recalling,
  exploring,
  electing,
  /// A new master looks at the switches again, since only it may clear their notes of change.
  claiming,
  /// Tables are read back: a few if nothing has changed, or all at the end of a full sweep.
  auditing,
  programming,
  /// Between two sweeps, run-time partitions are put in force.
  repartitioning,
};

/// The settings that decide when to sweep.
struct SweepRules {
  /// Zero turns periodic sweeps off.
  Duration interval{};
  bool sweep_on_trap = true;
  bool force_heavy_sweep = false;
  bool once = false;
  bool is_clustered = false;
};

/// What discovery has to say.
struct Explored {
  /// The previous topology itself if nothing has changed.
  std::shared_ptr<const Topology> topology;
  ExplorationScope unfinished;
  /// For each link that is up and whose far end is left out, the port and why.
  std::vector<std::string> isolated;
  std::size_t smps = 0;
};

/// What a `Sweeper` asks to have done.
namespace sweep_step {

struct Begin {
  Generation generation;
  Trigger cause;
};
/// In place of `Begin`, for the stages of `repartition_table`.
struct Repartition {
  Generation generation;
  Epoch epoch;
};
/// To be answered with `recalled`.
struct Recall {};
/// To be answered with `explored`.
struct Explore {
  Epoch epoch;
  std::shared_ptr<const Topology> previous;
  ExplorationScope scope;
  /// See `ExplorationTerms`.
  bool trusts_init;
  Lid top_lid;
  /// Those of the last sweep, whose loss is no fault. May be null.
  std::shared_ptr<const Drains> drains;
};
/// To be answered with `elected`.
struct Elect {
  std::shared_ptr<const Topology> topology;
};
/// The SM's own link is down.
struct CutOff {};
/// Another SM has written to the fabric.
struct Intrusion {
  std::shared_ptr<const Topology> topology;
  /// A port that names it as its master.
  PortIndex port;
};
/// To be answered with `stage_ended`.
struct Run {
  const StageRow* stage;
  SweepData data;
};
/// The stages have ended.
struct Conclude {
  SweepData data;
  /// Every device has acknowledged all that it is to hold.
  bool settled;
};
struct Up {
  Census census;
  Duration took;
  std::size_t smps;
};
struct NotUp {
  std::vector<std::string> missing;
};
/// With `--once`.
struct Exit {
  std::string reason;
  int status;
};

using Any = std::variant<Begin, Repartition, Recall, Explore, Elect, CutOff, Intrusion, Run,
                         Conclude, Up, NotUp, Exit>;

}  // namespace sweep_step

/// Decides when to sweep, and leads each sweep through its phases. After any input, its owner
/// calls `take_steps`, and again by `deadline`.
class Sweeper {
 public:
  /// Sweeps are numbered from after `last`. With `afresh`, the first to program keeps no LID.
  Sweeper(SweepRules rules, Generation last, bool afresh);

  /// Abandons the sweep under way for one that trusts nothing to be done.
  void start_over(Instant now);
  /// The election's state has changed, and not in answer to a sweep.
  void role_changed(SmState state, Epoch epoch, Instant now);
  void trap_received(const ExplorationScope& scope, Instant now);
  /// A port has said that an SM runs on it.
  void sm_appeared(Instant now);
  void reloaded(SweepRules rules, Instant now);
  /// An operator asks for a sweep that balances the routes. A full one reads all tables back. Any
  /// SM but the master only explores.
  void commanded(bool full, Instant now);
  /// Run-time partitions have changed.
  void tenants_changed(Instant now);
  /// The SA has been restarted, and may have lost what hosts registered.
  void sa_restarted() { sa_state_lost_.reset(); }

  /// The answers to the steps of the sweep under way. Out of its phase, an answer is ignored.
  void recalled(std::shared_ptr<const Topology> topology);
  void explored(Explored found, Instant now);
  void elected(SmState state, Epoch epoch, Instant now);
  void stage_ended(std::string_view stage, const StageResult& result, Instant now);

  /// Begins the sweep that is due, if none is under way, and returns what is to be done, in order.
  std::vector<sweep_step::Any> take_steps(Instant now);
  std::optional<Instant> deadline() const;

  SweepPhase phase() const { return phase_; }
  Epoch epoch() const { return epoch_; }
  /// That of the last sweep to have begun.
  Generation generation() const { return generation_; }
  std::vector<const StageRow*> running_stages() const;
  /// The latest that is known of the fabric, in any role. Null before the first exploration.
  const std::shared_ptr<const Topology>& topology() const { return topology_; }
  /// Null until a master has given out LIDs, and until it has routed.
  const std::shared_ptr<const Subnet>& subnet() const { return subnet_; }
  const std::shared_ptr<const SubnetView>& view() const { return view_; }
  /// What keeps the subnet from being up.
  const std::vector<std::string>& missing() const { return missing_; }

 private:
  /// How the tables came to be as they are.
  enum class Tables : std::uint8_t {
    programmed,
    /// The topology began as the last master's, and has not been read in full.
    inherited,
    /// The fabric could not be addressed or routed. That is tried again on a change and the timer.
    refused,
  };

  /// The sweep under way.
  struct Current {
    SweepOrder order;
    Instant began;
    std::size_t smps = 0;
    ExplorationScope unfinished;
    std::vector<std::string> isolated;
    std::vector<NodeIndex> audited;
    std::optional<Pipeline> pipeline;
    bool has_explored_again = false;
    bool has_programmed = false;
    bool audits_all = false;
    /// It only starts the SA. See `early_answers_table`.
    bool answers_early = false;
    /// It only puts a reload in force, without reading the whole fabric.
    bool reloads_early = false;
  };

  void enter_epoch(Epoch epoch);
  void stand_down(SmState state);
  void begin(SweepOrder order, Instant now);
  bool begins_repartition(const SweepOrder& order, Instant now);
  void end_repartition(Instant now);
  void explore(SweepPhase phase, ExplorationScope scope);
  bool own_link_is_up() const;
  void end_cut_off(Instant now);
  void decide(Instant now);
  bool looks_again_after_intrusion(const Topology& before, Instant now);
  void audit(Instant now);
  void interrupt_full_audit(Instant now);
  void program(Instant now);
  void end_early_answers(const SweepData& data, Instant now);
  void leave_the_rest_to_next_sweep(Look look, Instant now);
  void run_stages(Instant now);
  void conclude(const SweepData& data, Instant now);
  void end(Instant now);
  void plan_retry(const ExplorationScope& left, Instant now);

  SweepRules rules_;
  SweepPhase phase_ = SweepPhase::idle;
  Current current_;
  Generation generation_;
  Epoch epoch_ = not_master;
  std::vector<sweep_step::Any> steps_;

  Agenda agenda_;
  Backoff backoff_;
  Guid last_audited_{};
  bool afresh_;
  IntrusionWatch watch_;
  /// See `SweepData`. Each lasts until a sweep has published its view.
  bool distrusts_tables_ = false;
  bool retries_refusals_ = false;
  /// All tables are to be read back.
  bool owes_audit_ = false;
  /// The SA is to answer before this master reads the tables, if the fabric is running.
  bool owes_early_answers_ = false;
  /// When the sweep began that the next is to finish and give the verdict on, and its SMPs.
  std::optional<std::pair<Instant, std::size_t>> first_half_;

  Tables tables_ = Tables::programmed;
  std::shared_ptr<const Topology> topology_;
  /// The last state of the fabric that left nothing to do.
  std::shared_ptr<const Topology> settled_;
  std::shared_ptr<const Subnet> subnet_;
  std::shared_ptr<const SubnetView> view_;
  /// That of the last programming, if it refused nothing and no host is still to register.
  std::shared_ptr<const SubnetView> registered_view_;
  std::shared_ptr<const Drains> drains_;
  /// See `SweepData`.
  std::optional<Generation> sa_state_lost_;
  /// What the last programming left undone.
  std::vector<std::string> shortfalls_;
  std::vector<std::string> missing_;
};

}  // namespace weft
