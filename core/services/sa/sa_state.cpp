#include "core/services/sa/sa_state.hpp"

#include "core/base/text.hpp"
#include "core/services/sa/state_line.hpp"

namespace weft {
namespace {

constexpr std::string_view heading = "weft-sa-state";
constexpr unsigned version = 1;

/// Without the zeros at the end.
std::string hex_of(std::span<const std::uint8_t> bytes) {
  while (!bytes.empty() && bytes.back() == 0) bytes = bytes.first(bytes.size() - 1);
  return fmt::format("0x{:02x}", fmt::join(bytes, ""));
}

/// Gathers the state from lines of either format, and checks that its parts agree.
class StateReader {
 public:
  explicit StateReader(std::int64_t unix_time) : unix_time_(unix_time) {}

  void read_own(StateLine& line) {
    const std::string kind = line.word(0);
    if (kind == "group") {
      own_group(line);
    } else if (kind == "member") {
      const auto group = groups_.find(line.gid("mgid"));
      current_ = group == groups_.end() ? nullptr : &group->second;
      add_member(line, {line.number<Guid>("guid"), line.number<Guid>("port"),
                        line.number<std::uint8_t>("states", 1, 15), line.flag("proxy"),
                        line.has("by") ? line.number<Guid>("by") : Guid{}});
    } else if (kind == "service") {
      own_service(line);
    } else if (kind == "subscription") {
      own_subscription(line);
    } else if (kind == "alias") {
      add_alias(line, {line.number<Guid>("port"), line.number<std::uint8_t>("index", 1),
                       line.number<Guid>("guid", 1)});
    } else {
      line.fail("a line must begin with group, member, service, subscription, alias or end");
    }
  }

  void read_opensm(StateLine& line) {
    const std::string kind = line.word(0);
    if (kind == "mc") {
      opensm_group(line);
    } else if (kind == "mcm_port:") {
      const Guid guid = line.gid("port_gid").guid();
      const std::uint8_t states = line.number<std::uint8_t>("scope_state") & 0xf;
      if (states != 0) add_member(line, {guid, guid, states, line.flag("proxy_join")});
    } else if (kind == "service") {
      opensm_service(line);
    } else if (kind == "informinfo") {
      opensm_subscription(line);
    } else if (kind == "guidinfo") {
      opensm_aliases(line);
    } else {
      line.fail("this is neither Weft's SA state nor a line of OpenSM's SA dump");
    }
  }

  SaState finish(bool complete, bool imported) {
    // OpenSM names members and subscribers by GID alone, which may be an alias.
    const auto resolve = [this](Guid& port) {
      if (const auto alias = alias_ports_.find(port); alias != alias_ports_.end())
        port = alias->second;
    };
    for (auto& [mgid, group] : groups_) {
      for (auto& [guid, member] : group.members) {
        resolve(member.port);
        group.group.members.push_back(member);
      }
      state_.groups[mgid] = std::make_shared<const Group>(std::move(group.group));
    }
    for (Subscription& subscription : state_.subscriptions) resolve(subscription.port);
    for (Service& service : state_.services) resolve(service.owner);
    state_.complete = complete;
    state_.imported = imported;
    return std::move(state_);
  }

 private:
  struct Draft {
    Group group;
    std::map<Guid, Member> members;
  };

  static Lid mlid_of(StateLine& line) {
    return line.number<Lid>("mlid", raw(first_multicast_lid), raw(last_multicast_lid));
  }

