#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "config/api_users.hpp"
#include "config/cluster_options.hpp"
#include "config/congestion_options.hpp"
#include "config/engine_value.hpp"
#include "config/health_options.hpp"
#include "config/option_sections.hpp"
#include "config/qos_values.hpp"
#include "config/security_options.hpp"
#include "core/base/text.hpp"

namespace weft {
namespace {

constexpr std::uint64_t any_32_bits = 0xffff'ffff;
constexpr std::uint64_t an_hour_in_ms = 3'600'000;

/// Vendors' builds take a list of ports, and Weft manages from one.
Value port_guid(Guid& guid) {
  Value value = number(guid, {}, 16);
  value.read = [read = value.read](Assignment given) {
    const auto guids = split(given.text, ", \t");
    if (guids.size() > 1) given.warn(guids[1], "Weft uses only the first port of a list");
    if (!guids.empty()) given.text = guids[0];
    read(given);
  };
  return value;
}

Value enforcement(Enforcement& member) {
  static constexpr std::array<std::string_view, 4> words{"both", "in", "out", "off"};
  const auto read = [&member](const Assignment& given) {
    const auto word = equal_ignoring_case(given.text, unset_value) ? words[0] : given.text;
    const auto* found = std::ranges::find_if(
        words, [word](auto known) { return equal_ignoring_case(known, word); });
    if (found == words.end()) return given.refuse(word, "the value must be both, in, out or off");
    member = static_cast<Enforcement>(found - words.begin());
  };
  return {read, [&member] { return std::string(words[raw(member)]); }, "both, in, out or off"};
}

/// A number for which OpenSM takes `instead` if it is above the range.
Value clamped(std::uint8_t& member, const Range& range, std::uint8_t instead, const char* hint) {
  Value value = number(member, range);
  value.read = [&member, range, instead, hint, read = value.read](const Assignment& given) {
    if (parse_number(given.text).value_or(0) <= range.most) return read(given);
    member = instead;
    given.warn(given.text,
               fmt::format("the value must be {}, and is taken as {}", range.to_string(), instead),
               hint);
  };
  return value;
}

/// The flag `-d`, whose number picks a key to set.
Value debug_option(Options& options) {
  return {[&options](const Assignment& given) {
    const auto choice = Range{0, 3, {10}}.read(given, given.text);
    if (choice == 0U) options.election.ignore_other_sm = true;
    if (choice == 1U) options.other_keys["single_thread"] = {"TRUE"};
    if (choice == 2U) options.other_keys["force_log_flush"] = {"TRUE"};
    if (choice == 3U) options.sa.disable_multicast = true;
    if (choice == 10U) given.warn(given.text, "testability mode is not honoured");
  }};
}

OptionSection program(Options& options) {
  return {"Program",
          {{"", {}, "Show the flags and exit.", {"help", 'h'}},
           {"", {}, "Show the version and exit.", {"version"}},
           {"", {}, "Read this file, not /etc/opensm/opensm.conf.", {"config", 'F', "FILE"}},
           {"", {}, "Write every option with its value and exit.", {"create-config", 'c', "FILE"}},
           {"", own({}), "Check every file, list them and exit.", {"check-config"}},
           {"",
            own(text(options.simulate)),
            "Manage a simulated fabric: a capture of ibnetdiscover, or one such as ft2:8.",
            {"simulate", 0, "FABRIC"}},
           {"daemon",
            at_start(boolean(options.process.daemon)),
            "Go into the background once started.",
            {"daemon", 'B'}},
           {"",
            text(options.process.pidfile),
            "Keep the process ID in this file.",
            {"pidfile", 'J', "FILE"}},
           {"guid",
            at_start(port_guid(options.guid)),
            "The local port to work from; with 0, Weft chooses.",
            {"guid", 'g', "HEX"}},
           {"",
            debug_option(options),
            "Ignore other SMs (0), or turn multicast off (3).",
            {"debug", 'd', "N"}}}};
}

OptionSection addresses(AddressSettings& to) {
  return {"Addresses",
          {{"subnet_prefix",
            at_start(number(to.subnet_prefix, {}, 16)),
            "The upper half of every port's GID.",
            {"subnet_prefix", 0, "HEX"}},
           {"lmc",
            at_start(number(to.lmc, {0, 7})),
            "Each end port gets 2^lmc LIDs.",
            {"lmc", 'l', "N"}},
           {"lmc_esp0", at_start(boolean(to.lmc_esp0)), "Enhanced switch ports 0 get as many."},
           {"reassign_lids",
            boolean(to.reassign_lids),
            "Give out all LIDs afresh, which disturbs traffic.",
            {"reassign_lids", 'r'}},
           {"honor_guid2lid_file",
            boolean(to.honor_guid2lid_file),
            "Give a port its LID from guid2lid even if it is Active with another.",
            {"honor_guid2lid", 'x'}}}};
}

OptionSection keys(Options& options) {
  PortSettings& to = options.ports;
  return {
      "Keys",
      {{"m_key", secret(number(to.m_key, {}, 16)), "The M_Key that ports are given."},
       {"m_key_lease_period", number(to.m_key_lease_period, {0, 0xffff}),
        "Seconds that an M_Key outlives its SM; 0 is for ever."},
       {"m_key_protection_level", clamped(to.m_key_protection_level, {0, 3}, 2, ""),
        "What a port hides from those without its M_Key."},
       {"m_key_per_port", own(boolean(to.m_key_per_port)),
        "Each port gets a key of its own, derived from m_key, at protection level 2."},
       {"m_key_lookup", boolean(to.m_key_lookup), "Try the M_Keys stored in guid2mkey."},
       {"sm_key",
        secret(number(options.election.sm_key, {}, 16)),
        "The key that SMs show each other.",
        {"smkey", 'k', "HEX"}},
       {"sa_key", secret(number(options.sa.sa_key, {}, 16)), "The key of trusted SA requests."}}};
}

OptionSection ports(PortSettings& to) {
  return {"Ports and links",
          {{"sm_sl",
            number(to.sm_sl, {0, 15}),
            "The SL on which ports reach the SM and the SA.",
            {"sm_sl", 0, "SL"}},
           {"packet_life_time", number(to.packet_life_time, {0, 31}, 2),
            "A packet may stay 4.096 us * 2^N in a switch; from 20 up, for ever."},
           {"head_of_queue_lifetime", number(to.head_of_queue_lifetime, {0, 31}, 2),
            "The same at the head of a queue towards a switch."},
           {"leaf_head_of_queue_lifetime", number(to.leaf_head_of_queue_lifetime, {0, 31}, 2),
            "The same towards an adapter or a router, and on a router."},
           {"vl_stall_count", stall_count_value(to.vl_stall_count),
            "Drops in a row that stall a VL towards a switch."},
           {"leaf_vl_stall_count", stall_count_value(to.leaf_vl_stall_count),
            "The same towards an adapter or a router."},
           {"max_op_vls",
            clamped(to.max_op_vls, {1, 5}, 5,
                    "it is a code: 1 to 5 stand for 1, 2, 4, 8 and 15 data VLs"),
            "A code: links run at most 1, 2, 4, 8 or 15 data VLs."},
           {"force_link_speed", number(to.force_link_speed, {0, 7, {15}}),
            "A mask of 1 SDR, 2 DDR, 4 QDR; 15 enables all, 0 changes nothing."},
           {"force_link_speed_ext", number(to.force_link_speed_ext, {0, 15, {30, 31}}),
            "A mask of 1 FDR, 2 EDR, 4 HDR, 8 NDR; 30 enables none, 31 all, 0 changes nothing."},
           {"force_link_width", number(to.force_link_width, {0, 31, {255}}),
            "A mask of 1 1x, 2 4x, 4 8x, 8 12x, 16 2x; 255 enables all, 0 changes nothing."},
           {"subnet_timeout", number(to.subnet_timeout, {0, 31}),
            "A packet crosses the subnet within 4.096 us * 2^N."},
           {"local_phy_errors_threshold", number(to.local_phy_errors_threshold, {0, 15}, 2),
            "The physical errors at which a port sends trap 129."},
           {"overrun_errors_threshold", number(to.overrun_errors_threshold, {0, 15}, 2),
            "The buffer overruns at which a port sends trap 130."},
           {"no_clients_rereg", boolean(to.no_clients_rereg),
            "Never ask clients to register with the SA again."}}};
}

OptionSection sweeps(SweepOptions& to) {
  return {"Sweeps",
          {{"sweep_interval",
            number(to.sweep_interval, {0, 1'000'000}),
            "Seconds between sweeps; 0 turns the timer off.",
            {"sweep", 's', "SECONDS"}},
           {"sweep_on_trap", boolean(to.sweep_on_trap), "Sweep when a trap reports a change."},
           {"force_heavy_sweep", boolean(to.force_heavy_sweep),
            "Every sweep discovers the whole fabric."},
           {"", boolean(to.once), "Bring the subnet up and exit.", {"once", 'o'}}}};
}

OptionSection pace(SchedulerSettings& to) {
  return {"Management packets",
          {{"max_wire_smps",
            number(to.max_wire_smps, {0, any_32_bits}),
            "The most SMPs in flight in all; 0 is as many as Weft allows.",
            {"maxsmps", 'n', "N"}},
           {"max_wire_smps_per_node", own(number(to.max_wire_smps_per_node, {1, 64})),
            "SMPs in flight to one node."},
           {"transaction_timeout",
            number(to.transaction_timeout, {1, an_hour_in_ms}),
            "Milliseconds to wait for an answer.",
            {"timeout", 't', "MS"}},
           {"long_transaction_timeout", number(to.long_transaction_timeout, {1, an_hour_in_ms}),
            "The same for a Set of all of a switch's SL2VL maps."},
           {"transaction_retries",
            number(to.transaction_retries, {0, 1000}),
            "How often an unanswered SMP is sent again.",
            {"retries", 0, "N"}}}};
}

OptionSection routing(RoutingSettings& to) {
  return {"Routing",
          {{"routing_engine",
            engines_value(to),
            "The engines to try, in order; by default auto.",
            {"routing_engine", 'R', "LIST"}},
           {"allow_credit_loops", own(boolean(to.allow_credit_loops)),
            "Install tables even if they can deadlock."},
           {"connect_roots",
            boolean(to.connect_roots),
            "Route between root switches, as Weft's tree engines always do.",
            {"connect_roots", 'z'}},
           {"port_profile_switch_nodes", boolean(to.port_profile_switch_nodes),
            "Routes to switches count towards a port's load."},
           {"avoid_throttled_links", boolean(to.avoid_throttled_links),
            "Keep routes off links that trained below their ability."},
           {"port_shifting",
            boolean(to.port_shifting),
            "Rotate the choice among equal ports from switch to switch.",
            {"port-shifting"}},
           {"scatter_ports",
            number(to.scatter_ports, {0, any_32_bits}),
            "Choose among equal ports at random, from this seed; 0 is off.",
            {"scatter-ports", 0, "SEED"}},
           {"lash_start_vl",
            number(to.lash_start_vl, {0, 15}),
            "The first VL that lash uses.",
            {"lash_start_vl", 0, "VL"}},
           {"nue_max_num_vls",
            number(to.nue_max_num_vls, {0, 16}),
            "The VLs that nue may use; 0 is all.",
            {"nue_max_num_vls", 0, "N"}}}};
}

OptionSection routing_files(FileOptions& to) {
  return {
      "Routing files",
      {{"root_guid_file",
        text(to.root_guid_file),
        "The roots of the tree.",
        {"root_guid_file", 'a', "FILE"}},
       {"cn_guid_file", text(to.cn_guid_file), "The compute nodes.", {"cn_guid_file", 'u', "FILE"}},
       {"io_guid_file", text(to.io_guid_file), "The I/O nodes.", {"io_guid_file", 'G', "FILE"}},
       {"ids_guid_file",
        text(to.ids_guid_file),
        "Numbers that rank switches in place of GUIDs.",
        {"ids_guid_file", 'm', "FILE"}},
       {"guid_routing_order_file",
        text(to.guid_routing_order_file),
        "The ports to route first, in order.",
        {"guid_routing_order_file", 'X', "FILE"}},
       {"port_search_ordering_file",
        text(to.port_search_ordering_file),
        "The order in which each switch's ports are tried.",
        {"port_search_ordering_file", 'O', "FILE"}},
       {"",
        text(to.port_search_ordering_file),
        "Order ports from this file, as -O does.",
        {"dimn_ports_file", 0, "FILE"}},
       {"hop_weights_file",
        text(to.hop_weights_file),
        "The cost of a hop through each port.",
        {"hop_weights_file", 'w', "FILE"}},
       {"port_prof_ignore_file",
        text(to.port_prof_ignore_file),
        "The ports that balancing leaves out.",
        {"ignore_guids", 'i', "FILE"}},
       {"lfts_file",
        text(to.lfts_file),
        "The tables that the engine 'file' installs.",
        {"lfts_file", 'U', "FILE"}},
       {"torus_config",
        text(to.torus_config),
        "The shape and seeds for torus-2QoS.",
        {"torus_config", 0, "FILE"}}}};
}

void add_qos_class(std::vector<Option>& rows, const std::string& prefix, QosKeys& to,
                   std::string_view ports) {
  const auto add = [&](const char* name, Value value, std::string_view what) {
    rows.push_back({prefix + name, std::move(value), fmt::format("{} of {}.", what, ports)});
  };
  rows.push_back({prefix + "max_vls", max_vls_value(), "No effect, as in OpenSM: see max_op_vls."});
  add("shares", shares_value(to.shares), "Each SL's part of the busy links");
  add("low_latency", low_latency_value(to.low_latency),
      "The SL that waits least, with its largest part, on the links");
  add("high_limit", high_limit_value(to.high_limit), "The VLHighLimit");
  add("vlarb_high", arbitration_value(to.vlarb_high), "The high-priority arbitration table");
  add("vlarb_low", arbitration_value(to.vlarb_low), "The low-priority arbitration table");
  add("sl2vl", sl2vl_value(to.sl2vl), "The SL2VL map");
}

OptionSection qos(Options& options) {
  QosSettings& to = options.qos;
  std::vector<Option> rows{
      {"qos",
       boolean(to.enabled),
       "Program SL2VL and arbitration, and follow the policy.",
       {"qos", 'Q'}},
      {"qos_policy_file",
       text(options.files.qos_policy_file),
       "The QoS policy.",
       {"qos_policy_file", 'Y', "FILE"}},
      {"use_optimized_slvl", boolean(to.use_optimized_slvl),
       "Set all of a switch's SL2VL maps at once where it can."},
      {"suppress_sl2vl_mad_status_errors", boolean(to.suppress_sl2vl_mad_status_errors),
       "Do not report SL2VL Sets that a device refuses."}};
  const auto of = [&to](PortClass kind) -> QosKeys& { return to.classes[raw(kind)]; };
  add_qos_class(rows, "qos_", to.common, "ports whose class has none");
  add_qos_class(rows, "qos_ca_", of(PortClass::adapter), "adapters");
  add_qos_class(rows, "qos_sw0_", of(PortClass::switch_port0), "enhanced switch ports 0");
  add_qos_class(rows, "qos_swe_", of(PortClass::switch_external), "external switch ports");
  add_qos_class(rows, "qos_rtr_", of(PortClass::router), "routers");
  return {"QoS", std::move(rows)};
}

OptionSection partitions(Options& options) {
  PartitionSettings& to = options.partitions;
  return {"Partitions",
          {{"partition_config_file",
            text(options.files.partition_config_file),
            "The partitions and their members.",
            {"Pconfig", 'P', "FILE"}},
           {"part_enforce",
            enforcement(to.part_enforce),
            "The directions in which switch ports check P_Keys.",
            {"part_enforce", 'Z', "WAY"}},
           {"no_partition_enforcement", boolean(options.no_partition_enforcement),
            "The old way to say part_enforce off."},
           {"",
            enforcement(to.part_enforce),
            "Turn P_Key checks off, as -Z off does.",
            {"no_part_enforce", 'N', "", "off"}},
           {"allow_both_pkeys",
            boolean(to.allow_both_pkeys),
            "A port may be a full and a limited member at once.",
            {"allow_both_pkeys", 'W'}},
           {"keep_pkey_indexes", boolean(to.keep_pkey_indexes),
            "A P_Key stays where it is in a port's table."}}};
}

OptionSection administration(Options& options) {
  SaSettings& to = options.sa;
  return {
      "Subnet administration and multicast",
      {{"sa_db_file",
        at_start(text(options.files.sa_db_file)),
        "A dump of groups, services and subscriptions to start from.",
        {"sadb_file", 'S', "FILE"}},
       {"prefix_routes_file",
        text(options.files.prefix_routes_file),
        "The router port that leads to each other subnet.",
        {"prefix_routes_file", 0, "FILE"}},
       {"sm_assigned_guid", number(to.sm_assigned_guid, {0, 255}, 2),
        "The byte that marks alias GUIDs made by this SM."},
       {"max_msg_fifo_timeout", number(to.max_msg_fifo_timeout, {0, any_32_bits}),
        "Milliseconds after which a waiting request is dropped; 0 is never."},
       {"drop_event_subscriptions", boolean(to.drop_event_subscriptions),
        "A port that leaves loses its subscriptions."},
       {"use_original_extended_sa_rates_only", boolean(to.use_original_extended_sa_rates_only),
        "Report no rate code newer than EDR's."},
       {"disable_multicast", at_start(boolean(to.disable_multicast)),
        "Keep no groups and route no multicast."},
       {"consolidate_ipv6_snm_req",
        at_start(boolean(to.consolidate_ipv6_snm_req)),
        "IPv6 solicited-node groups share an MLID.",
        {"consolidate_ipv6_snm_req"}},
       {"ipoib_mcgroup_creation_validation", boolean(to.ipoib_mcgroup_creation_validation),
        "A new IPoIB group must agree with its broadcast group."},
       {"mcgroup_join_validation", boolean(to.mcgroup_join_validation),
        "A join must agree with the group's parameters."},
       {"use_mfttop", boolean(to.use_mfttop), "Set MulticastFDBTop on switches that have it."}}};
}

OptionSection election(ElectionSettings& to) {
  return {"Failover",
          {{"sm_priority",
            number(to.sm_priority, {0, 15}),
            "The highest priority becomes master.",
            {"priority", 'p', "N"}},
           {"ignore_other_sm", boolean(to.ignore_other_sm), "Be master whoever else is there."},
           {"allowed_sm_guids", own(guid_list(to.allowed_sm_guids)),
            "The ports on which other SMs count; 0 is none, and (null) any."},
           {"sm_inactive",
            at_start(boolean(to.sm_inactive)),
            "Start in the state NotActive.",
            {"inactive", 'I'}},
           {"sminfo_polling_timeout", number(to.sminfo_polling_timeout, {1, an_hour_in_ms}),
            "Milliseconds between a standby's polls of the master."},
           {"polling_retry_number", number(to.polling_retry_number, {0, 1'000'000}),
            "The polls in a row that a master may miss."}}};
}

OptionSection control(ControlOptions& to) {
  return {"Control socket and metrics",
          {{"control_socket",
            own(at_start(text(to.control_socket))),
            "Where weft reaches the daemon, or none; by default weft.sock in $OSM_CACHE_DIR if "
            "that is set, else in /run/weft.",
            {"control-socket", 0, "PATH"}},
           {"control_group",
            own(at_start(text(to.control_group, "a group's name or number"))),
            "The group that may use the socket to look, but not to change anything.",
            {"control-group", 0, "GROUP"}},
           {"history_max_size", own(at_start(number(to.history_max_size, {0, any_32_bits}))),
            "The history's greatest size in megabytes; 0 keeps none."},
           {"page_address",
            own(at_start(text(to.page_address, "PORT or ADDRESS:PORT"))),
            "Serve the live page there; a port alone is on loopback.",
            {"page", 0, "ADDRESS"}},
           {"scheduler_user", own(at_start(text(to.scheduler_user, "a user's name or number"))),
            "The user who may use the socket to add and remove jobs, and for nothing else."},
           metrics_ports_option(to.metrics_ports),
           {"metrics_address",
            own(at_start(text(to.metrics_address, "PORT or ADDRESS:PORT"))),
            "Serve Prometheus metrics there; a port alone is on loopback.",
            {"metrics", 0, "ADDRESS"}}}};
}

OptionSection logging(Options& options) {
  LogOptions& to = options.log;
  const Value more{[&to](const Assignment&) { to.log_flags = to.log_flags << 1 | 1; }};
  return {"Log and dumps",
          {{"log_file",
            at_start(required_path(to.log_file)),
            "A file, stdout, stderr or syslog.",
            {"log_file", 'f', "FILE"}},
           {"log_flags",
            number(to.log_flags, {0, 255}, 2),
            "A mask of 1 errors, 2 information, 4 detail, 8 debugging, 0x40 routing dumps.",
            {"D", 'D', "MASK"}},
           {"", more, "Log one level more; may be repeated.", {"verbose", 'v'}},
           {"", number(to.log_flags, {0, 255}), "Log everything.", {"V", 'V', "", "0xff"}},
           {"log_max_size",
            at_start(number(to.log_max_size, {0, any_32_bits})),
            "The log's greatest size in megabytes; 0 is no limit.",
            {"log_limit", 'L', "MB"}},
           {"accum_log_file",
            at_start(boolean(to.accum_log_file)),
            "Keep the old log at start, and add to it.",
            {"erase_log_file", 'e', "", "FALSE", "Erase the old log at start."}},
           {"log_prefix",
            at_start(text(to.log_prefix, "text")),
            "Text to put before each message.",
            {"log_prefix", 0, "TEXT"}},
           {"node_name_map_name", text(options.files.node_name_map_name),
            "The names to show in place of node descriptions."},
           {"expected_topology_file", text(options.files.expected_topology_file),
            "The cabling to compare the fabric with: a capture, or an NDT file."},
           {"dump_files_dir",
            required_path(options.files.dump_files_dir),
            "The folder of dump files; by default $OSM_TMP_DIR if that is set.",
            {"dump_files_dir", 0, "FOLDER"}}}};
}

}  // namespace

std::vector<OptionSection> honoured_sections(Options& options) {
  return {program(options),
          addresses(options.addresses),
          keys(options),
          ports(options.ports),
          sweeps(options.sweep),
          pace(options.scheduler),
          routing(options.routing),
          routing_files(options.files),
          qos(options),
          congestion_section(options.congestion),
          partitions(options),
          administration(options),
          trust_section(options.sa),
          health_section(options.health),
          election(options.election),
          cluster_section(options.cluster),
          api_section(options.control),
          logging(options),
          control(options.control)};
}

}  // namespace weft
