#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <infiniband/mad.h>

#include <random>

#include "core/base/text.hpp"
#include "core/services/health/counter_reading.hpp"
#include "core/services/health/health_record.hpp"
#include "core/services/health/tally.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;
using Date = HealthFinding::Date;

TEST(CounterLayouts, AgreeWithLibibmad) {
  constexpr MAD_FIELDS basic[] = {
      IB_PC_ERR_SYM_F,       IB_PC_LINK_RECOVERS_F,  IB_PC_LINK_DOWNED_F,    IB_PC_ERR_RCV_F,
      IB_PC_ERR_PHYSRCV_F,   IB_PC_ERR_SWITCH_REL_F, IB_PC_XMT_DISCARDS_F,   IB_PC_ERR_XMTCONSTR_F,
      IB_PC_ERR_RCVCONSTR_F, IB_PC_ERR_LOCALINTEG_F, IB_PC_ERR_EXCESS_OVR_F, IB_PC_VL15_DROPPED_F,
      IB_PC_XMT_BYTES_F,     IB_PC_RCV_BYTES_F,      IB_PC_XMT_PKTS_F,       IB_PC_RCV_PKTS_F,
      IB_PC_XMT_WAIT_F};
  constexpr MAD_FIELDS wide[] = {
      IB_PC_EXT_ERR_SYM_F,        IB_PC_EXT_LINK_RECOVERS_F,  IB_PC_EXT_LINK_DOWNED_F,
      IB_PC_EXT_ERR_RCV_F,        IB_PC_EXT_ERR_PHYSRCV_F,    IB_PC_EXT_ERR_SWITCH_REL_F,
      IB_PC_EXT_XMT_DISCARDS_F,   IB_PC_EXT_ERR_XMTCONSTR_F,  IB_PC_EXT_ERR_RCVCONSTR_F,
      IB_PC_EXT_ERR_LOCALINTEG_F, IB_PC_EXT_ERR_EXCESS_OVR_F, IB_PC_EXT_VL15_DROPPED_F,
      IB_PC_EXT_XMT_BYTES_F,      IB_PC_EXT_RCV_BYTES_F,      IB_PC_EXT_XMT_PKTS_F,
      IB_PC_EXT_RCV_PKTS_F,       IB_PC_EXT_XMT_WAIT_F,       IB_PC_EXT_QP1_DROP_F};
  std::mt19937 random(1);
  for (int round = 0; round < 20; ++round) {
    std::array<std::uint8_t, 192> data{};
    for (std::uint8_t& byte : data) byte = random();
    CounterValues values{};
    // libibmad's QP1Dropped of 16 bits lies on VL15Dropped, so it is left out.
    read_counters(decode<BasicCounters>(data), ~CounterBits{0}, values);
    for (std::size_t at = 0; at < std::size(basic); ++at)
      EXPECT_EQ(values.at(at), mad_get_field(data.data(), 0, basic[at])) << at;
    read_counters(decode<WideCounters>(data), ~CounterBits{0}, values);
    for (std::size_t at = 0; at < std::size(wide); ++at)
      EXPECT_EQ(values.at(at), mad_get_field64(data.data(), 0, wide[at])) << at;
    const auto info = decode<PerformanceClass>(data);
    EXPECT_EQ(raw(info.redirect_lid.value()), mad_get_field(data.data(), 0, IB_CPI_REDIRECT_LID_F));
    EXPECT_EQ(raw(info.redirect_sl()), mad_get_field(data.data(), 0, IB_CPI_REDIRECT_SL_F));
    EXPECT_EQ(raw(info.redirect_pkey.value()),
              mad_get_field(data.data(), 0, IB_CPI_REDIRECT_PKEY_F));
    EXPECT_EQ(info.redirect_queue_pair.value(),
              mad_get_field(data.data(), 0, IB_CPI_REDIRECT_QP_F));
    EXPECT_EQ(info.redirect_qkey.value(), mad_get_field(data.data(), 0, IB_CPI_REDIRECT_QKEY_F));
  }
}

