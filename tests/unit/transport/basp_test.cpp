#include "transport/basp.hpp"

#include <gmock/gmock.h>

#include <random>

namespace weft {
namespace {

std::pair<basp::Header, std::string_view> opened(const std::string& bytes) {
  const auto header =
      decode<basp::Header>({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
  EXPECT_EQ(header.payload_size, bytes.size() - sizeof header);
  return {header, std::string_view(bytes).substr(sizeof header)};
}

std::uint64_t servers_actor() {
  const std::string bytes = basp::handshake(true, 7);
  return std::apply(basp::offered_partner, opened(bytes));
}

TEST(Basp, AFrameOfAnySizeComesOutAsItWentIn) {
  for (const std::size_t size : {0, 1, 127, 128, 16'383, 16'384, 1 << 20}) {
    const std::string frame(size, '\x91');
    const std::string bytes = basp::message(servers_actor(), frame);
    EXPECT_TRUE(std::apply(basp::frame_in, opened(bytes)) == frame) << size;
  }
}

TEST(Basp, NothingElseIsTakenForAFrameOrAnOffer) {
  for (const std::string& bytes :
       {basp::handshake(false, 7), basp::heartbeat(), basp::message(servers_actor() + 1, "x")}) {
    EXPECT_FALSE(std::apply(basp::frame_in, opened(bytes)));
    EXPECT_EQ(std::apply(basp::offered_partner, opened(bytes)), 0U);
  }
}

TEST(Basp, ADamagedMessageYieldsNothingOrAPartOfItself) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes = basp::message(servers_actor(), std::string(random() % 200, '\x80'));
    auto [header, payload] = opened(bytes);
    bytes[sizeof header + random() % payload.size()] = static_cast<char>(random());
    payload = payload.substr(0, random() % (payload.size() + 1));
    EXPECT_TRUE(payload.ends_with(basp::frame_in(header, payload).value_or("")));
  }
}

}  // namespace
}  // namespace weft
