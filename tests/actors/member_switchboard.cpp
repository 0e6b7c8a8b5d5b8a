#include "tests/actors/member_switchboard.hpp"

#include <algorithm>
#include <ranges>

#include "messages/frame_codec.hpp"

namespace weft::testing {

class MemberSwitchboard::End final : public MemberNetwork {
 public:
  End(MemberSwitchboard& board, std::string name) : board_(board), name_(std::move(name)) {}
  ~End() override {
    board_.close(name_);
    board_.members_.erase(name_);
  }

  std::string name() const override { return name_; }

  void start(Receiver receiver) override {
    board_.members_[name_] = std::move(receiver);
    board_.connect();
  }

  void send(LinkId link, Frame frame) override {
    const auto found = board_.links_.find(link);
    if (found == board_.links_.end()) return;
    const auto& [a, b] = found->second;
    if (board_.cut_.contains(a) || board_.cut_.contains(b)) return;
    board_.members_.at(a == name_ ? b : a)(
        FrameReceived{link, decode_frame(encode_frame(std::move(frame))).value()});
  }

 private:
  MemberSwitchboard& board_;
  std::string name_;
};

std::shared_ptr<MemberNetwork> MemberSwitchboard::attach(std::string name) {
  return std::make_shared<End>(*this, std::move(name));
}

void MemberSwitchboard::cut(const std::string& name, bool silently) {
  cut_.insert(name);
  if (!silently) close(name);
}

void MemberSwitchboard::mend() {
  for (const std::string& name : std::exchange(cut_, {})) close(name);
  connect();
}

void MemberSwitchboard::connect() {
  for (const auto& [a, tell_a] : members_) {
    for (const auto& [b, tell_b] : members_) {
      const std::pair ends(a, b);
      if (a >= b || cut_.contains(a) || cut_.contains(b) ||
          std::ranges::count(links_ | std::views::values, ends) > 0)
        continue;
      links_[++last_link_] = ends;
      tell_a(LinkOpened{last_link_, b});
      tell_b(LinkOpened{last_link_, a});
    }
  }
}

void MemberSwitchboard::close(const std::string& name) {
  std::erase_if(links_, [&](const auto& link) {
    const auto& [a, b] = link.second;
    if (a != name && b != name) return false;
    for (const std::string& end : {a, b}) members_.at(end)(LinkClosed{link.first});
    return true;
  });
}

}  // namespace weft::testing
