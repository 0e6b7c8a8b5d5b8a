// A large fabric has a million of these series. They are written straight into the text, since
// prometheus-cpp's objects would take five times its memory.

#include "control/metrics_ports.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <utility>

#include "core/base/text.hpp"
#include "core/fabric/topology/link_speed.hpp"

namespace weft::control {
namespace {

constexpr std::array<std::string_view, port_counter_count> metric_names{
    "symbol_error",
    "link_error_recovery",
    "link_downed",
    "receive_errors",
    "receive_remote_physical_errors",
    "receive_switch_relay_errors",
    "transmit_discards",
    "transmit_constraint_errors",
    "receive_constraint_errors",
    "local_link_integrity_errors",
    "excessive_buffer_overrun_errors",
    "vl15_dropped",
    "transmit_data_bytes",
    "receive_data_bytes",
    "transmit_packets",
    "receive_packets",
    "transmit_wait",
    "qp1_dropped"};

std::string label_value(const Node& node) {
  std::string value = boost::algorithm::replace_all_copy(printable(node.label()), "\\", "\\\\");
  return boost::algorithm::replace_all_copy(value, "\"", "\\\"");
}

/// The metrics of all switches, or of all other nodes.
class PortMetrics {
 public:
  PortMetrics(std::string& text, const CounterPoll& poll, bool of_switches)
      : text_(text),
        poll_(poll),
        topology_(poll.topology()),
        kind_(of_switches ? "switch" : "hca") {
    const auto add_row = [&](Guid node, PortNumber number, const PortSample& sample,
                             PortIndex port) {
      rows_.push_back({fmt::format(R"(guid="{}",port="{}")", node, number), &sample, port});
    };
    for (const PortIndex port : topology_.port_indices()) {
      const Node& node = topology_.node_of(port);
      if (node.is_switch() == of_switches && poll.ports[port].known != 0)
        add_row(node.guid(), topology_.port(port).number, poll.ports[port], port);
    }
    for (const DepartedPort& port : poll.departed) {
      if (port.is_switch == of_switches) add_row(port.node, port.number, port.sample, no_port);
    }
  }

  void append() {
    constexpr std::size_t bytes_in_a_line = 100;
    text_.reserve(text_.size() + rows_.size() * (port_counter_count + 3) * bytes_in_a_line);
    append_nodes();
    append_links();
    for (const PortCounter counter : all_port_counters) append_counter(counter);
  }

 private:
  struct Row {
    std::string labels;
    const PortSample* sample;
    /// `no_port` if its node has gone.
    PortIndex port;
  };

  void begin_family(std::string_view name, std::string_view type, std::string_view help) {
    family_ = fmt::format("infiniband_{}_{}", kind_, name);
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", family_, help, type);
  }
  void add(std::string_view labels, std::uint64_t value) {
    const fmt::format_int digits(value);
    text_.append(family_).append("{").append(labels).append("} ");
    text_.append(digits.data(), digits.size()).push_back('\n');
  }
  Lid lid_of(PortIndex port) const {
    return poll_.subnet->lids.of(topology_.end_port_of(port)).base;
  }

  void append_nodes() {
    begin_family("info", "gauge", "The name and LID of a node.");
    NodeIndex last = no_node;
    for (const Row& row : rows_) {
      if (row.port == no_port ||
          std::exchange(last, topology_.port(row.port).node) == topology_.port(row.port).node)
        continue;
      const Node& node = topology_.node(last);
      add(fmt::format(R"(guid="{}",lid="{}",{}="{}")", node.guid(), lid_of(row.port), kind_,
                      label_value(node)),
          1);
    }
  }

  void append_links() {
    auto cabled = rows_ | std::views::filter([this](const Row& row) {
                    return row.port != no_port && topology_.port(row.port).peer != no_port;
                  });
    begin_family("uplink_info", "gauge", "The far end of a port's cable.");
    for (const Row& row : cabled) {
      const PortIndex peer = topology_.port(row.port).peer;
      const Node& far = topology_.node_of(peer);
      add(fmt::format(R"({},{}="{}",uplink="{}",uplink_guid="{}",uplink_lid="{}",)"
                      R"(uplink_port="{}",uplink_type="{}")",
                      row.labels, kind_, label_value(topology_.node_of(row.port)), label_value(far),
                      far.guid(), lid_of(peer), topology_.port(peer).number,
                      far.is_switch() ? "SW" : "CA"),
          1);
    }
    begin_family("port_rate_bytes_per_second", "gauge", "The rate at which a link has trained.");
    for (const Row& row : cabled)
      add(row.labels, std::uint64_t{active_speed(topology_, row.port).megabits()} * 125'000);
  }

  void append_counter(PortCounter counter) {
    const bool is_data =
        counter == PortCounter::transmit_data || counter == PortCounter::receive_data;
    begin_family(fmt::format("port_{}_total", metric_names[raw(counter)]), "counter",
                 fmt::format("{}{}.", to_string(counter), is_data ? ", in bytes" : ""));
    for (const Row& row : rows_) {
      if ((row.sample->known & bit_of(counter)) != 0)
        add(row.labels, row.sample->values[counter] * (is_data ? bytes_per_data_unit : 1));
    }
  }

  std::string& text_;
  const CounterPoll& poll_;
  const Topology& topology_;
  std::string_view kind_;
  std::vector<Row> rows_;
  std::string family_;
};

}  // namespace

void append_port_metrics(std::string& text, const CounterPoll& poll, MetricsPorts which) {
  if (which != MetricsPorts::none) PortMetrics(text, poll, true).append();
  if (which == MetricsPorts::all) PortMetrics(text, poll, false).append();
}

}  // namespace weft::control
