#pragma once

#include <map>
#include <memory>
#include <set>

#include "sim/timeline.hpp"
#include "transport/member_network.hpp"

namespace weft::testing {

/// The network between the members of a cluster under test. Frames travel in their wire form.
class MemberSwitchboard {
 public:
  explicit MemberSwitchboard(sim::Timeline& timeline) : timeline_(timeline) {}

  /// A member's end. It has a link to every other for as long as it lives.
  std::shared_ptr<MemberNetwork> attach(std::string name);

  /// Closes a member's links, or with `silently` lets them drop all frames.
  void cut(const std::string& name, bool silently = false);
  /// Gives every two members a new link in place of one that was cut.
  void mend();
  /// Has all that comes over a link come so much later, and still in its order.
  void delay(Duration time) { delay_ = time; }

 private:
  class End;

  void connect();
  void close(const std::string& name);

  template <class News>
  void tell(const std::string& name, News news);

  sim::Timeline& timeline_;
  Duration delay_{};
  std::map<std::string, std::shared_ptr<MemberNetwork::Receiver>> members_;
  std::map<LinkId, std::pair<std::string, std::string>> links_;
  std::set<std::string> cut_;
  LinkId last_link_ = 0;
};

}  // namespace weft::testing