  void own_group(StateLine& line) {
    add_group(
        line,
        {line.gid("mgid"),
         mlid_of(line),
         {line.number<std::uint32_t>("qkey"), line.number<PKey>("pkey"), line.number<Mtu>("mtu"),
          line.number<Rate>("rate"), line.number<std::uint8_t>("lifetime", 0, 63),
          line.number<Sl>("sl", 0, 15), line.number<std::uint32_t>("flow_label", 0, 0xf'ffff),
          line.number<std::uint8_t>("hop_limit"), line.number<std::uint8_t>("traffic_class"),
          line.number<std::uint8_t>("scope", 0, 15)},
         line.flag("declared")});
  }

  void opensm_group(StateLine& line) {
    const auto code = [&](std::string_view name) -> std::uint8_t {
      return line.number<std::uint8_t>(name) & 0x3f;
    };
    const auto packed = line.number<std::uint32_t>("sl_flow_hop");
    add_group(line, {line.gid("mgid"),
                     mlid_of(line),
                     {line.number<std::uint32_t>("qkey"), line.number<PKey>("pkey"),
                      Mtu{code("mtu")}, Rate{code("rate")}, code("pkt_life"),
                      static_cast<Sl>(packed >> 28), packed >> 8 & 0xf'ffff,
                      static_cast<std::uint8_t>(packed), line.number<std::uint8_t>("tclass"),
                      static_cast<std::uint8_t>(line.number<std::uint8_t>("scope_state") >> 4)},
                     line.word(3) == "(well"});
  }

  void add_group(StateLine& line, Group group) {
    const GroupParameters& given = group.parameters;
    const Gid first = mlid_users_.try_emplace(group.mlid, group.mgid).first->second;
    if (!group.mgid.is_multicast()) line.fail("mgid= must be a multicast GID");
    if (given.mtu < Mtu::bytes_256 || given.mtu > Mtu::bytes_4096 || !is_valid(given.rate))
      line.fail("the group's MTU or rate is not a valid code");
    if (groups_.contains(group.mgid)) line.fail("this group has been given before");
    if (first != group.mgid &&
        !(is_solicited_node_group(first) && is_solicited_node_group(group.mgid)))
      line.fail(fmt::format("group {} has this MLID already", to_string(first)));
    const Gid mgid = group.mgid;
    current_ = &(groups_[mgid] = {std::move(group)});
  }

  void add_member(StateLine& line, const Member& member) {
    if (current_ == nullptr) {
      line.fail("a member must follow its group");
    } else if (!current_->members.emplace(member.guid, member).second) {
      line.fail("this member has been given before");
    }
  }

  static ServiceRecord service_of(StateLine& line) {
    ServiceRecord record{.id = line.number<std::uint64_t>("id"),
                         .gid = WireGid::from(line.gid("gid")),
                         .pkey = line.number<PKey>("pkey"),
                         .lease = line.number<std::uint32_t>("lease")};
    line.bytes("key", record.key);
    return record;
  }

  void own_service(StateLine& line) {
    ServiceRecord record = service_of(line);
    std::array<std::uint8_t, sizeof(record.name)> name{};
    line.bytes("name", name);
    std::ranges::copy(name, record.name.begin());
    line.bytes("data", record.data);
    state_.services.push_back({record, line.number<Guid>("owner")});
  }

  void opensm_service(StateLine& line) {
    ServiceRecord record = service_of(line);
    line.text("name", record.name);
    std::span<std::uint8_t> data = record.data;
    for (const std::string_view name : {"data8", "data16", "data32", "data64"}) {
      line.bytes(name, data.first(16));
      data = data.subspan(16);
    }
    const std::int64_t age = unix_time_ - line.number<std::uint32_t>("modified_time");
    const std::int64_t period = line.number<std::uint32_t>("lease_period");
    if (record.lease != ServiceRecord::for_ever)
      record.lease = period - std::clamp<std::int64_t>(age, 0, period);
    state_.services.push_back({record, record.gid.value().guid()});
  }

  void own_subscription(StateLine& line) {
    const InformInfo info{.gid = WireGid::from(line.gid("gid")),
                          .first_lid = line.number<Lid>("first_lid"),
                          .last_lid = line.number<Lid>("last_lid"),
                          .is_generic = line.flag("generic"),
                          .subscribe = 1,
                          .type = line.number<std::uint16_t>("type"),
                          .number = line.number<std::uint16_t>("trap"),
                          .queue_pair = line.number<std::uint32_t>("queue_pair", 0, 0xff'ffff),
                          .response_time = line.number<std::uint8_t>("response_time", 0, 31),
                          .producer = line.number<std::uint32_t>("producer", 0, 0xff'ffff)};
    state_.subscriptions.push_back({line.number<Guid>("port"),
                                    {.subscriber = WireGid::from(line.gid("subscriber")),
                                     .number = line.number<std::uint16_t>("number"),
                                     .info = info},
                                    line.number<Sl>("sl", 0, 15),
                                    line.number<std::uint16_t>("pkey_index"),
                                    line.flag("global"),
                                    line.flag("trusted")});
  }

  void opensm_subscription(StateLine& line) {
    const Gid subscriber = line.gid("subscriber_gid");
    const InformInfo info{.gid = WireGid::from(line.gid("gid")),
                          .first_lid = line.number<Lid>("lid_range_begin"),
                          .last_lid = line.number<Lid>("lid_range_end"),
                          .is_generic = line.flag("is_generic"),
                          .subscribe = 1,
                          .type = line.number<std::uint16_t>("trap_type"),
                          .number = line.number<std::uint16_t>("trap_num"),
                          .queue_pair = line.number<std::uint32_t>("remote_qp", 0, 0xff'ffff),
                          .response_time = static_cast<std::uint8_t>(
                              line.number<std::uint32_t>("qpn_resp_time_val") & 31),
                          .producer = line.number<std::uint32_t>("node_type", 0, 0xff'ffff)};
    // OpenSM numbers all of a port's subscriptions 0.
    state_.subscriptions.push_back({subscriber.guid(),
                                    {.subscriber = WireGid::from(subscriber),
                                     .number = subscription_counts_[subscriber]++,
                                     .info = info},
                                    line.number<Sl>("sl", 0, 15),
                                    line.number<std::uint16_t>("pkey_ix")});
  }

  void opensm_aliases(StateLine& line) {
    const auto port = line.number<Guid>("base_guid");
    const auto block = line.number<unsigned>("block_num", 0, 31);
    for (unsigned entry = block == 0 ? 1 : 0; entry < 8; ++entry) {
      const auto guid = line.number<Guid>(fmt::format("guid{}", entry));
      if (guid != Guid{})
        add_alias(line, {port, static_cast<std::uint8_t>(block * 8 + entry), guid});
    }
  }

  void add_alias(StateLine& line, const Alias& alias) {
    if (!alias_ports_.emplace(alias.guid, alias.port).second)
      line.fail(fmt::format("the alias {} has been given before", alias.guid));
    state_.aliases.push_back(alias);
  }

  std::int64_t unix_time_;
  SaState state_;
  std::map<Gid, Draft> groups_;
  Draft* current_ = nullptr;
  std::map<Lid, Gid> mlid_users_;
  std::unordered_map<Guid, Guid> alias_ports_;
  std::map<Gid, std::uint16_t> subscription_counts_;
};

}  // namespace

void age_sa_state(SaState& state, std::chrono::seconds age) {
  state.complete = state.complete && std::chrono::abs(age) <= longest_sa_pause;
  for (Service& service : state.services) {
    auto& lease = service.record.lease;
    if (lease != ServiceRecord::for_ever) lease -= std::clamp<std::int64_t>(age.count(), 0, lease);
  }
}

std::string state_line(const Group& group) {
  const GroupParameters& given = group.parameters;
  return fmt::format(
      "group mgid={} mlid={:#x} qkey={:#x} pkey={} mtu={} rate={} lifetime={} sl={} "
      "flow_label={} hop_limit={} traffic_class={} scope={} declared={:d}\n",
      to_string(group.mgid), raw(group.mlid), given.qkey, given.pkey, raw(given.mtu),
      raw(given.rate), given.lifetime, given.sl, given.flow_label, given.hop_limit,
      given.traffic_class, given.scope, group.declared);
}

std::string state_line(Gid mgid, const Member& member) {
  return fmt::format("member mgid={} guid={} port={} states={} proxy={:d}{}\n", to_string(mgid),
                     member.guid, member.port, member.states, member.proxy,
                     member.joined_by == Guid{} ? "" : fmt::format(" by={}", member.joined_by));
}

std::string state_line(const Service& service) {
  const ServiceRecord& record = service.record;
  return fmt::format("service id={:#x} gid={} pkey={} lease={} key={} name={} data={} owner={}\n",
                     record.id.value(), to_string(record.gid.value()), record.pkey.value(),
                     record.lease.value(), hex_of(record.key), hex_of(bytes_of(record.name)),
                     hex_of(record.data), service.owner);
}

std::string state_line(const Subscription& subscription) {
  const InformInfoRecord& record = subscription.record;
  const InformInfo& info = record.info;
  return fmt::format(
      "subscription port={} number={} subscriber={} gid={} first_lid={} last_lid={} "
      "generic={} type={} trap={} producer={} queue_pair={} response_time={} sl={} "
      "pkey_index={} global={:d} trusted={:d}\n",
      subscription.port, record.number.value(), to_string(record.subscriber.value()),
      to_string(info.gid.value()), info.first_lid.value(), info.last_lid.value(), info.is_generic,
      info.type.value(), info.number.value(), info.producer.value(), info.queue_pair.value(),
      +info.response_time, subscription.sl, subscription.pkey_index, subscription.global,
      subscription.trusted);
}

std::string state_line(const Alias& alias) {
  return fmt::format("alias port={} index={} guid={}\n", alias.port, alias.index, alias.guid);
}

std::string sa_state_text(std::string_view lines, bool complete) {
  return fmt::format("{} version={} complete={:d}\n{}end\n", heading, version, complete, lines);
}

std::string format_sa_state(const SaState& state) {
  std::string lines;
  for (const auto& [mgid, group] : state.groups) {
    lines += state_line(*group);
    for (const Member& member : group->members) lines += state_line(mgid, member);
  }
  for (const Service& service : state.services) lines += state_line(service);
  for (const Subscription& subscription : state.subscriptions) lines += state_line(subscription);
  for (const Alias& alias : state.aliases) lines += state_line(alias);
  return sa_state_text(lines, state.complete);
}

std::optional<SaState> parse_sa_state(const SourceText& source, Diagnostics& diagnostics,
                                      std::int64_t unix_time) {
  enum class Place : std::uint8_t { start, own, opensm, end };
  StateReader reader(unix_time);
  Place place = Place::start;
  bool complete = true;
  for (const std::string_view text : source.lines()) {
    StateLine line(source, text, diagnostics);
    if (line.empty()) continue;
    if (place == Place::start && line.word(0) == heading) {
      if (const auto given = line.number<unsigned>("version"); given != version)
        line.fail(fmt::format("the file has version {}, and this Weft reads {}", given, version));
      complete = line.flag("complete");
      place = Place::own;
    } else if (place == Place::end) {
      line.fail("nothing may follow the line `end`");
    } else if (place != Place::own) {
      place = Place::opensm;
      reader.read_opensm(line);
    } else if (line.word(0) == "end") {
      place = Place::end;
    } else {
      reader.read_own(line);
    }
    if (!line.ok()) return std::nullopt;
  }
  if (place == Place::own) {
    diagnostics.error({.file = source.name()}, "the file has been cut short: it has no line `end`");
    return std::nullopt;
  }
  return reader.finish(complete && place != Place::start, place == Place::opensm);
}

}  // namespace weft
