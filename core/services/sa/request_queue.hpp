#pragma once

#include <deque>
#include <list>
#include <unordered_map>

#include "core/services/queries/sa_mad.hpp"

namespace weft {

/// Requests that wait: in order for each sender, and in turns across senders, so that one that
/// floods the SA delays only itself.
class RequestQueue {
 public:
  struct Limits {
    std::size_t in_all;
    std::size_t per_sender;
    /// What a sender may have waiting once the queue is half full.
    std::size_t share;
  };

  explicit RequestQueue(Limits limits) : limits_(limits) {}

  bool has_room_for(Guid sender) const;
  /// Needs room for the request's `requester`.
  void push(SaRequest request);
  std::optional<SaRequest> pop();
  /// The sender whose turn it is, and the way to pass it over. Both need a request.
  Guid next_sender() const { return turns_.front(); }
  void skip_turn();

  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }

 private:
  Limits limits_;
  std::unordered_map<Guid, std::list<SaRequest>> waiting_;
  std::deque<Guid> turns_;
  std::size_t size_ = 0;
};

}  // namespace weft
