#include "core/services/health/counter_dump.hpp"

#include "core/base/text.hpp"

namespace weft {

void dump_counters(const CounterPoll& poll, const std::function<void(std::string_view)>& write) {
  std::string line = "# weft-counters 1\nName\tGUID\tPort\tPresent\tRead";
  for (const PortCounter counter : all_port_counters) (line += '\t') += to_string(counter);
  write(line + '\n');
  const auto add = [&](std::string_view name, Guid node, PortNumber number, bool is_present,
                       const PortSample& sample) {
    if (sample.known == 0) return;
    const auto read = (poll.date - (poll.ended - sample.time)).time_since_epoch();
    line = fmt::format("{}\t{}\t{}\t{}\t{}", printable(name), node, number,
                       is_present ? "TRUE" : "FALSE", read / std::chrono::seconds(1));
    for (const PortCounter counter : all_port_counters) {
      line += '\t';
      line += (sample.known & bit_of(counter)) == 0 ? "-" : std::to_string(sample.values[counter]);
    }
    write(line + '\n');
  };
  const Topology& topology = poll.topology();
  for (const PortIndex port : topology.port_indices()) {
    const Node& node = topology.node_of(port);
    add(node.label(), node.guid(), topology.port(port).number, true, poll.ports[port]);
  }
  for (const DepartedPort& port : poll.departed)
    add(port.name, port.node, port.number, false, port.sample);
}

}  // namespace weft
