#include "actors/member_calls.hpp"

#include "core/base/text.hpp"

namespace weft {
namespace {

/// A note is `?` for a call or `!` for its answer, the call's number, a space and the text.
class MemberCalls {
 public:
  using Handle = MemberCallsActor;
  static constexpr const char* name = "calls";

  MemberCalls(Handle::pointer self, ReplicatorActor replicator, control::CallHandler handler)
      : self_(self), replicator_(std::move(replicator)), handler_(std::move(handler)) {}

  Handle::behavior_type make_behavior() {
    self_->send(replicator_, ListenForNotes{NoteChannel::calls, Handle(self_)});
    return {
        [this](const Note& note) {
          if (note.kind == Note::Kind::linked) links_[note.link].port = note.port;
          if (note.kind == Note::Kind::text) take(note);
          if (note.kind == Note::Kind::lost) lose(note.link);
        },
        [this](const CallMember& call) {
          auto promise = self_->make_response_promise<Promise<MemberAnswered>>();
          // Of two links to one member, the older is about to close.
          const auto link = std::find_if(links_.rbegin(), links_.rend(), [&](const auto& each) {
            return each.second.port == call.port;
          });
          if (link == links_.rend() || link->second.calls.size() >= most_unanswered) {
            promise.deliver(MemberAnswered{});
            return promise;
          }
          link->second.calls.emplace(++last_number_, promise);
          self_->send(replicator_, SendNote{NoteChannel::calls, link->first,
                                            fmt::format("?{} {}", last_number_, call.text)});
          return promise;
        },
    };
  }

 private:
  static constexpr std::size_t most_unanswered = 64;

  struct Link {
    Guid port{};
    std::map<std::uint64_t, Promise<MemberAnswered>> calls;
  };

  void take(const Note& note) {
    const std::size_t space = note.text.find(' ');
    if (space == std::string::npos || !links_.contains(note.link)) return;
    const auto number = parse_number(std::string_view(note.text).substr(1, space - 1));
    if (!number) return;
    std::string text = note.text.substr(space + 1);
    if (note.text[0] == '?') {
      handler_(std::move(text), [replicator = replicator_, link = note.link,
                                 id = *number](const std::string& answer) {
        caf::anon_send(replicator,
                       SendNote{NoteChannel::calls, link, fmt::format("!{} {}", id, answer)});
      });
    } else if (auto call = links_[note.link].calls.extract(*number)) {
      call.mapped().deliver(MemberAnswered{std::move(text)});
    }
  }

  void lose(std::uint64_t link) {
    for (auto& [number, promise] : links_[link].calls) promise.deliver(MemberAnswered{});
    links_.erase(link);
  }

  Handle::pointer self_;
  ReplicatorActor replicator_;
  control::CallHandler handler_;
  std::map<std::uint64_t, Link> links_;
  std::uint64_t last_number_ = 0;
};

}  // namespace

MemberCallsActor spawn_member_calls(caf::actor_system& system, ReplicatorActor replicator,
                                    control::CallHandler handler) {
  return spawn_actor<MemberCalls>(system, std::move(replicator), std::move(handler));
}

}  // namespace weft
