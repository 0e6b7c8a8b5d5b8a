#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/base/source_text.hpp"
#include "core/fabric/topology/settings.hpp"

namespace weft {

/// A value of `m_key`, and how ports get their keys from it.
struct MKey {
  std::uint64_t value = 0;
  bool is_per_port = false;

  static MKey of(const PortSettings& settings) {
    return {settings.m_key, settings.m_key_per_port && settings.m_key != 0};
  }
  /// The key of the port with this GUID. A key per port is 0 for an unknown port, and else never.
  std::uint64_t for_port(Guid port) const;
  bool operator==(const MKey&) const = default;
};

/// The protection level that the settings ask for. Keys per port raise it to 2.
std::uint8_t protection_level_of(const PortSettings& settings);

/// The M_Keys that ports may hold. The live ones are those that an SM may be using now; a retired
/// one is left only on ports that were away when it was replaced.
class KeyHistory {
 public:
  static constexpr std::size_t most_retired = 6;

  explicit KeyHistory(MKey first = {}) : keys_{first} {}

  /// The one that ports are being given.
  MKey given() const { return keys_.front(); }
  /// Both begin with `given`.
  std::span<const MKey> live() const { return all().first(live_); }
  std::span<const MKey> all() const { return keys_; }
  /// Whether any port may have a key.
  bool is_in_use() const { return keys_.size() > 1 || given().value != 0; }
  /// Whether a port that has one of the live keys would take an SMP with this key.
  bool accepts(Guid port, std::uint64_t key) const;

  /// Makes a key live.
  void add(MKey key);
  /// Makes a key the given one.
  void give(MKey key);
  /// Retires all but the given one.
  void retire();
  /// Takes a master's history, and retires the keys that only this one has.
  void adopt(const KeyHistory& masters);

  /// The text of the file `weft-keys`. No warning shows a line of it.
  static std::optional<KeyHistory> parse(const SourceText& text, Diagnostics& diagnostics);
  std::string format() const;

  bool operator==(const KeyHistory&) const = default;

 private:
  void add_retired(MKey key);

  std::vector<MKey> keys_;
  std::size_t live_ = 1;
};

}  // namespace weft
