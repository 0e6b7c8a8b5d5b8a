#include "apps/weft/client.hpp"
#include "apps/weft/commands.hpp"
#include "apps/weft/terminal.hpp"

namespace weft::cli {
namespace {

void show_hops(const Json& hops, std::ostream& out) {
  if (hops.empty()) return;
  Table table({"HOP", "LEAVES BY", "ARRIVES AT", "GB/S", "MTU", "VL", "SHARE"}, "  ");
  unsigned number = 0;
  for (const Json& hop : hops) {
    const bool drops = hop.at("peer").is_null() || hop.at("vl") == raw(drop_vl);
    table.add(
        {std::to_string(++number), shown_place(hop.at("port")), shown_place(hop.at("peer")),
         shown(hop, "gbps"), shown(hop, "mtu"), shown(hop, "vl"), shown_share(hop.at("share"))},
        drops ? Tone::bad : Tone::plain);
  }
  table.print(out << '\n');
}

void show_path(const Json& path, std::ostream& out) {
  const auto end = [&](const char* which) {
    return fmt::format("{} (LID {})", shown_place(path.at(which)), shown(path.at(which), "lid"));
  };
  const std::string ends = fmt::format("from {} to {}", end("source"), end("destination"));
  if (!path.at("found")) {
    out << toned(Tone::bad, "No path " + ends) << ": " << shown(path, "reason") << '\n';
    return show_hops(path.at("hops"), out);
  }
  Table table({"", "VALUE", "SET BY"}, "  ");
  const auto row = [&](const char* name, const std::string& value, const char* why) {
    table.add({name, value, shown(path.at("why").at(why), "text")});
  };
  const Json& partition = path.at("partition");
  row("SL", shown(path, "sl"), "sl");
  row("P_Key", shown(path, "pkey") + (partition.is_null() ? "" : " " + shown(partition, "name")),
      "pkey");
  row("MTU", shown(path, "mtu"), "mtu");
  row("Rate", shown(path, "gbps") + " Gb/s", "rate");
  row("Lifetime", shown(path, "packet_life"), "packet_life");
  table.print(out << "Path " << ends << (path.at("reversible") ? "" : ", not reversible")
                  << "\n\n");
  show_hops(path.at("hops"), out);
}

Exit run_path(const Invocation& invocation) {
  Json request = request_for(
      "path", invocation,
      {"service-id", "pkey", "qos-class", "sl", "mtu", "rate", "packet-life", "reversible"});
  request["source"] = invocation.operands[0];
  request["destination"] = invocation.operands[1];
  const Json path = Client(invocation, request).answer("asking");
  print_answer(invocation, path, show_path);
  return path.at("found") ? Exit::success : Exit::negative_answer;
}

}  // namespace

Command path_command() {
  return {.name = "path",
          .operands = {"FROM", "TO"},
          .options = {{"service-id", "N", "Ask with this service ID."},
                      {"pkey", "N", "Ask for this partition."},
                      {"qos-class", "N", "Ask with this QoS class."},
                      {"sl", "N", "Ask for this SL."},
                      {"mtu", "BYTE", "Ask for an MTU: selector and code, as for saquery."},
                      {"rate", "BYTE", "Ask for a rate, likewise."},
                      {"packet-life", "BYTE", "Ask for a packet lifetime, likewise."},
                      {"reversible", "", "Ask for a path that works both ways."},
                      socket_option},
          .summary = "Explain the SA's answer for two ports, hop by hop.",
          .details =
              "It shows what chose the SL, P_Key, MTU and rate, by name, file and line, and each\n"
              "hop's VL with its share of a busy link. The exit status is 1 if there is no path.\n",
          .examples = {"weft path host-9 host-2", "weft path host-9 lid:40 --service-id 0x10603de"},
          .run = run_path};
}

}  // namespace weft::cli
