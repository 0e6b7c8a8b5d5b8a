#pragma once

#include <cstdint>
#include <optional>

namespace weft {

/// How many SMPs may be in flight. They have no flow control, so too many overflow a buffer on the
/// way, or wait there until they time out. But a bad cable loses SMPs whatever their number, and
/// each loss idles a slot. So a narrower window is tried, and kept only if it helps.
class Window {
 public:
  /// The requests by which one size is judged.
  static constexpr std::uint32_t sample_size = 256;
  static constexpr std::uint32_t first_size = 64;
  static constexpr std::uint32_t narrowest = 4;

  /// A new limit starts the search again.
  void set_limit(std::uint32_t limit);
  std::uint32_t size() const { return size_; }

  /// Whether a request that joins `in_flight` others is taken into the sample.
  bool takes(std::size_t in_flight);
  /// Ends a request of the sample. It `suffered` if its answer was late, or came only to a retry.
  /// One that is never answered tells of a dead node, and not of the window.
  void on_end(bool suffered);

 private:
  /// The state that a narrower window has to improve on.
  struct Trial {
    std::uint32_t size;
    std::uint32_t suffered;
  };

  void judge(std::uint32_t suffered);

  std::uint32_t limit_ = 0;
  std::uint32_t size_ = 0;
  std::uint32_t taken_ = 0;
  std::uint32_t ended_ = 0;
  std::uint32_t suffered_ = 0;
  /// In a sample: as many as suffer for other reasons, with a margin.
  std::uint32_t tolerated_ = 0;
  std::optional<Trial> trial_;
};

}  // namespace weft
