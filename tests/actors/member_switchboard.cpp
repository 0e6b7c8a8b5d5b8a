#include "tests/actors/member_switchboard.hpp"

#include <algorithm>
#include <ranges>

#include "messages/frame_codec.hpp"

namespace weft::testing {

template <class News>
void MemberSwitchboard::tell(const std::string& name, News news) {
  const auto& receiver = members_.at(name);
  if (delay_ == Duration{}) return (*receiver)(std::move(news));
  timeline_.after(delay_, [weak = std::weak_ptr(receiver), news = std::move(news)] {
    if (const auto alive = weak.lock()) (*alive)(news);
  });
}

class MemberSwitchboard::End final : public MemberNetwork {
 public:
  End(MemberSwitchboard& board, std::string name) : board_(board), name_(std::move(name)) {}
  ~End() override {
    board_.close(name_);
    board_.members_.erase(name_);
  }

  std::string name() const override { return name_; }

  void start(Receiver receiver) override {
    board_.members_[name_] = std::make_shared<Receiver>(std::move(receiver));
    board_.connect();
  }

  void send(LinkId link, Frame frame) override {
    const auto found = board_.links_.find(link);
    if (found == board_.links_.end()) return;
    const auto& [a, b] = found->second;
    if (board_.cut_.contains(a) || board_.cut_.contains(b)) return;
    board_.tell(a == name_ ? b : a,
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
  for (const std::string& a : members_ | std::views::keys) {
    for (const std::string& b : members_ | std::views::keys) {
      const std::pair ends(a, b);
      if (a >= b || cut_.contains(a) || cut_.contains(b) ||
          std::ranges::count(links_ | std::views::values, ends) > 0)
        continue;
      links_[++last_link_] = ends;
      tell(a, LinkOpened{last_link_, b});
      tell(b, LinkOpened{last_link_, a});
    }
  }
}

void MemberSwitchboard::close(const std::string& name) {
  std::erase_if(links_, [&](const auto& link) {
    const auto& [a, b] = link.second;
    if (a != name && b != name) return false;
    for (const std::string& end : {a, b}) tell(end, LinkClosed{link.first});
    return true;
  });
}

}  // namespace weft::testing
