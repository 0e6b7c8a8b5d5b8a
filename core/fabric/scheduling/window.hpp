#pragma once

#include <cstdint>
#include <optional>

namespace weft {

/// How many SMPs may be in flight. They have no flow control, so too many overflow a buffer on the
/// way, or wait there until they time out. But a bad cable loses SMPs whatever their number, and
/// each loss idles a slot. So a narrower window is tried, and kept only if it helps. A new window
/// is as narrow as OpenSM's, and doubles after each round in which most answers come in time.
class Window {
 public:
  /// The requests by which one size is judged.
  static constexpr std::uint32_t sample_size = 256;
  /// Also the first size.
  static constexpr std::uint32_t narrowest = 4;
  /// Where doubling ends.
  static constexpr std::uint32_t opened_size = 64;

  /// Tells samples apart.
  using Sample = std::uint32_t;
  static constexpr Sample no_sample = 0;

  /// A new limit starts the search again.
  void set_limit(std::uint32_t limit);
  std::uint32_t size() const { return size_; }

  /// The sample, if any, into which a request is taken that joins `in_flight` others.
  Sample take(std::size_t in_flight);
  /// Ends a request. It `suffered` if a node that is alive answered it late, only at a retry, or
  /// not at all.
  void on_end(Sample sample, bool suffered);
  /// Frees the place of a request that says nothing about the window, as one to a dead node.
  void withdraw(Sample sample) { taken_ -= sample == sample_ ? 1 : 0; }

 private:
  /// The state that a narrower window has to improve on.
  struct Trial {
    std::uint32_t size;
    std::uint32_t suffered;
  };

  void begin_sample();
  std::uint32_t needed() const;
  void open_further(bool most_suffered);
  void judge(std::uint32_t suffered);
  void try_narrower(Trial trial);

  std::uint32_t limit_ = 0;
  std::uint32_t size_ = 0;
  bool opening_ = false;
  Sample sample_ = no_sample;
  std::uint32_t taken_ = 0;
  std::uint32_t ended_ = 0;
  std::uint32_t suffered_ = 0;
  /// In a sample: as many as suffer for other reasons, with a margin.
  std::uint32_t tolerated_ = 0;
  std::optional<Trial> trial_;
};

}  // namespace weft
