#include "config/partition_file.hpp"

#include <algorithm>
#include <bitset>
#include <map>
#include <set>

#include "config/partition_syntax.hpp"
#include "config/tolerance.hpp"
#include "config/vocabulary.hpp"
#include "core/base/text.hpp"

namespace weft {
namespace {

using Term = PartitionDefinition::Term;

enum class Flag { rate, mtu, sl, scope, qkey, tclass, flow_label, ipoib, indx0, defmember };
constexpr std::array<std::string_view, 10> flag_names{
    "rate", "mtu", "sl", "scope", "Q_Key", "TClass", "FlowLabel", "ipoib", "indx0", "defmember"};
/// An `mgid=` line takes the flags before `ipoib`.
constexpr auto group_flag_names = std::span(flag_names).first(raw(Flag::ipoib));

/// By `Membership`, and by `PortSelector` from `all` on.
constexpr std::array<std::string_view, 3> membership_names{"limited", "full", "both"};
constexpr std::array<std::string_view, 5> selector_names{"ALL", "ALL_CAS", "ALL_SWITCHES",
                                                         "ALL_ROUTERS", "SELF"};

/// A vendor's SM gives this partition to virtual ports.
constexpr std::string_view virtual_ports = "ALL_VCAS";

constexpr std::size_t most_groups = raw(last_multicast_lid) - raw(first_multicast_lid) + 1;

/// What the flags of a definition or of an `mgid=` line say.
struct Flags {
  DeclaredGroup group;
  std::optional<std::uint32_t> qkey;
  /// The link-local scope is always among them.
  std::bitset<16> scopes = 1U << 2;
  bool has_sl = false;
  bool ipoib = false;
  bool indx0 = false;
  Membership membership = Membership::limited;
};

/// RFC 4391 gives IPv4 and IPv6 groups these signatures, and the P_Key behind them.
bool is_ip_group(Gid mgid) {
  const auto signature = mgid.high >> 32 & 0xffff;
  return signature == 0x401b || signature == 0x601b;
}

class PartitionReader {
 public:
  PartitionReader(PartitionConfig& config, bool qos, Diagnostics& diagnostics)
      : config_(config), source_(*config.source), qos_(qos), diagnostics_(diagnostics) {
    config_.partitions.push_back({.name = "Default", .pkey = default_pkey});
    by_name_.emplace("Default", 0);
    by_key_.emplace(default_pkey, 0);
  }

  void read(std::span<const PartitionDefinition> definitions) {
    for (const PartitionDefinition& definition : definitions) {
      const auto key = parse_number(key_text(definition.title).value_or(""));
      if (key) spelled_out_.insert(base_of(static_cast<PKey>(*key)));
    }
    for (const PartitionDefinition& definition : definitions) {
      if (diagnostics_.saturated()) break;
      define(definition);
    }
  }

 private:
  /// A title of only a number is a P_Key.
  static std::optional<std::string_view> key_text(const Term& title) {
    return !title.value && parse_number(title.word) ? title.word : title.value;
  }

  Assignment given(std::string_view name, std::string_view text) const {
    return {.name = name, .text = text, .source = &source_, .diagnostics = diagnostics_};
  }
  void error(std::string_view at, std::string cause, std::string hint = {}) {
    diagnostics_.error(source_.locate(at), std::move(cause), std::move(hint));
  }
  void warn(std::string_view at, std::string cause, std::string hint = {}) {
    diagnostics_.warning(source_.locate(at), std::move(cause), std::move(hint));
  }

  /// OpenSM takes a word that is cut short, as Weft does if only one begins so.
  std::optional<std::size_t> find_keyword(std::string_view word,
                                          std::span<const std::string_view> names) {
    if (const auto whole = find_word(word, names)) return whole;
    const auto begins_so = [word](std::string_view name) { return name.starts_with(word); };
    if (std::ranges::count_if(names, begins_so) != 1) return std::nullopt;
    const auto found = std::ranges::find_if(names, begins_so);
    warn(word, fmt::format("{} is taken as {}", quoted_word(word), *found), "write it in full");
    return found - names.begin();
  }

