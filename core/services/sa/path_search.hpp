#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/services/sa/path_resolver.hpp"

namespace weft {

/// Why a query cannot be searched at all. The values are the SA's status codes.
enum class PathQueryFault : std::uint16_t {
  none = 0,
  invalid = 0x0200,
  no_records = 0x0300,
  invalid_gid = 0x0500,
  insufficient_components = 0x0600,
};

/// The pairs of LIDs between two ports, in order of preference: first those with equal offsets,
/// which share the fewest links, then all others.
class LidPairs {
 public:
  struct Pair {
    Lid source;
    Lid destination;
    /// The record's Preference field: 0 is best.
    std::uint8_t preference;
  };

  LidPairs() = default;
  LidPairs(LidRange sources, LidRange destinations);

  std::optional<Pair> next();

 private:
  LidRange sources_;
  LidRange destinations_;
  unsigned diagonal_ = 0;
  unsigned step_ = 0;
  unsigned end_ = 0;
};

/// Answers one PathRecord query for unicast paths, a slice at a time.
class PathSearch {
 public:
  /// Gives the end port that has an alias GUID, or `no_port`.
  using AliasFinder = std::function<PortIndex(Guid)>;

  /// `single` is for a Get, which takes the first path. The resolver must outlive the search, and
  /// `find_alias` is used only during this call.
  PathSearch(const PathResolver& resolver, PortIndex requester, const PathRecord& query,
             std::uint64_t mask, bool single, const AliasFinder& find_alias = {});

  /// If there is one, the search is done and finds nothing.
  PathQueryFault fault() const { return fault_; }
  bool done() const { return done_; }
  /// Tries at most `budget` more paths, and appends those that exist. It returns `done()`.
  bool advance(std::size_t budget, std::vector<PathRecord>& records);

  /// The last path that was refused, if any.
  const std::optional<PathDecision>& last_refusal() const { return last_refusal_; }
  /// For the operator, if nothing was found: the fault, or why the last path was refused.
  std::string reason() const;

 private:
  /// The end ports that one side of the query stands for, and the one at hand.
  struct Side {
    PortIndex first = 0;
    PortIndex end = 0;
    PortIndex at = 0;
    /// As the query gave them.
    std::optional<Gid> gid;
    std::optional<Lid> lid;
  };

  void refuse(PathQueryFault fault, std::string reason);
  void find_ports(Side& side, const AliasFinder& find_alias);
  PortIndex port_of(Gid gid, bool may_be_remote, const AliasFinder& find_alias) const;
  bool is_local(Gid gid) const;
  /// Whether the side's port at hand has LIDs, and the requester may know of it.
  bool offers(const Side& side);
  void open_pair();
  void next_pair();
  void try_path(const LidPairs::Pair& pair, std::vector<PathRecord>& records);

  const PathResolver& resolver_;
  const Subnet& subnet_;
  PortIndex requester_;
  PathResolver::Query query_;
  Side source_;
  Side destination_;
  LidPairs pairs_;
  bool single_;
  /// NumbPath, which counts for each pair of ports.
  unsigned most_per_pair_ = ~0U;
  unsigned found_in_pair_ = 0;
  bool done_ = false;
  PathQueryFault fault_ = PathQueryFault::none;
  std::string fault_reason_;
  PortIndex last_hidden_ = no_port;
  std::optional<PathDecision> last_refusal_;
};

}  // namespace weft
