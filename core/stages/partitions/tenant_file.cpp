#include "core/stages/partitions/tenant_file.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <cctype>

#include "core/base/text.hpp"

namespace weft {
namespace {

using TenantWords = std::vector<std::string_view>;

/// It leaves room for all later changes.
constexpr std::uint64_t highest_stamp = std::uint64_t{1} << 62;

/// The number in `NAME=NUMBER`, if it is from `least` to `most`.
std::optional<std::uint64_t> number_named(std::string_view word, std::string_view name,
                                          std::uint64_t least, std::uint64_t most) {
  const auto number =
      word.starts_with(name) ? parse_number(word.substr(name.size())) : std::nullopt;
  return number && *number >= least && *number <= most ? number : std::nullopt;
}

std::optional<Tenant> read_tenant(const TenantWords& words) {
  const bool is_deleted = words[0] == "deleted";
  if (words.size() != (is_deleted ? 3U : 8U)) return std::nullopt;
  const auto key = number_named(words[1], "", 1, raw(default_pkey) - 1);
  const auto stamp = number_named(words[2], "stamp=", 1, highest_stamp);
  if (!key || !stamp) return std::nullopt;
  if (is_deleted) return Tenant{*stamp, static_cast<PKey>(*key), true};
  const auto ipoib = number_named(words[4], "ipoib=", 0, 1);
  const auto mtu = number_named(words[5], "mtu=", 1, raw(Mtu::bytes_4096));
  const auto rate = number_named(words[6], "rate=", 0, 63);
  const auto sl = number_named(words[7], "sl=", 0, sl_count - 1);
  if (!is_tenant_name(words[3]) || !ipoib || !mtu || !rate || !is_valid(static_cast<Rate>(*rate)) ||
      !sl)
    return std::nullopt;
  return Tenant{.stamp = *stamp,
                .pkey = static_cast<PKey>(*key),
                .name = std::string(words[3]),
                .ipoib = *ipoib == 1,
                .mtu = static_cast<Mtu>(*mtu),
                .rate = static_cast<Rate>(*rate),
                .sl = static_cast<Sl>(*sl)};
}

bool read_tenant_member(const TenantWords& words, Tenant& tenant) {
  const auto guid = parse_number(words[0]);
  const bool index0 = words.size() == 3 && words[2] == "index0";
  if (tenant.is_deleted || guid.value_or(0) == 0 || words.size() != (index0 ? 3U : 2U) ||
      (words[1] != "full" && words[1] != "limited"))
    return false;
  tenant.members.push_back({Guid{*guid}, words[1] == "full", index0});
  return true;
}

void keep_tenant(std::optional<Tenant> tenant, TenantRecords& records) {
  if (!tenant) return;
  auto& members = tenant->members;
  std::ranges::stable_sort(members, {}, &TenantMember::guid);
  members.erase(std::ranges::unique(members, {}, &TenantMember::guid).begin(), members.end());
  records.push_back(std::make_shared<const Tenant>(std::move(*tenant)));
}

}  // namespace

std::string format_tenants(const TenantRecords& records) {
  std::string text = "weft-tenants 1\n";
  for (const auto& tenant : records) {
    if (tenant->is_deleted) {
      text += fmt::format("deleted {} stamp={}\n", tenant->pkey, tenant->stamp);
      continue;
    }
    text += fmt::format("partition {} stamp={} {} ipoib={:d} mtu={} rate={} sl={}\n", tenant->pkey,
                        tenant->stamp, tenant->name, tenant->ipoib, raw(tenant->mtu),
                        raw(tenant->rate), tenant->sl);
    for (const auto& [guid, full, index0] : tenant->members) {
      fmt::format_to(std::back_inserter(text), FMT_COMPILE("  0x{:016x}"), raw(guid));
      text += full ? " full" : " limited";
      text += index0 ? " index0\n" : "\n";
    }
  }
  text += "end\n";
  return text;
}

TenantRecords parse_tenants(const SourceText& text, Diagnostics& diagnostics) {
  TenantRecords records;
  std::optional<Tenant> tenant;
  bool has_heading = false;
  bool has_end = false;
  bool is_skipping = false;
  for (const std::string_view line : text.lines()) {
    const TenantWords words = split(without_comment(line));
    if (words.empty()) continue;
    if (!std::exchange(has_heading, true)) {
      if (words == TenantWords{"weft-tenants", "1"}) continue;
      diagnostics.error(text.locate(words[0]), "this is not a weft-tenants file of version 1");
      return {};
    }
    has_end = words == TenantWords{"end"};
    if (has_end || words[0] == "partition" || words[0] == "deleted") {
      keep_tenant(std::exchange(tenant, read_tenant(words)), records);
      is_skipping = false;
      if (has_end || tenant) continue;
    } else if (is_skipping || (tenant && read_tenant_member(words, *tenant))) {
      continue;
    }
    diagnostics.error(text.locate(words[0]), "this line is faulty, so its partition is left out",
                      "write 'partition PKEY stamp=N NAME ipoib=1 mtu=4 rate=3 sl=0', and below it "
                      "'GUID full' or 'GUID limited' for each port");
    tenant.reset();
    is_skipping = true;
  }
  if (!has_end) {
    diagnostics.error({.file = text.name()},
                      "the last line is not 'end', so the file has been cut short");
  }
  return records;
}

bool is_tenant_name(std::string_view name) {
  const auto fits = [](unsigned char each) {
    return std::isalnum(each) != 0 || each == '_' || each == '.' || each == '-';
  };
  return !name.empty() && name.size() <= 64 && std::ranges::all_of(name, fits) &&
         std::isalpha(static_cast<unsigned char>(name[0])) != 0;
}

}  // namespace weft
