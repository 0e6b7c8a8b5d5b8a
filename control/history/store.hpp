#pragma once

#include <unordered_map>

#include "control/history/counter_table.hpp"
#include "control/history/event_table.hpp"
#include "control/history/facts.hpp"

namespace weft::history {

/// The name of a history in the cache folder.
inline constexpr const char* file_name = "weft-history.db";

/// Writes a history, and keeps it within its size. One thread uses it, and waits for the disk.
/// Each call stores all or nothing. After a `DatabaseError`, make a new one.
class Store {
 public:
  /// `limit` is in bytes, for the database and its write-ahead log together.
  Store(std::string path, std::int64_t limit);

  /// Renames a history that is damaged, and returns its new path.
  static std::string set_aside(const std::string& path);

  bool has_moved() const { return database_.has_moved(); }

  void add(std::span<const EventRecord> events);
  void add(const CounterPoll& poll);
  /// Returns each change in words, but none of a history's first configuration.
  std::vector<std::string> record(const Configuration& configuration, const std::string& user,
                                  Moment time);
  void record(const Subnet& subnet, Moment time);
  /// What only a master knows.
  void record(const Drains& drains, const std::string& engine, Moment time);

 private:
  /// The nodes whose facts can differ from those that are stored. It ends those of lost nodes.
  std::vector<NodeIndex> nodes_to_record(const Subnet& subnet, Moment time);
  void transact(const std::function<void()>& write);
  /// The time for facts of a part. Those that are its first have held since anyone knows.
  Moment time_for(std::string_view part, Moment time);
  void make_room();
  bool forget_something(std::int64_t room);

  std::string path_;
  std::int64_t limit_;
  Database database_;
  CounterWriter counters_{database_};
  /// The last to have been recorded, and a digest of each node's stored facts.
  std::optional<Subnet> subnet_;
  std::unordered_map<Guid, std::size_t> digests_;
  /// Kept only here, to tell when one changes.
  Facts secrets_;
};

}  // namespace weft::history
