#pragma once

#include <deque>
#include <map>

#include "control/tap_inbox.hpp"
#include "control/tap_terms.hpp"

namespace weft::control {

/// The recent events, and a bounded queue for each subscriber. One thread uses it. An event
/// becomes JSON once, and only when some subscriber is ready to read it.
class Tap {
 public:
  using Id = std::uint64_t;

  /// The events that may wait for a subscriber, and for one that taps MADs or messages. On
  /// overflow the oldest is dropped.
  static constexpr std::size_t queue_size = 16'384;
  static constexpr std::size_t trace_queue_size = 65'536;
  /// The subscribers that may tap MADs or messages at once.
  static constexpr std::size_t most_tracers = 4;

  /// Nothing if there are too many that trace.
  std::optional<Id> subscribe(TapTerms terms);
  void unsubscribe(Id id) { readers_.erase(id); }
  /// Whether any subscriber has asked for the topic.
  bool wants(Topic topic) const;

  /// The subnet in which the other ends of MADs are looked up.
  void set_subnet(std::shared_ptr<const Subnet> subnet) { subnet_ = std::move(subnet); }
  void publish(TapInbox::Batch batch);
  /// The next lines for a subscriber, up to about `bytes`. Empty if it has had everything.
  std::string take(Id id, std::size_t bytes);

  std::size_t subscribers() const { return readers_.size(); }
  /// The sum of all subscribers' losses.
  std::uint64_t lost() const { return lost_; }

 private:
  struct Entry {
    Event event;
    /// Both are made when they are first needed.
    std::optional<std::vector<Place>> places;
    std::string line;
  };

  struct Reader {
    TapTerms terms;
    std::deque<std::shared_ptr<Entry>> queue;
    std::uint64_t lost = 0;
  };

  /// The node at the other end, if the event is a MAD.
  std::optional<Place> other_end(const Event& event) const;
  bool passes(Entry& entry, const TapTerms& terms) const;
  /// Queues the recent events that follow the reader's position.
  void resume(Reader& reader);
  void offer(const std::shared_ptr<Entry>& entry, Reader& reader);
  void lose(Reader& reader, std::uint64_t count);

  std::shared_ptr<const Subnet> subnet_;
  std::deque<std::shared_ptr<Entry>> history_;
  std::map<Id, Reader> readers_;
  Id last_id_ = 0;
  std::uint64_t lost_ = 0;
};

}  // namespace weft::control
