#include "control/recorder/history_commands.hpp"

#include "control/history/times.hpp"
#include "control/recorder/event_json.hpp"
#include "control/recorder/recorder.hpp"

namespace weft::control {
namespace {

/// A subscriber that has missed more asks again, so that none holds much memory.
constexpr std::size_t longest_backlog = 4096;

Recorder& recorder_of(const Call& call) {
  if (const auto& recorder = call.dispatcher.terms().recorder) return *recorder;
  throw Refused("no_history",
                "this daemon keeps no history: history_max_size is 0, or it is a simulation "
                "without OSM_CACHE_DIR");
}

history::EventFilter filter_of(history::Database& database, const TapTerms& terms) {
  history::EventFilter filter{terms.least};
  for (const Topic topic : terms.topics) filter.topics.emplace_back(to_string(topic));
  if (!terms.filters_nodes()) return filter;
  history::Sites& sites = filter.sites.emplace();
  for (history::Rows row = database.query("SELECT guid, name FROM nodes"); row.next();) {
    if (terms.admits(Place{row.guid(0), std::string(row.text(1))})) sites.insert({row.guid(0)});
  }
  return filter;
}

}  // namespace

std::string ask_history(const Call& call, history::Answerer answer) {
  Recorder& recorder = recorder_of(call);
  std::shared_ptr<const Subnet> subnet;
  try {
    recorder.look(call.dispatcher.daemon());
    const SweepState state = call.dispatcher.daemon().sweep_state();
    subnet = !state.subnet && state.topology ? subnet_as_found(state.topology) : state.subnet;
  } catch (const NoAnswer&) {
    // The history is wanted most when the daemon is in trouble, and has names of its own.
    subnet = nullptr;
  }
  const auto line = std::make_shared<std::string>();
  recorder.read([line, answer, request = call.request, subnet](history::Database& database) {
    *line = answer(database, {request, subnet, history::present()});
  });
  return std::move(*line);
}

void resume_tap(const Call& call, TapTerms& terms, Json& answer) {
  const auto backlog = std::make_shared<history::Backlog>();
  try {
    recorder_of(call).read([backlog, terms](history::Database& database) {
      *backlog = events_after(database, filter_of(database, terms), *terms.after, longest_backlog);
    });
  } catch (const Refused& refusal) {
    if (refusal.code != "no_history") throw;
    // The tap has the recent events of this run, and counts those that it lacks.
    answer["complete"] = *terms.after >= first_position();
    return;
  }
  answer["complete"] = backlog->is_complete;
  terms.after = backlog->position;
  terms.backlog = std::move(backlog->lines);
  if (!backlog->has_more) return;
  answer["resume_after"] = backlog->position;
  terms.is_cut_short = true;
  terms.follow = false;
}

}  // namespace weft::control
