#pragma once

#include <list>

#include "sim/link/protocol.hpp"
#include "sim/server/commands.hpp"

namespace weft::sim {

class Session;

/// What the sessions of one server share.
struct Sessions {
  Simulator& simulator;
  /// Those with an open umad device, by its number.
  std::unordered_map<std::uint32_t, Session*> devices;
  std::uint32_t devices_opened = 0;
  /// Those that wait for IsSM, longest first.
  std::list<Session*> waiting;
  /// Empty until the command `hosts start`.
  std::optional<LinuxHosts> hosts;
};

/// What one connection has opened or holds, and the meaning of its messages. It lets go of all
/// that when it is destroyed.
class Session {
 public:
  /// A session's way to its client.
  class Line {
   public:
    virtual ~Line() = default;
    /// Never blocks.
    virtual void write(const link::Header& header, std::string_view payload) = 0;
    /// The bytes that the client has not taken yet.
    virtual std::size_t backlog() const = 0;
    /// Answers a command with what `work` gives, without holding other clients up.
    virtual void answer_later(std::function<CommandResult()> work) = 0;
  };

  /// Once a client has left this much unread, further MADs for it are dropped.
  static constexpr std::size_t largest_backlog = 64 << 20;

  Session(Sessions& all, Line& line) : all_(all), line_(line) {}
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  void handle(const link::Header& request, std::string_view payload);

 private:
  /// The answer's number; none if there is to be no answer now.
  std::optional<std::uint32_t> carry_out(const link::Header& request, std::string_view payload,
                                         std::string& answer);
  void run_command(std::string_view payload);
  PortIndex end_port(const link::Header& request) const;
  UmadFile& file();
  std::uint32_t open_port(PortIndex port);
  void listen(std::uint32_t device);
  void pass_on(const Reception& reception);
  bool hold_is_sm(PortIndex port, bool wait);

  Sessions& all_;
  Line& line_;
  std::optional<UmadFile> file_;
  std::uint32_t device_ = 0;
  /// The session that takes this one's MADs, or whose MADs this one takes.
  Session* partner_ = nullptr;
  PortIndex is_sm_port_ = no_port;
  bool holds_is_sm_ = false;
};

}  // namespace weft::sim
