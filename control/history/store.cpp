#include "control/history/store.hpp"

#include <filesystem>

namespace weft::history {
namespace {

/// The history does not grow into the last of a disk, which the daemon's other state needs more.
constexpr std::int64_t disk_reserve = 256 << 20;
constexpr std::int64_t least_room = 4 << 20;
constexpr std::int64_t longest_log = 4 << 20;

}  // namespace

Store::Store(std::string path, std::int64_t limit)
    : path_(std::move(path)), limit_(limit), database_(path_, Database::Access::write) {
  const std::int64_t log_size = std::min(limit / 16, longest_log);
  database_.script(fmt::format("PRAGMA wal_autocheckpoint = {}; PRAGMA journal_size_limit = {}",
                               log_size / Database::page_size, log_size));
}

std::string Store::set_aside(const std::string& path) {
  std::string rejected = path + ".rejected";
  std::error_code error;
  std::filesystem::rename(path, rejected, error);
  if (error) throw DatabaseError("it is damaged, and cannot be renamed: " + error.message());
  std::filesystem::remove(rejected + "-wal", error);
  std::filesystem::rename(path + "-wal", rejected + "-wal", error);
  return rejected;
}

void Store::transact(const std::function<void()>& write) {
  database_.run("BEGIN IMMEDIATE");
  write();
  make_room();
  database_.run("COMMIT");
}

void Store::add(std::span<const EventRecord> events) {
  if (events.empty()) return;
  transact([&] {
    for (const EventRecord& event : events) add_event(database_, event);
    // An hour's worth goes at a time, so that most transactions need not touch the oldest pages.
    const auto before = std::chrono::floor<std::chrono::hours>(events.back().time);
    while (forget_verbose_events(database_, before - verbose_events_kept)) continue;
  });
}

void Store::add(const CounterPoll& poll) {
  transact([&] { counters_.add(poll); });
}

Moment Store::time_for(std::string_view part, Moment time) {
  if (database_.mark(part) != 0) return time;
  database_.raise_mark(part, time);
  if (facts_begin(database_) == Moment()) note_facts_begin(database_, time);
  return {};
}

std::vector<std::string> Store::record(const Configuration& configuration, const std::string& user,
                                       Moment time) {
  constexpr std::string_view scope = "configuration";
  Facts secrets;
  Facts facts = facts_of(configuration, secrets);
  std::vector<std::string> texts;
  transact([&] {
    const Facts stored = standing_facts(database_, scope);
    for (const auto& [subject, secret] : secrets) {
      if (secrets_.contains(subject) && secrets_.at(subject) != secret) {
        facts[subject] = fmt::format("(secret of {})", control::utc_text(time));
      } else if (stored.contains(subject)) {
        facts[subject] = stored.at(subject);
      }
    }
    time = time_for(scope, time);
    for (const Change& change : replace_facts(database_, scope, std::move(facts), time, user)) {
      if (time != Moment()) texts.push_back(change_json(database_, change).at("text"));
    }
  });
  secrets_ = std::move(secrets);
  return texts;
}

std::vector<NodeIndex> Store::nodes_to_record(const Subnet& subnet, Moment time) {
  const Topology& topology = *subnet.topology;
  const auto end_if_lost = [&](Guid node) {
    if (topology.find_node(node) != no_node) return;
    digests_.erase(node);
    replace_facts(database_, control::hex(node), {}, time);
  };
  if (!subnet_) {
    std::vector<Guid> stored;
    Rows row = database_.query("SELECT DISTINCT scope FROM facts WHERE until IS NULL");
    while (row.next()) {
      if (const auto site = Site::parse(row.text(0))) stored.push_back(site->node);
    }
    std::ranges::for_each(stored, end_if_lost);
    return NodeSelection().nodes(topology);
  }
  const TopologyDifference difference(subnet_->topology->revisions(), topology);
  for (const NodeIndex node : difference.lost()) end_if_lost(subnet_->topology->node(node).guid());
  std::vector<NodeIndex> nodes = select_changed(*subnet_, subnet).nodes(topology);
  // A node that has only got an alias does not count as changed.
  nodes.insert(nodes.end(), difference.edited().begin(), difference.edited().end());
  return nodes;
}

void Store::record(const Subnet& subnet, Moment time) {
  transact([&] {
    time = time_for("fabric", time);
    for (const NodeIndex index : nodes_to_record(subnet, time)) {
      const Node& node = subnet.topology->node(index);
      const std::size_t digest = digest_of(subnet, index);
      if (std::exchange(digests_[node.guid()], digest) == digest) continue;
      name_node(database_, node.guid(), node.label());
      replace_facts(database_, control::hex(node.guid()), facts_of(subnet, index), time);
    }
  });
  subnet_ = subnet;
}

void Store::record(const Drains& drains, const std::string& engine, Moment time) {
  constexpr std::string_view scope = "master";
  Facts facts = facts_of(drains);
  facts[{"routing", "engine"}] = engine;
  if (facts == standing_facts(database_, scope)) return;
  transact([&] { replace_facts(database_, scope, std::move(facts), time_for(scope, time)); });
}

void Store::make_room() {
  const auto bytes = [&](const char* pages) {
    return database_.number(pages) * Database::page_size;
  };
  const std::int64_t size = bytes("PRAGMA page_count");
  std::error_code unknown;
  const std::int64_t free = std::filesystem::space(path_, unknown).available;
  const std::int64_t possible =
      unknown ? limit_ : size + std::max<std::int64_t>(free - disk_reserve, 0);
  // The last eighth is for the write-ahead log, and for what is added before anything goes.
  const std::int64_t room = std::min(limit_, std::max(possible, least_room)) / 8 * 7;
  while (size - bytes("PRAGMA freelist_count") > room && forget_something(room)) continue;
  if (size > limit_ / 16 * 15) database_.script("PRAGMA incremental_vacuum");
}

/// Neither counters nor a flood of events can displace all of the other.
bool Store::forget_something(std::int64_t room) {
  if (counters_.size() > room / 3 * 2) return counters_.forget_some();
  if (forget_verbose_events(database_, Moment::max())) return true;
  const std::optional<Moment> time = forget_oldest_events(database_);
  return forget_facts(database_, time.value_or(Moment::max())) || time || counters_.forget_some();
}

}  // namespace weft::history
