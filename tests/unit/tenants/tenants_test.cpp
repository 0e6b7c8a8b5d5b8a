#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "core/stages/partitions/pkey_tables.hpp"
#include "core/stages/partitions/tenant_edit.hpp"
#include "core/stages/partitions/tenant_file.hpp"
#include "tests/support/subnets.hpp"
#include "tests/support/views.hpp"

namespace weft {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using EditKind = TenantEdit::Action;

constexpr Guid compute1{0x100021};
constexpr Guid compute2{0x100031};
constexpr Guid elsewhere{0xfeed};

TenantRecords random_records(std::mt19937& random, std::size_t count) {
  TenantRecords records;
  while (records.size() < count) {
    Tenant tenant{1 + random() % 4, static_cast<PKey>(1 + random() % 5), random() % 4 == 0};
    if (!tenant.is_deleted) {
      tenant.name = fmt::format("t{}", random() % 100);
      tenant.ipoib = random() % 2 == 0;
      tenant.sl = static_cast<Sl>(random() % 16);
      for (std::uint64_t guid = 1 + random() % 9; guid < 20; guid += 1 + random() % 9)
        tenant.members.push_back({Guid{guid << 56}, random() % 2 == 0, random() % 2 == 0});
    }
    records.push_back(std::make_shared<const Tenant>(tenant));
  }
  return records;
}

TEST(TenantFile, Version1KeepsItsMeaning) {
  const std::string text =
      "weft-tenants 1\npartition 0x000a stamp=7 blue ipoib=1 mtu=5 rate=17 sl=3\n"
      "  0x0002c903000e0b72 full index0\n  0x0002c903000e0b73 limited\n"
      "deleted 0x000b stamp=9\nend\n";
  Diagnostics faults;
  const TenantRecords records = parse_tenants({"stored", text}, faults);
  ASSERT_EQ(records.size(), 2) << faults.to_string();
  const std::vector<TenantMember> members{{Guid{0x2c903000e0b72}, true, true},
                                          {Guid{0x2c903000e0b73}, false, false}};
  EXPECT_EQ(*records[0], (Tenant{7, PKey{0xa}, false, "blue", true, Mtu::bytes_4096, Rate::gbps_200,
                                 Sl{3}, members}));
  EXPECT_EQ(*records[1], (Tenant{9, PKey{0xb}, true}));
  EXPECT_EQ(format_tenants(records), text);
  EXPECT_THAT(parse_tenants({"later", "weft-tenants 2\nend\n"}, faults), IsEmpty());
  EXPECT_THAT(faults.to_string(), HasSubstr("later:1:1"));
}

TEST(TenantFile, CutOrGarbledAnywhereItIsAnErrorAndGivesNoPartOfAPartition) {
  std::mt19937 random(1);
  const TenantRecords records = random_records(random, 6);
  const std::string text = format_tenants(records);
  for (std::size_t at = 0; at + 1 < text.size(); ++at) {
    for (const std::string& damaged : {text.substr(0, at), std::string(text).replace(at, 1, "?")}) {
      Diagnostics faults;
      for (const auto& read : parse_tenants({"stored", damaged}, faults))
        EXPECT_TRUE(std::ranges::any_of(records, [&](auto& own) { return *own == *read; }))
            << damaged;
      EXPECT_TRUE(faults.has_errors()) << damaged;
    }
  }
}

TEST(Tenants, CopiesAreEqualInWhateverOrderTheyMerge) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    TenantRecords records = random_records(random, 12);
    Tenants one;
    Tenants other;
    one.merge(records);
    std::ranges::shuffle(records, random);
    other.merge(records);
    EXPECT_EQ(format_tenants(one.records()), format_tenants(other.records())) << seed;
    EXPECT_THAT(other.merge(one.records()), IsEmpty());
  }
}

class Edits : public ::testing::Test {
 protected:
  TenantChange apply(const TenantEdit& edit) {
    TenantChange change =
        plan_edit(tenants, edit, {*view.subnet, *view.pkeys, qos, tenants.latest_stamp() + 1});
    tenants.merge(change.records);
    return change;
  }
  TenantChange by_api(TenantEdit::Action action, std::uint16_t key,
                      std::vector<TenantMember> members = {}) {
    return apply({action, PKey{key}, "", std::move(members), {}, {}, {}, {}, true});
  }

  SubnetView view = testing::make_view(
      testing::small_site(),
      {.partitions = "Default=0x7fff : ALL=limited;\nstore=0x7ffe : ALL=limited;\n"
                     "first=0x20, indx0 :\n0x100031;"});
  Tenants tenants;
  bool qos = true;
};

