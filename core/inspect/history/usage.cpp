// A port is stored as a mask, and then a number for each bit in it. Bits 0 to 4 are the counters
// of traffic and waiting, bit 5 is the time if it differs from that of the port before, and the
// others are the counters of errors. The first six are floating-point numbers of 16 bits, with the
// low byte first. The mask and the errors are LEB128.

#include "core/inspect/history/usage.hpp"

#include <algorithm>
#include <bit>

namespace weft::history {
namespace {

constexpr unsigned time_bit = 5;
constexpr unsigned mask_bits = port_counter_count + 1;
constexpr unsigned most_bytes_in_number = 10;
/// Sums stop here, so that no device's numbers can make them wrap.
constexpr std::uint64_t greatest_count = 1ULL << 62;
/// Numbers below twice this are stored as they are.
constexpr unsigned mantissa_range = 1024;

constexpr PortCounter counter_at(unsigned bit) {
  if (bit < time_bit) return PortCounter(raw(PortCounter::transmit_data) + bit);
  const unsigned error = bit - time_bit - 1;
  return PortCounter(error < raw(PortCounter::transmit_data) ? error : error + time_bit);
}

void add_to(std::uint64_t& sum, std::uint64_t more) {
  sum = std::min(sum + std::min(more, greatest_count), greatest_count);
}

constexpr unsigned to_float(std::uint64_t number) {
  if (number < 2 * mantissa_range) return number;
  number = std::min(number, greatest_count);
  const unsigned exponent = std::bit_width(number) - std::bit_width(mantissa_range);
  return exponent * mantissa_range + ((number + (1ULL << (exponent - 1))) >> exponent);
}

std::uint64_t from_float(unsigned code) {
  if (code < 2 * mantissa_range) return code;
  code = std::min(code, to_float(greatest_count));
  return std::uint64_t{code % mantissa_range + mantissa_range} << (code / mantissa_range - 1);
}

char* put_exact(char* out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) *out++ = static_cast<char>(number | 0x80);
  *out++ = static_cast<char>(number);
  return out;
}

char* put_float(char* out, unsigned code) {
  *out++ = static_cast<char>(code);
  *out++ = static_cast<char>(code >> 8);
  return out;
}

class PackedReader {
 public:
  explicit PackedReader(std::string_view bytes) : bytes_(bytes) {}

  bool has_more() const { return at_ < bytes_.size(); }
  bool is_at_end() const { return at_ == bytes_.size(); }

  std::uint64_t exact() {
    std::uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const std::uint64_t next = byte();
      number |= (next & 0x7f) << shift;
      if (next < 0x80) break;
    }
    return number;
  }

  std::uint64_t rounded() {
    const unsigned low = byte();
    return from_float(low | byte() << 8);
  }

 private:
  unsigned byte() {
    return at_++ < bytes_.size() ? static_cast<unsigned char>(bytes_[at_ - 1]) : 0;
  }

  std::string_view bytes_;
  std::size_t at_ = 0;
};

}  // namespace

void Usage::add(const Usage& other) {
  for (const PortCounter counter : all_port_counters)
    add_to(counts[counter], other.counts[counter]);
  add_to(milliseconds, other.milliseconds);
}

std::uint64_t Usage::errors() const {
  std::uint64_t sum = 0;
  for (const PortCounter counter : all_port_counters) {
    if (counts_errors(counter)) add_to(sum, counts[counter]);
  }
  return sum;
}

double Usage::per_second(PortCounter counter) const {
  return milliseconds == 0 ? 0 : 1e3 * counts[counter] / milliseconds;
}

double Usage::gbps(PortCounter counter) const {
  return per_second(counter) * bytes_per_data_unit * 8 / 1e9;
}

void fill_block(const CounterPoll& poll, std::span<const PortIndex> ports, UsageBlock& block) {
  for (std::size_t at = 0; at < block.size(); ++at) {
    if (at >= ports.size() || ports[at] == no_port || !poll.ports[ports[at]].has_rates()) {
      block[at] = {};
      continue;
    }
    const PortSample& sample = poll.ports[ports[at]];
    block[at].counts = sample.increase;
    block[at].milliseconds = std::chrono::ceil<std::chrono::milliseconds>(sample.interval).count();
  }
}

std::string pack(const UsageBlock& block) {
  std::array<char, ports_per_block*(mask_bits + 1) * most_bytes_in_number> bytes;
  char* out = bytes.data();
  char* end = out;
  unsigned last_time = 0;
  for (const Usage& usage : block) {
    const unsigned time = to_float(usage.milliseconds);
    unsigned mask = std::exchange(last_time, time) == time ? 0 : 1U << time_bit;
    for (unsigned bit = 0; bit < mask_bits; ++bit) {
      if (bit != time_bit && usage.counts[counter_at(bit)] != 0) mask |= 1U << bit;
    }
    for (out = put_exact(out, mask); mask != 0; mask &= mask - 1) {
      const unsigned bit = std::countr_zero(mask);
      if (bit > time_bit) {
        out = put_exact(out, usage.counts[counter_at(bit)]);
      } else {
        out = put_float(out, bit == time_bit ? time : to_float(usage.counts[counter_at(bit)]));
      }
    }
    if (time != 0) end = out;
  }
  return {bytes.data(), end};
}

bool add_packed(std::string_view bytes, UsageBlock& sums) {
  PackedReader reader(bytes);
  std::uint64_t time = 0;
  for (Usage& sum : sums) {
    if (!reader.has_more()) break;
    std::uint64_t mask = reader.exact();
    if (mask >> mask_bits != 0) return false;
    for (; mask != 0; mask &= mask - 1) {
      const unsigned bit = std::countr_zero(mask);
      const std::uint64_t number = bit > time_bit ? reader.exact() : reader.rounded();
      if (bit == time_bit) {
        time = number;
      } else {
        add_to(sum.counts[counter_at(bit)], number);
      }
    }
    add_to(sum.milliseconds, time);
  }
  return reader.is_at_end();
}

}  // namespace weft::history
