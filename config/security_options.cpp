#include "config/security_options.hpp"

#include <fmt/format.h>

#include "core/base/text.hpp"

namespace weft {

OptionSection trust_section(SaSettings& to) {
  const Range count{0, 0xffff'ffff};
  return {
      "Trust in SA clients",
      {{"sa_enhanced_trust_model", own(boolean(to.sa_enhanced_trust_model)),
        "Without the SA_Key, serve only what a host needs; turns the sa_etm options on."},
       {"sa_etm_allow_untrusted_proxy_requests",
        own(boolean(to.sa_etm_allow_untrusted_proxy_requests)),
        "A port may join and register for another without the SA_Key."},
       {"sa_etm_allow_untrusted_guidinfo_rec", own(boolean(to.sa_etm_allow_untrusted_guidinfo_rec)),
        "A port may set its alias GUIDs without the SA_Key."},
       {"sa_etm_allow_guidinfo_rec_by_vf", own(boolean(to.sa_etm_allow_guidinfo_rec_by_vf)),
        "A request from an alias GUID may set alias GUIDs."},
       {"sa_etm_max_num_mcgs", own(number(to.sa_etm_max_num_mcgs, count)),
        "The groups that a port may be in; with 0, 4096."},
       {"sa_etm_max_num_srvcs", own(number(to.sa_etm_max_num_srvcs, count)),
        "The services that a port may register; with 0, 256."},
       {"sa_etm_max_num_event_subs", own(number(to.sa_etm_max_num_event_subs, count)),
        "The subscriptions that a port may have; with 0, 64."},
       {"sa_rate_threshold", own(number(to.sa_rate_threshold, count)),
        "The requests without the SA_Key that a port may make in 100 ms; 0 is no limit."},
       {"sa_check_sgid_spoofing", own(boolean(to.sa_check_sgid_spoofing)),
        "Drop a request whose source GID is not its port's."},
       {"sa_pr_full_world_queries_allowed", own(boolean(to.sa_pr_full_world_queries_allowed)),
        "Answer a query for the paths between all ports."}}};
}

Value guid_list(std::optional<std::vector<Guid>>& member) {
  const auto read = [&member](const Assignment& given) {
    if (equal_ignoring_case(given.text, unset_value)) return member.reset();
    const auto words = split(given.text, ", \t");
    if (words.empty()) return given.refuse(given.text, "give port GUIDs, 0 or (null)");
    std::vector<Guid> guids;
    for (const std::string_view word : words) {
      const auto guid = Range{}.read(given, word, "a GUID");
      if (!guid) return;
      if (*guid != 0) guids.push_back(Guid{*guid});
    }
    member = std::move(guids);
  };
  const auto show = [&member]() -> std::string {
    if (!member) return std::string(unset_value);
    return member->empty() ? "0" : fmt::format("{}", fmt::join(*member, ","));
  };
  return {read, show, "port GUIDs with commas between"};
}

void warn_of_security_options(const Options& options, const SourceLocation& where,
                              Diagnostics& diagnostics) {
  const PortSettings& ports = options.ports;
  if (ports.m_key_per_port && ports.m_key == 0) {
    diagnostics.warning(where, "m_key_per_port has no effect, since m_key is 0",
                        "set m_key to a random number");
  } else if (ports.m_key_per_port && ports.m_key_lease_period == 0) {
    diagnostics.warning(where,
                        "with m_key_per_port and no lease, a host whose cable is moved stays out "
                        "until its adapter is reset",
                        "set m_key_lease_period 60");
  }
  const SaSettings& sa = options.sa;
  if (!sa.sa_enhanced_trust_model &&
      (!sa.sa_etm_allow_untrusted_proxy_requests || !sa.sa_etm_allow_untrusted_guidinfo_rec ||
       !sa.sa_etm_allow_guidinfo_rec_by_vf || sa.sa_etm_max_num_mcgs != 0 ||
       sa.sa_etm_max_num_srvcs != 0 || sa.sa_etm_max_num_event_subs != 0)) {
    diagnostics.warning(where, "the sa_etm options have no effect",
                        "set sa_enhanced_trust_model TRUE");
  }
  if (sa.sa_enhanced_trust_model && sa.sa_key == SaSettings{}.sa_key) {
    diagnostics.warning(where, "sa_enhanced_trust_model keeps nobody out with the default sa_key",
                        "set sa_key to a random number");
  }
  constexpr std::uint64_t enable = 2;
  if (const auto virt = options.other_keys.find("virt_enabled");
      virt != options.other_keys.end() && parse_number(virt->second.back()) == enable) {
    diagnostics.warning(where, fmt::format("virt_enabled: {}", about_virtual_ports),
                        "pass whole adapters to virtual machines and containers");
  }
}

}  // namespace weft
