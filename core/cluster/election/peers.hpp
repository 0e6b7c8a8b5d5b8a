#pragma once

#include <vector>

#include "core/base/time.hpp"
#include "core/cluster/election/sm_info.hpp"
#include "core/cluster/election/watermark.hpp"
#include "core/fabric/topology/topology.hpp"

namespace weft {

/// An end port on which a subnet manager runs.
struct SmPort {
  Guid guid{};
  DirectedRoute route;
  /// Safe to print.
  std::string name;
  /// The local port's MasterSMLID names it.
  bool is_named_master = false;
};

/// What an exploration says that matters to an election.
struct Exploration {
  Guid local{};
  /// The other ports with IsSM.
  std::vector<SmPort> others;
  /// The local node was the only one found.
  bool isolated = false;

  static Exploration of(const Topology& topology);
};

/// Another subnet manager, and how the conversation with it stands.
struct Peer {
  SmPort port;
  /// Its last answer. Empty until it answers, and once it has been silent for too long.
  std::optional<SmInfo> info;
  /// How far its copy of the replicated state has got, by that answer.
  Watermark copy;
  /// See `CallingCard`.
  bool is_member = false;
  bool is_yielding = false;
  /// Its activity count, and when that was first seen.
  std::optional<std::uint32_t> activity;
  Instant active_at;
  /// When the oldest unanswered poll was sent.
  std::optional<Instant> silent_since;
  Instant next_poll;
  /// When it last answered, or else when it was found.
  Instant heard_at;
  /// When its last calling card came, or a standby's patience earlier if it may be exploring.
  std::optional<Instant> asked_at;
  /// It was master when last heard of, and its process has not been seen to end.
  bool was_master = false;
  /// As master it has sent calling cards, so it is a Weft, which answers however busy it is.
  bool is_weft = false;
  /// Whether the last exploration found it. Otherwise it is known from its own requests.
  bool explored = false;
  /// A decision waits for its answer.
  bool awaited = false;
  /// Which of `ElectionRules::m_keys` it is asked with.
  std::size_t m_key_index = 0;
  /// Whether it has answered without its SM_Key since the last poll, and after how many in a row.
  bool hides_sm_key = false;
  std::size_t hidden_answers = 0;
  /// It has a different SM_Key.
  bool foreign = false;
  /// It answers as master, but its activity count stands still.
  bool hung = false;
  /// The last digest of its configuration that was found to differ, or 0.
  std::uint32_t differing_digest = 0;

  /// Whether it takes part in the election, and is in this state.
  bool is(SmState state) const { return info && !foreign && !hung && info->state == state; }
  /// Whether it waits for another to be master, and would take over if none does.
  bool stands_by() const {
    return is(SmState::standby) || (is(SmState::not_active) && is_yielding);
  }
};

/// The other subnet managers. There are few.
class Peers {
 public:
  /// Requests can introduce this many. Explorations are not limited.
  static constexpr std::size_t most_introduced = 64;

  /// Keeps exactly these ports, with their new routes. New ones are `awaited`.
  void replace(const std::vector<SmPort>& ports, Instant now);
  /// Notes the way to an SM that sent a request. Null if there is no room for it.
  Peer* introduce(Guid guid, const DirectedRoute& route, Instant now);
  /// Forgets the SMs that only their own requests vouched for, and that do not answer.
  void drop_strangers(Instant silent_before);

  Peer* find(Guid guid);
  const Peer* find(Guid guid) const;
  /// The one of highest rank in any of these states, or null.
  const Peer* best(std::initializer_list<SmState> states) const;
  bool any_awaited() const;
  bool empty() const { return peers_.empty(); }
  std::vector<Peer>& all() { return peers_; }
  const std::vector<Peer>& all() const { return peers_; }
  /// Safe to print, also for an unknown GUID.
  std::string name(Guid guid) const;

 private:
  std::vector<Peer> peers_;
};

}  // namespace weft
