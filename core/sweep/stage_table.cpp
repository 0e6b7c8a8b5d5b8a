#include "core/sweep/plan/dry_stages.hpp"
#include "core/sweep/stage.hpp"

namespace weft {

std::span<const StageRow> stage_table() {
  static const std::vector<StageRow> rows{
      {.name = "replication",
       .output = "takeover state",
       .actor = "sweep",
       .is_due = [](const SweepData& data) { return data.is_clustered; }},
      {.name = "tenants", .inputs = {"takeover state"}, .output = "tenants", .actor = "tenants"},
      {.name = "addressing",
       .inputs = {"tenants"},
       .output = "LIDs",
       .actor = "addressing",
       .dry_run = dry_addressing},
      // A key is stored before any port gets it.
      {.name = "keys", .inputs = {"takeover state"}, .output = "M_Keys", .actor = "keys"},
      {.name = "ports",
       .inputs = {"LIDs", "M_Keys"},
       .output = "subnet",
       .actor = "links",
       .dry_run = dry_ports,
       .gates_links = true},
      {.name = "held keys", .inputs = {"subnet"}, .output = "guid2mkey", .actor = "keys"},
      {.name = "cabling", .inputs = {"subnet"}, .output = "cabling check", .actor = "cabling"},
      // Discovery must write SwitchInfo to clear notes of change, so it writes all of it.
      {.name = "switches",
       .inputs = {"subnet"},
       .output = "LFT tops",
       .actor = "discovery",
       .dry_run = dry_switches,
       .gates_links = true},
      {.name = "routing",
       .inputs = {"LFT tops"},
       .output = "LFTs",
       .actor = "routing",
       .dry_run = dry_routing,
       .gates_links = true,
       .audits = true},
      // A host uses a new P_Key at once, so the SA hears of it first.
      {.name = "forewarning", .inputs = {"LIDs"}, .output = "forewarned SA", .actor = "sa"},
      {.name = "partitions",
       .inputs = {"subnet", "forewarned SA"},
       .output = "P_Key tables",
       .actor = "addressing",
       .dry_run = dry_partitions,
       .is_due = [](const SweepData& data) { return !data.on_trust; },
       .gates_links = true,
       .audits = true},
      // An engine may shape SL2VL and arbitration.
      {.name = "qos",
       .inputs = {"LFTs"},
       .output = "QoS tables",
       .actor = "qos",
       .dry_run = dry_qos,
       .gates_links = true,
       .audits = true},
      {.name = "groups",
       .inputs = {"QoS tables", "P_Key tables"},
       .output = "groups",
       .actor = "sa"},
      {.name = "multicast",
       .inputs = {"groups"},
       .output = "MFTs",
       .actor = "multicast",
       .audits = true},
      // Blocks come first, so that a top never uncovers what an earlier SM left.
      {.name = "multicast tops", .inputs = {"MFTs"}, .output = "MFT tops", .actor = "discovery"},
      {.name = "activation",
       .inputs = {"MFT tops"},
       .output = "active links",
       .actor = "links",
       .dry_run = dry_activation},
      {.name = "publication",
       .inputs = {"active links"},
       .output = "published view",
       .actor = "sweep",
       .is_due = [](const SweepData& data) { return !data.deferred; }},
      // Its MADs go by LID, and so need Active links.
      {.name = "congestion",
       .inputs = {"published view"},
       .output = "congestion settings",
       .actor = "congestion"},
      // Hosts are asked to register only once the SA answers.
      {.name = "reregistration",
       .inputs = {"published view"},
       .output = "registrations",
       .actor = "links",
       .is_due = [](const SweepData& data) { return data.published && data.owes_reregistration; }},
      // A link goes down only once no route crosses it.
      {.name = "disabling",
       .inputs = {"registrations"},
       .output = "disabled ports",
       .actor = "links",
       .is_due = [](const SweepData& data) { return data.published && data.switches_ports; }},
  };
  return rows;
}

}  // namespace weft