TEST(CounterReadings, NeverCountMoreThanHasHappenedWhoeverClears) {
  constexpr auto counter = PortCounter::symbol_errors;
  std::mt19937 random(2);
  PortSample sample;
  CounterValues device{};
  Instant now;
  take_reading(sample, device, CounterSupport::basic(), now);
  for (int poll = 0; poll < 2000; ++poll) {
    const bool is_cleared = random() % 8 == 0;
    const std::uint64_t errors = random() % 20'000;
    device[counter] = std::min<std::uint64_t>((is_cleared ? 0 : device[counter]) + errors, 0xffff);
    sample.increase = {};
    take_reading(sample, device, CounterSupport::basic(), now += 1s);
    ASSERT_LE(sample.increase[counter], errors);
    ASSERT_EQ(sample.saturated != 0, device[counter] == 0xffff);
    ASSERT_TRUE(is_cleared || sample.saturated != 0 || sample.increase[counter] == errors);
  }
}

TEST(Tallies, CoverOneWindowToTwoAndForgetAfterAQuietOne) {
  Tally tally;
  Date now = Date{} + 1h;
  for (int step = 1; step <= 100; ++step, now += 10s) {
    tally.add({{5}}, now, now + 10s, 60s);
    EXPECT_EQ(tally[PortCounter::symbol_errors], 5U * (tally.span() / 10s));
    EXPECT_TRUE(step < 6 || (tally.span() >= 60s && tally.span() <= 120s));
  }
  tally.add({{1}}, now + 61s, now + 71s, 60s);
  EXPECT_EQ(tally[PortCounter::symbol_errors], 1U);
}

HealthRecord some_record(std::mt19937& random) {
  const auto bytes = [&] {
    std::string text(random() % 12, 0);
    for (char& each : text) each = static_cast<char>(random());
    return text;
  };
  const auto date = [&] { return Date(std::chrono::milliseconds(random())); };
  HealthRecord record;
  for (unsigned kind = 0; kind < HealthFinding::kind_count; ++kind) {
    record.findings.push_back(
        {HealthFinding::Kind(kind),
         {{bytes(), Guid{random()}, PortNumber{3}}, {bytes(), Guid{random()}}},
         printable(bytes()),
         printable(bytes()),
         printable(bytes()),
         date(),
         date(),
         random(),
         {printable(bytes()), printable(bytes())},
         1e-17 * random()});
    record.cabling_since[printable(bytes())] = date();
    record.last_errors[{Guid{random()}, PortNumber{7}}] = date();
  }
  return record;
}

TEST(HealthRecords, ComeBackWholeHoweverTheyAreSaved) {
  std::mt19937 random(3);
  for (int round = 0; round < 20; ++round) {
    const std::string text = format_health_record(some_record(random));
    std::string saved = "\xef\xbb\xbf# a note\r\n";
    for (const char each : text) saved += each == '\n' ? " \r\n\r\n" : std::string(1, each);
    Diagnostics diagnostics;
    EXPECT_EQ(format_health_record(parse_health_record({"file", saved}, diagnostics)), text);
    EXPECT_EQ(diagnostics.to_string(), "");
  }
}

TEST(HealthRecords, DamageCostsLinesAndLetsNoControlCharacterIn) {
  std::mt19937 random(4);
  for (int round = 0; round < 300; ++round) {
    std::string text = format_health_record(some_record(random));
    text.replace(20 + random() % (text.size() - 20), random() % 4, round % 2 == 0 ? "\\x1b" : " ");
    Diagnostics diagnostics;
    const HealthRecord record = parse_health_record({"file", text}, diagnostics);
    EXPECT_GE(record.findings.size(), HealthFinding::kind_count - 2);
    for (const HealthFinding& finding : record.findings) {
      EXPECT_FALSE(finding.ends.empty());
      EXPECT_EQ((finding.text + finding.evidence + finding.advice).find('\x1b'), std::string::npos);
    }
  }
}

}  // namespace
}  // namespace weft
