#include "core/services/sa/request_queue.hpp"

namespace weft {

bool RequestQueue::has_room_for(Guid sender) const {
  if (size_ >= limits_.in_all) return false;
  const auto found = waiting_.find(sender);
  const std::size_t limit = size_ < limits_.in_all / 2 ? limits_.per_sender : limits_.share;
  return found == waiting_.end() || found->second.size() < limit;
}

void RequestQueue::push(SaRequest request) {
  auto& own = waiting_[request.requester];
  if (own.empty()) turns_.push_back(request.requester);
  own.push_back(std::move(request));
  ++size_;
}

void RequestQueue::skip_turn() {
  turns_.push_back(next_sender());
  turns_.pop_front();
}

std::optional<SaRequest> RequestQueue::pop() {
  if (empty()) return std::nullopt;
  const auto own = waiting_.find(turns_.front());
  turns_.pop_front();
  SaRequest request = std::move(own->second.front());
  own->second.pop_front();
  --size_;
  if (own->second.empty()) {
    waiting_.erase(own);
  } else {
    turns_.push_back(own->first);
  }
  return request;
}

}  // namespace weft
