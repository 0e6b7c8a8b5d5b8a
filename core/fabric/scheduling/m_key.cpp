#include "core/fabric/scheduling/m_key.hpp"

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "core/base/text.hpp"
#include "core/fabric/mad/wire.hpp"

namespace weft {

std::uint64_t MKey::for_port(Guid port) const {
  if (!is_per_port) return value;
  if (port == Guid{}) return 0;
  // Ports keep their keys through upgrades, so this can never change.
  const Big<std::uint64_t> secret(value);
  const Big<std::uint64_t> message(raw(port));
  std::array<std::uint8_t, EVP_MAX_MD_SIZE> digest{};
  if (HMAC(EVP_sha256(), bytes_of(secret).data(), sizeof secret, bytes_of(message).data(),
           sizeof message, digest.data(), nullptr) == nullptr)
    throw std::runtime_error("OpenSSL has no HMAC-SHA-256, which m_key_per_port needs");
  return std::max<std::uint64_t>(decode<Big<std::uint64_t>>(digest).value(), 1);
}

std::uint8_t protection_level_of(const PortSettings& settings) {
  const std::uint8_t least = MKey::of(settings).is_per_port ? 2 : 0;
  return std::max(settings.m_key_protection_level, least);
}

bool KeyHistory::accepts(Guid port, std::uint64_t key) const {
  return std::ranges::any_of(
      live(), [&](MKey each) { return each.value == 0 || each.for_port(port) == key; });
}

void KeyHistory::add(MKey key) {
  if (std::ranges::count(live(), key) > 0) return;
  std::erase(keys_, key);
  keys_.insert(keys_.begin() + std::ptrdiff_t(live_++), key);
}

void KeyHistory::give(MKey key) {
  add(key);
  const auto place = std::ranges::find(keys_, key);
  std::rotate(keys_.begin(), place, place + 1);
}

void KeyHistory::retire() {
  live_ = 1;
  // A port without a key takes any.
  keys_.erase(std::remove(keys_.begin() + 1, keys_.end(), MKey{}), keys_.end());
  keys_.resize(std::min(keys_.size(), live_ + most_retired));
}

void KeyHistory::adopt(const KeyHistory& masters) {
  const KeyHistory own = std::exchange(*this, masters);
  keys_.resize(live_);
  // Its own come first, since ports may hold one of which this master has never heard. So that
  // they leave room for the master's, only the newest do.
  for (const auto keys :
       {own.all().first(std::min(own.keys_.size(), most_retired / 2)), masters.all(), own.all()}) {
    for (const MKey key : keys) add_retired(key);
  }
}

void KeyHistory::add_retired(MKey key) {
  if (key.value != 0 && keys_.size() < live_ + most_retired && std::ranges::count(keys_, key) == 0)
    keys_.push_back(key);
}

std::optional<KeyHistory> KeyHistory::parse(const SourceText& text, Diagnostics& diagnostics) {
  std::optional<KeyHistory> history;
  bool has_heading = false;
  for (const std::string_view line : text.lines()) {
    const auto words = split(without_comment(line));
    if (words.empty()) continue;
    const auto is = [&](std::size_t index, std::string_view word) {
      return index < words.size() && equal_ignoring_case(words[index], word);
    };
    const SourceLocation where{.file = text.name(), .line = text.locate(words[0]).line};
    if (!std::exchange(has_heading, true)) {
      if (words.size() == 2 && is(0, "weft-keys") && is(1, "1")) continue;
      diagnostics.warning(where, "not a weft-keys file of version 1; it is ignored");
      return std::nullopt;
    }
    const auto value = parse_number(words[0]);
    if (words.size() != 3 || !value || !(is(1, "shared") || is(1, "per_port")) ||
        !(is(2, "live") || is(2, "retired"))) {
      diagnostics.warning(
          where, "expected an M_Key, shared or per_port, and live or retired; the line is ignored");
      continue;
    }
    const MKey key{*value, is(1, "per_port") && *value != 0};
    if (!history) history.emplace(key);
    is(2, "live") ? history->add(key) : history->add_retired(key);
  }
  return history;
}

std::string KeyHistory::format() const {
  std::string text = "weft-keys 1\n";
  for (std::size_t index = 0; index < keys_.size(); ++index) {
    text += fmt::format("0x{:016x} {} {}\n", keys_[index].value,
                        keys_[index].is_per_port ? "per_port" : "shared",
                        index < live_ ? "live" : "retired");
  }
  return text;
}

}  // namespace weft