TEST_F(Edits, ANewPartitionGetsTheHighestKeyThatHasNeverBeenUsed) {
  EXPECT_EQ(apply({EditKind::create, {}, "blue"}).records.at(0)->pkey, PKey{0x7ffd});
  EXPECT_THAT(apply({EditKind::create, {}, "blue"}).refusal, HasSubstr("exists already"));
  EXPECT_THAT(apply({EditKind::create, PKey{5}, "blue"}).refusal, HasSubstr("has the name"));
  EXPECT_TRUE(apply({EditKind::erase, {}, "blue"}).differs);
  EXPECT_EQ(apply({EditKind::create, {}, "blue"}).records.at(0)->pkey, PKey{0x7ffc});
  for (const char* name : {"two words", "9lives", "api_pkey_0x1", "a\nb"})
    EXPECT_EQ(apply({EditKind::create, {}, name}).code, "bad_request") << name;
  EXPECT_EQ(apply({EditKind::add, {}, "red", {{compute1}}}).code, "bad_name");
}

TEST_F(Edits, WhatTheFileHasIsRefusedWithItsLine) {
  EXPECT_THAT(by_api(EditKind::add, 0x7ffe, {{compute1}}).refusal,
              HasSubstr(":2: partition store"));
  EXPECT_THAT(by_api(EditKind::erase, 0x7fff).refusal, HasSubstr(":1: partition Default"));
  EXPECT_THAT(apply({EditKind::create, PKey{5}, "first"}).refusal,
              HasSubstr(":3: partition first"));
  EXPECT_THAT(by_api(EditKind::add, 5, {{compute2, true, true}}).refusal,
              HasSubstr(":4: the partition file"));
  EXPECT_THAT(tenants.records(), IsEmpty());
}

TEST_F(Edits, WithTheApiAPartitionGoesWithItsLastMemberAndWithNoOtherRemoval) {
  EXPECT_EQ(by_api(EditKind::add, 0xa, {{compute1}, {elsewhere}}).name, "api_pkey_0xa");
  EXPECT_FALSE(by_api(EditKind::remove, 0xa, {{compute2}}).differs);
  EXPECT_THAT(by_api(EditKind::replace, 0xa, {{compute2}}).removed,
              ElementsAre(elsewhere, compute1));
  by_api(EditKind::remove, 0xa, {{compute2}});
  EXPECT_EQ(tenants.find(PKey{0xa}), nullptr);
  EXPECT_EQ(by_api(EditKind::remove, 0xa, {{compute2}}).refusal, "");
  by_api(EditKind::create, 0xb);
  by_api(EditKind::remove, 0xb, {{compute2}});
  EXPECT_NE(tenants.find(PKey{0xb}), nullptr);
}

TEST_F(Edits, TheLastClaimOnIndex0Holds) {
  by_api(EditKind::add, 0xb, {{compute1, true, true}});
  by_api(EditKind::add, 0xa, {{compute1, false, true}});
  const PKeyTables keys(view.topology(),
                        with_tenants(std::make_shared<PartitionConfig>(view.pkeys->config()),
                                     std::make_shared<Tenants>(tenants), true),
                        {});
  EXPECT_EQ(keys.wanted(view.topology().find_end_port(compute1)).front(), PKey{0xa});
  EXPECT_THAT(tenants.find(PKey{0xb})->members, ElementsAre(TenantMember{compute1}));
}

TEST_F(Edits, APortIsRefusedJustTheKeyThatItsTablesHaveNoRoomFor) {
  std::uint16_t key = 0x100;
  while (by_api(EditKind::add, key, {{compute1}}).refusal.empty()) ++key;
  EXPECT_THAT(by_api(EditKind::add, key, {{compute1}}).refusal, HasSubstr("is full"));
  const auto overflows = [&] {
    const auto config = with_tenants(std::make_shared<PartitionConfig>(view.pkeys->config()),
                                     std::make_shared<Tenants>(tenants), true);
    return PKeyTables(view.topology(), config, {}).overflows().size();
  };
  EXPECT_EQ(overflows(), 0);
  EXPECT_EQ(by_api(EditKind::add, 0x100, {{compute1, false}}).refusal, "");
  tenants.merge({std::make_shared<const Tenant>(
      Tenant{.stamp = 999, .pkey = PKey{key}, .name = "more", .members = {{compute1}}})});
  EXPECT_EQ(overflows(), 1);
}

TEST_F(Edits, WhatWouldNotWorkAsMeantIsSaid) {
  EXPECT_THAT(apply({.action = EditKind::create,
                     .name = "fast",
                     .members = {{compute1}},
                     .rate = Rate::gbps_800})
                  .warnings,
              ElementsAre(HasSubstr("cannot use IPoIB")));
  const Guid node = view.topology().node(testing::node_named(view.topology(), "compute1")).guid();
  EXPECT_THAT(by_api(EditKind::add, 1, {{node}}).warnings, ElementsAre(HasSubstr("node GUID")));
  qos = false;
  EXPECT_THAT(apply({.action = EditKind::set, .name = "fast", .sl = Sl{1}}).refusal,
              HasSubstr("QoS is off"));
  view = testing::make_view(testing::small_site());
  EXPECT_THAT(by_api(EditKind::add, 2, {{compute1}}).warnings,
              ElementsAre(HasSubstr("reaches every host")));
}

}  // namespace
}  // namespace weft
