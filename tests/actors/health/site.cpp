#include "tests/actors/health/site.hpp"

namespace weft::testing {
namespace {

class PerformanceTap final : public MadPort {
 public:
  PerformanceTap(std::unique_ptr<MadPort> port, World& world, PerformanceWire& wire)
      : port_(std::move(port)), world_(world), wire_(wire) {}

  Guid guid() const override { return port_->guid(); }
  bool lends_its_thread() const override { return port_->lends_its_thread(); }
  void set_is_sm(bool is_sm) override { port_->set_is_sm(is_sm); }

  void start(Receiver receiver) override {
    port_->start([this, receiver = std::move(receiver)](std::vector<ReceivedMad> received) {
      for (ReceivedMad& each : received) {
        const MadHeader header = each.packet.header();
        if (header.management_class == performance_class &&
            to_redirect_.erase(header.transaction_id & 0xffff'ffff) > 0)
          redirect(each.packet);
      }
      receiver(std::move(received));
    });
  }

  bool send(const MadAddress& to, std::span<const std::uint8_t> bytes, Duration timeout) override {
    if (decode<MadHeader>(bytes).management_class != performance_class)
      return port_->send(to, bytes, timeout);
    const auto mad = decode<PerformanceMad>(bytes);
    if (mad.header.method == Method::set) {
      wire_.sets.push_back(decode<BasicCounters>(mad.data));
    } else {
      wire_.gets.push_back(world_.now());
    }
    MadAddress address = to;
    if (to.lid == wire_.deaf) address.lid = last_unicast_lid;
    if (to.queue_pair == PerformanceWire::queue_pair && to.qkey == PerformanceWire::qkey) {
      ++wire_.redirected;
      address = {.lid = to.lid, .queue_pair = 1};
    } else if (to.lid == wire_.redirecting) {
      to_redirect_.insert(mad.header.transaction_id);
    }
    return port_->send(address, bytes, timeout);
  }

 private:
  void redirect(MadPacket& packet) const {
    auto mad = decode<PerformanceMad>(packet.bytes);
    mad.header.status = mad_status::redirect;
    mad.header.attribute = raw(PerformanceAttribute::class_port_info);
    mad.data = {};
    encode(PerformanceClass{.redirect_lid = wire_.redirect_lid.value_or(wire_.redirecting),
                            .redirect_pkey = full_member_of(default_pkey),
                            .redirect_queue_pair = PerformanceWire::queue_pair,
                            .redirect_qkey = PerformanceWire::qkey},
           mad.data);
    encode(mad, packet.bytes);
  }

  std::unique_ptr<MadPort> port_;
  World& world_;
  PerformanceWire& wire_;
  std::set<std::uint64_t> to_redirect_;
};

sim::Fabric fabric_of_one_model(const std::string& shape, const sim::Hardware& hardware) {
  const Blueprint blueprint = blueprint_of(shape);
  return sim::Fabric(blueprint, std::vector(sim::Fabric(blueprint).devices().size(), hardware));
}

}  // namespace

MonitoredSite::MonitoredSite(const std::string& options, const std::string& shape,
                             const sim::Hardware& hardware, std::uint64_t seed)
    : world(fabric_of_one_model(shape, hardware), seed) {
  daemon = &start(options);
}

TestDaemon& MonitoredSite::start(const std::string& options, NodeIndex host, std::string member) {
  return world.bring_up(
      {.options = "perfmgr TRUE\nperfmgr_sweep_time_s 5\nhealth_window_s 60\n" + options,
       .cache_dir = member.empty() ? cache.path() : "",
       .seat = world.fabric().seat(host),
       .member = std::move(member),
       .wrap_port = [this](std::unique_ptr<MadPort> port) {
         return std::make_unique<PerformanceTap>(std::move(port), world, wire);
       }});
}

std::vector<std::string> MonitoredSite::summary() {
  std::vector<std::string> lines;
  for (const Json& finding : findings()) {
    const Json& end = finding.at("ends").at(0);
    lines.push_back(fmt::format("{} {}{}", finding.at("kind").get<std::string>(),
                                end.at("name").get<std::string>(),
                                end.contains("port") ? "/" + end.at("port").dump() : ""));
  }
  return lines;
}

PortSample MonitoredSite::poll(std::string_view node, PortNumber number) {
  ask("poll");
  const auto last = state().poll;
  const Topology& topology = last->topology();
  const Guid guid = world.fabric().device(world.fabric().node_named(node)).info.node_guid;
  return last->ports[topology.node(topology.find_node(guid)).port(number)];
}

void MonitoredSite::carry(std::span<const sim::Flow> flows, Duration time) {
  constexpr Duration length = 200us;
  world.simulator()->sustain(sim::run_packet_model(world.fabric(), flows, {.time = length}), length,
                             time);
}

}  // namespace weft::testing