  std::optional<PKey> key_of(const Term& title) {
    if (const auto text = key_text(title)) {
      const auto number = Range{0, 0xffff}.read(given("P_Key", *text), *text);
      if (!number) return std::nullopt;
      // A key whose low 15 bits are 0 names no partition, and counts as left out.
      if (const PKey key = base_of(static_cast<PKey>(*number)); key != PKey{}) return key;
    }
    if (const auto known = by_name_.find(title.word); known != by_name_.end())
      return config_.partitions[known->second].pkey;
    // Passing over the keys that come later in the file keeps two tenants from being merged.
    while (next_key_ < raw(default_pkey) && spelled_out_.contains(PKey{next_key_})) ++next_key_;
    if (next_key_ == raw(default_pkey)) {
      error(title.word, "no P_Key is left for this partition");
      return std::nullopt;
    }
    const PKey key{next_key_++};
    warn(title.word, fmt::format("this partition has no P_Key, and gets {}", key),
         equal_ignoring_case(title.word, "Default")
             ? "for the default partition, write Default=0x7fff"
             : "write the P_Key down, or it changes when partitions are added above it");
    return key;
  }

  Partition* partition_of(const Term& title) {
    const auto key = key_of(title);
    if (!key) return nullptr;
    const auto [place, added] = by_key_.try_emplace(*key, config_.partitions.size());
    if (added) {
      const bool named = title.value || !key_text(title);
      const std::string_view name = named ? title.word : "";
      config_.partitions.push_back({.name = std::string(name), .pkey = *key});
      if (!name.empty()) by_name_.emplace(name, place->second);
    }
    warn_of_merger(title, *key);
    return &config_.partitions[place->second];
  }

  /// Two names with one key are more likely two tenants than one.
  void warn_of_merger(const Term& title, PKey key) {
    if (!title.value || title.word.empty()) return;
    const std::string_view first = first_names_.try_emplace(key, title.word).first->second;
    if (equal_ignoring_case(first, title.word)) return;
    warn(title.word,
         fmt::format("{} has the same P_Key {} as {} of line {}, so the two are one partition",
                     quoted_word(title.word), key, quoted_word(first), source_.locate(first).line),
         "give each a P_Key of its own, or both the same name");
  }

  void define(const PartitionDefinition& definition) {
    const std::string_view title = definition.title.word;
    Partition* partition = partition_of(definition.title);
    Flags flags;
    for (const Term& flag : definition.flags) read_flag(flag, flag_names, flags);
    if (partition == nullptr) return;
    set_sl(*partition, flags, title);
    for (const Term& member : definition.members) add_member(*partition, member, flags);
    if (flags.ipoib) declare(*partition, broadcast_group(partition->pkey).mgid, flags, title);
    // An `mgid=` line starts from the partition's flags, except for these two.
    flags.group.traffic_class = 0;
    flags.group.flow_label = 0;
    for (const auto& group : definition.groups) add_group(*partition, group, flags);
  }

  void set_sl(Partition& partition, Flags& flags, std::string_view title) {
    if (!qos_ && std::exchange(flags.group.sl, Sl{}) != Sl{}) {
      warn(title, fmt::format("QoS is off, so partition {} has SL 0", partition.pkey),
           "set 'qos TRUE' or pass -Q");
    }
    if (!flags.has_sl && partition.sl != Sl{}) {
      warn(title,
           fmt::format("this definition has no sl=, so partition {} loses SL {} of line {}",
                       partition.pkey, partition.sl, partition.where.line),
           "repeat sl= in the partition's last definition");
    }
    partition.sl = flags.group.sl;
    partition.where = source_.locate(title);
  }

  void read_flag(const Term& term, std::span<const std::string_view> names, Flags& flags) {
    const auto index = find_keyword(term.word, names);
    if (!index) return report_unknown_flag(term.word, names);
    const auto flag = static_cast<Flag>(*index);
    const bool takes_value = flag != Flag::ipoib && flag != Flag::indx0;
    if (takes_value && !term.value)
      return warn(term.word, fmt::format("{} needs '=' and a value; it is skipped", names[*index]));
    if (!takes_value && term.value)
      warn(term.word, fmt::format("{} takes no value; the flag counts as set", names[*index]));
    flags.has_sl |= flag == Flag::sl;
    // Hosts learn these from the group, and work with any.
    const bool is_harmless = flag == Flag::scope || flag == Flag::tclass ||
                             flag == Flag::flow_label || (flag == Flag::sl && !qos_);
    Diagnostics found;
    const Assignment value{names[*index], term.value.value_or(term.word), &source_, false, found};
    set_flag(flag, value, flags);
    Tolerance tolerance(diagnostics_, nullptr);
    is_harmless ? tolerance.pass_over(found, "the default is used") : tolerance.insist(found);
  }

