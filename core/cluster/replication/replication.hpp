#pragma once

#include <bitset>

#include "core/base/time.hpp"
#include "core/cluster/replication/feed.hpp"

namespace weft {

/// Tells connections apart. None is used twice.
using LinkId = std::uint64_t;

/// Something that the operator should hear of a member.
struct MemberNews {
  enum class Kind : std::uint8_t { joined, lost, in_sync, resync, too_large, differs, agrees };

  Kind kind = Kind::joined;
  std::string member;
  Guid port{};
  /// For `differs`, the keys.
  std::vector<std::string> keys;
};

/// What replication wants done.
struct ReplicationEffects {
  std::vector<std::pair<LinkId, Frame>> frames;
  std::vector<MemberNews> news;
  /// The link to the leader is lost, which is a reason to poll it and no more.
  bool poll_leader = false;
};

/// One member's side of all its links, without I/O or a clock. A master never waits in it.
class Replication {
 public:
  static constexpr std::chrono::milliseconds heartbeat_period{100};
  /// A member whose heartbeats stay away for so many periods is lost.
  static constexpr unsigned most_unanswered = 10;

  explicit Replication(std::string name, std::size_t largest_state = Replica::largest_state);

  void set_standing(const Standing& standing);
  void set_digests(Digests digests);
  /// A stream that is later than all that this member knows of, and differs by `salt`.
  std::uint64_t next_stream(std::uint16_t salt) const;
  /// Begins a spell as master. Nothing is sent until every section has been given in full.
  Inheritance lead(std::uint64_t stream, Watermark needed, Instant now);
  /// Ends that spell. Its state becomes this member's copy, until another master sends a later one.
  void retire(Instant now);
  /// Records a master's changes. It returns the members that may think that they have everything:
  /// they must be told of the new `mark` before any client is told of the changes.
  std::vector<Guid> commit(StateChanges changes, Instant now);

  void link_up(LinkId link, std::string name);
  void link_down(LinkId link);
  void receive(LinkId id, Frame frame, Instant now);
  /// Must be called every `heartbeat_period`.
  void tick();

  /// A master's own, or the last one that a standby had in full.
  Watermark mark() const { return is_leading() ? mark_ : replica_.mark(); }
  const RecordStore& records() const { return is_leading() ? store_ : replica_.records(); }
  /// A standby's records, if they have everything up to `needed`.
  const RecordStore* complete_copy(Watermark needed) const;
  /// The same if they are as the master's were at some time. Null on a master.
  const RecordStore* whole_copy() const {
    return replica_.holds(replica_.mark()) ? &replica_.records() : nullptr;
  }
  /// The mark of the member on a port, if it is connected.
  std::optional<Watermark> mark_of(Guid port) const;
  /// The ports of the connected members, but for the master that this one follows: the link to a
  /// dead host lasts for longer than a takeover.
  std::vector<Guid> candidates() const;
  /// This member first.
  std::vector<MemberStatus> status(Instant now) const;
  /// Makes the frames that are due.
  ReplicationEffects take_effects(Instant now);

 private:
  /// The oldest change that a member is known to lack.
  struct Arrears {
    Watermark owed;
    std::optional<Instant> since;

    void update(Watermark held, Watermark wanted, Instant now);
    std::optional<Duration> lag(Watermark held, Watermark wanted, Instant now) const;
  };

  struct Link {
    std::string name;
    /// The last frame from it, without its update.
    std::optional<Frame> last;
    Digests digests;
    std::vector<std::string> differences;
    std::optional<Feed> feed;
    Arrears arrears;
    std::uint64_t sent = 0;
    /// Periods since its last frame. Heartbeats stop at the limit, which bounds the buffers.
    unsigned unanswered = 0;
    bool owes_frame = true;
    bool owes_digests = true;
    bool is_refused = false;

    bool is_connected() const { return last && unanswered < most_unanswered; }
  };

  bool is_leading() const { return mark_.stream != 0; }
  Watermark masters_mark() const;
  Watermark raised_by_frames(Watermark needed) const;
  void record(RecordChange change, bool& changed);
  void take_update(Link& link, Update update, Instant now);
  /// Whether a member is to have this master's state.
  bool is_owed_state(const Frame& last) const;
  void serve(Link& link);
  void compare_digests(Link& link);
  void lose(const Link& link);
  void tell(MemberNews::Kind kind, const Link& link);
  void update_arrears(Instant now);

  std::string name_;
  Standing standing_;
  Digests digests_;
  std::map<LinkId, Link> links_;
  /// The last status of members whose links have closed, by port.
  std::map<Guid, MemberStatus> departed_;
  ReplicationEffects effects_;

  RecordStore store_;
  Watermark mark_;
  std::uint64_t latest_stream_ = 0;
  std::uint64_t last_serial_ = 0;
  std::bitset<section_count> given_;
  std::set<Guid> believers_;

  Replica replica_;
  /// The mark in the leader's last frame.
  Watermark announced_;
  Arrears arrears_;
};

}  // namespace weft
