#include "messages/events/cabling.hpp"

#include "actors/replicated_file.hpp"
#include "actors/stage.hpp"
#include "core/fabric/discovery/changes.hpp"
#include "core/inspect/cabling/cabling_check.hpp"
#include "messages/inspection.hpp"

namespace weft {
namespace {

/// The check waits for this long, so that it takes no time from a repair, and a burst of changes
/// costs one.
constexpr std::chrono::milliseconds check_delay{250};
/// Of the new findings of one check, and of those that have gone.
constexpr std::size_t most_findings_told = 200;

/// Nothing has been accepted if it has no device.
Cabling parse_accepted(const SourceText& text, Diagnostics& diagnostics) {
  return parse_cabling(text, diagnostics).value_or(Cabling());
}

/// Owns the accepted cabling, and how the fabric was first seen.
class CablingWatch : public Stage<CablingActor> {
 public:
  static constexpr const char* name = "cabling";

  CablingWatch(Handle::pointer actor, const Services& services)
      : Stage(actor, services, name),
        accepted_(services, events, "weft-cabling", parse_accepted, format_cabling) {}

  Handle::behavior_type make_behavior() {
    return {
        [this](const SmpResults& batch) { absorb(batch); },
        [this](const RunStage& request) { follow(request); },
        [this](Tick) { tell_news(); },
        [this](const CheckCabling& request) {
          tell_news();
          return CablingChecked{report_on(request)};
        },
        [this](const AcceptCabling& change) {
          accepted_.set(context, *change.cabling);
          report_.reset();
          faultless_.reset();
          told_.clear();
          first_seen_ = {};
          return Done{};
        },
    };
  }

 private:
  void follow(const RunStage& request) {
    if (begin(request.context)) {
      accepted_.take_over(context);
      faultless_.reset();
      report_.reset();
    }
    if (!due_) self->delayed_send(Handle(self), check_delay, Tick{});
    due_ = {request.data.view.subnet->topology, context.configuration, *request.data.drains};
    if (options().sweep.once) tell_news();
    request.answer({});
  }

  std::shared_ptr<const CablingReport> report_on(const CheckCabling& request) {
    if (report_ && request.topology == checked_.topology &&
        request.configuration == checked_.configuration && request.drains == checked_.drains)
      return report_;
    const Cabling* const file = request.configuration->expected_cabling.get();
    const bool has_accepted = !accepted_->devices.empty();
    const CablingTerms terms{file != nullptr ? *file
                             : has_accepted  ? *accepted_
                                             : first_seen_,
                             file != nullptr ? CablingBasis::file
                             : has_accepted  ? CablingBasis::accepted
                                             : CablingBasis::first_seen,
                             request.drains, request.configuration->partitions.get()};
    checked_ = request;
    return report_ = std::make_shared<const CablingReport>(check_cabling(request.topology, terms));
  }

  /// Hosts reboot all day, and what is missing is no finding against the fabric as first seen.
  bool brings_no_news(const CheckCabling& due) const {
    return faultless_ && due.configuration == faultless_->configuration &&
           due.drains == faultless_->drains &&
           lacks_only_hosts(*faultless_->topology, *due.topology);
  }

  void tell_news() {
    if (due_ && brings_no_news(*due_)) {
      // A later snapshot has more in common with the next.
      if (due_->topology->nodes().size() == faultless_->topology->nodes().size()) faultless_ = due_;
      due_.reset();
    }
    if (!due_) return;
    const auto report = report_on(*std::exchange(due_, std::nullopt));
    faultless_.reset();
    if (report->basis == CablingBasis::first_seen) {
      note_first_sight(first_seen_, report->inventory.tiers());
      if (report->findings.empty()) faultless_ = checked_;
    }
    warn_of_planes(report->inventory.topology());

    auto gone = std::exchange(told_, {});
    std::size_t news = 0;
    for (const Finding& finding : report->findings) {
      told_.emplace(finding.text, finding);
      if (gone.erase(finding.text) > 0 || ++news > most_findings_told) continue;
      // What goes while Weft watches has had its warning from discovery.
      const bool is_known = has_told_ && finding.kind == Finding::Kind::missing;
      events.publish(CablingFault{{finding}, is_known ? Severity::verbose : Severity::warning});
    }
    for (const auto& [text, finding] : gone | std::views::take(most_findings_told))
      events.publish(CablingMended{{finding}});
    has_told_ = true;
  }

  void warn_of_planes(const Topology& topology) {
    for (const PortIndex port : topology.port_indices()) {
      if (has_warned_of_planes_) return;
      has_warned_of_planes_ = topology.has_capability2(port, capability2::speed_xdr);
      if (has_warned_of_planes_)
        events.publish(PlanesUnsupported{Place::of_node(topology, topology.port(port).node)});
    }
  }

  ReplicatedFile<Cabling> accepted_;
  Cabling first_seen_;
  /// The last sweep's fabric, until it has been checked.
  std::optional<CheckCabling> due_;
  CheckCabling checked_;
  /// The last check that was told, if it was against the first sight and found nothing.
  std::optional<CheckCabling> faultless_;
  std::shared_ptr<const CablingReport> report_;
  /// By their texts.
  std::map<std::string, Finding> told_;
  bool has_told_ = false;
  bool has_warned_of_planes_ = false;
};

const StageActorEntry<CablingWatch> cabling_entry;

}  // namespace
}  // namespace weft