  /// To skip a misspelt flag, or a member that stands among flags, could lock ports out.
  void report_unknown_flag(std::string_view word, std::span<const std::string_view> names) {
    const std::string cause = fmt::format("unknown flag {}", quoted_word(word));
    if (closest_word(word, names) || parse_number(word) || find_word(word, selector_names))
      return error(word, cause, suggest_word(word, names));
    warn(word, cause + "; it is not honoured", suggest_word(word, names));
  }

  void set_flag(Flag flag, const Assignment& value, Flags& flags) {
    const auto number = [&](std::uint64_t most) {
      return Range{0, most}.read(value, value.text).value_or(0);
    };
    DeclaredGroup& group = flags.group;
    switch (flag) {
      case Flag::rate: group.rate = read_rate_code(value).value_or(group.rate); break;
      case Flag::mtu: group.mtu = read_mtu_code(value).value_or(group.mtu); break;
      case Flag::sl: group.sl = static_cast<Sl>(number(15)); break;
      case Flag::scope: flags.scopes.set(Range{1, 15}.read(value, value.text).value_or(2)); break;
      case Flag::qkey: flags.qkey = number(0xffff'ffff); break;
      case Flag::tclass: group.traffic_class = number(0xff); break;
      case Flag::flow_label: group.flow_label = number(0xf'ffff); break;
      case Flag::ipoib: flags.ipoib = true; break;
      case Flag::indx0: flags.indx0 = true; break;
      case Flag::defmember: flags.membership = read_membership(value.text); break;
    }
  }

  /// A word may be cut short, as in `limi`.
  Membership read_membership(std::string_view word) {
    for (const Membership membership : {Membership::limited, Membership::full, Membership::both}) {
      const std::string_view name = membership_names[raw(membership)];
      if (word.empty() || !equal_ignoring_case(word, name.substr(0, word.size()))) continue;
      if (!name.starts_with(word) && membership != Membership::limited) {
        warn(word, fmt::format("{} means {}, though OpenSM ignores it", quoted_word(word), name),
             "write it in lower case");
      }
      return membership;
    }
    error(word, fmt::format("{} is not a membership", quoted_word(word)),
          suggest_word(word, membership_names));
    return Membership::limited;
  }

  void add_member(Partition& partition, const Term& term, const Flags& flags) {
    PartitionMember member{
        .indx0 = flags.indx0,
        .offset = static_cast<std::uint32_t>(term.word.data() - source_.text().data())};
    const auto guid = parse_number(term.word);
    if (guid == 0U) return warn(term.word, "no port has the GUID 0; it is skipped");
    if (equal_ignoring_case(term.word, virtual_ports)) {
      return warn(term.word,
                  fmt::format("{} is not honoured: Weft manages no virtual ports", virtual_ports));
    }
    if (guid) {
      member.guid = Guid{*guid};
    } else if (const auto keyword = find_keyword(term.word, selector_names)) {
      member.selector = static_cast<PortSelector>(raw(PortSelector::all) + *keyword);
    } else {
      return error(term.word, fmt::format("{} is not a port GUID", quoted_word(term.word)),
                   member_hint(term));
    }
    member.membership = term.value ? read_membership(*term.value) : flags.membership;
    partition.members.push_back(member);
  }

  static std::string member_hint(const Term& term) {
    if (parse_number(term.value.value_or(""))) return "end the partition before this one with ';'";
    return fmt::format("write the GUID that ibstat shows, with 0x before it, or one of: {}",
                       fmt::join(selector_names, ", "));
  }

  void add_group(Partition& partition, const PartitionDefinition::Group& line, Flags flags) {
    for (const Term& flag : line.flags) read_flag(flag, group_flag_names, flags);
    auto mgid = parse_gid(line.mgid);
    if (!mgid || !mgid->is_multicast()) {
      return warn(
          line.mgid,
          fmt::format("{} is not a multicast GID; no group is created", quoted_word(line.mgid)),
          "an MGID begins with ff, as in ff12:401b::16");
    }
    if (is_ip_group(*mgid)) {
      if (const auto fault = ip_group_fault(partition, *mgid, flags.group); !fault.empty())
        return warn(line.mgid, fmt::format("this IP group is not created: {}", fault));
      mgid->high |= std::uint64_t{raw(full_member_of(partition.pkey))} << 16;
    }
    declare(partition, *mgid, flags, line.mgid);
  }

  /// Empty if the group agrees with its partition, as IPoIB hosts expect.
  static std::string ip_group_fault(const Partition& partition, Gid mgid,
                                    const DeclaredGroup& group) {
    const auto key = static_cast<PKey>(mgid.high >> 16);
    if (key != PKey{} && key != full_member_of(partition.pkey)) {
      return fmt::format("its MGID holds P_Key {}, which must be 0 or {}", key,
                         full_member_of(partition.pkey));
    }
    const auto broadcast = std::ranges::find_if(partition.groups, &DeclaredGroup::is_broadcast);
    if (broadcast == partition.groups.end()) return "its partition lacks the flag ipoib";
    if (group.mtu == broadcast->mtu && group.rate == broadcast->rate) return {};
    return fmt::format("it needs mtu={} and rate={}, as the broadcast group of line {} has",
                       raw(broadcast->mtu), raw(broadcast->rate), broadcast->where.line);
  }

  /// Makes a group in each scope. Of two declarations of one MGID, the first holds.
  void declare(Partition& partition, Gid mgid, const Flags& flags, std::string_view at) {
    DeclaredGroup group = flags.group;
    group.pkey = full_member_of(partition.pkey);
    group.qkey = flags.qkey.value_or(is_ip_group(mgid) ? ipoib_qkey : 0);
    group.where = source_.locate(at);
    for (std::size_t scope = 0; scope < flags.scopes.size(); ++scope) {
      if (!flags.scopes[scope]) continue;
      group.scope = scope;
      group.mgid = {(mgid.high & ~(0xfULL << 48)) | std::uint64_t{group.scope} << 48, mgid.low};
      group.is_broadcast = group.mgid == broadcast_group(partition.pkey, group.scope).mgid;
      if (declared_.size() == most_groups)
        return error(at, fmt::format("a subnet has at most {} multicast groups", most_groups));
      const auto [first, added] = declared_.try_emplace(group.mgid, group);
      if (added) {
        partition.groups.push_back(group);
      } else if (parameters_of(first->second) != parameters_of(group)) {
        warn(at, fmt::format("group {} keeps the other parameters that line {} gave it",
                             to_string(group.mgid), first->second.where.line));
      }
    }
  }

  static std::tuple<PKey, std::uint32_t, Mtu, Rate, Sl> parameters_of(const DeclaredGroup& group) {
    return {group.pkey, group.qkey, group.mtu, group.rate, group.sl};
  }

  PartitionConfig& config_;
  const SourceText& source_;
  bool qos_;
  Diagnostics& diagnostics_;
  std::map<std::string_view, std::size_t> by_name_;
  std::map<PKey, std::size_t> by_key_;
  std::map<PKey, std::string_view> first_names_;
  std::map<Gid, DeclaredGroup> declared_;
  std::set<PKey> spelled_out_;
  std::uint16_t next_key_ = 1;
};

}  // namespace

std::shared_ptr<const PartitionConfig> parse_partitions(SourceText source, bool qos,
                                                        Diagnostics& diagnostics) {
  auto config = std::make_shared<PartitionConfig>();
  config->source = std::make_shared<const SourceText>(std::move(source));
  Diagnostics found;
  const auto definitions = parse_partition_syntax(*config->source, found);
  // It could as well mean that all ports are full members as that none is, or be half written.
  if (definitions.empty() && !found.has_errors()) {
    found.error({.file = config->source->name()}, "the file defines no partition",
                "to let all ports talk to each other, write: Default=0x7fff, ipoib : ALL=full;");
  }
  PartitionReader(*config, qos, found).read(definitions);
  for (const Diagnostic& diagnostic : found.all()) diagnostics.add(diagnostic);
  return found.has_errors() ? nullptr : config;
}

}  // namespace weft
