#include "tests/actors/world.hpp"

#include <gtest/gtest.h>

#include <boost/algorithm/string/erase.hpp>

#include "actors/event_hub.hpp"
#include "actors/storage.hpp"
#include "actors/supervisor.hpp"
#include "config/loader.hpp"
#include "core/base/text.hpp"
#include "sim/checker.hpp"
#include "tests/support/shapes.hpp"
#include "transport/simulated_port.hpp"

namespace weft::testing {
namespace {

caf::actor_system_config& on_one_thread(caf::actor_system_config& options) {
  options.set("scheduler.policy", caf::atom("testing"));
  options.set("logger.inline-output", true);
  return options;
}

class Recorder {
 public:
  using Handle = Subscriber;
  static constexpr const char* name = "recorder";

  Recorder(Handle::pointer /*self*/, std::vector<Event>* events) : events_(events) {}

  Handle::behavior_type make_behavior() {
    return {[this](const EventBatch& batch) {
      events_->insert(events_->end(), batch.events.begin(), batch.events.end());
      return Done{};
    }};
  }

 private:
  std::vector<Event>* events_;
};

/// A simulated port that lends its thread when the world says so, as one on libibumad always does.
class WorldPort final : public MadPort {
 public:
  WorldPort(World& world, PortIndex seat)
      : world_(world), port_(open_simulated_port(world.simulator(), seat)) {}

  Guid guid() const override { return port_->guid(); }
  void start(Receiver receiver) override { port_->start(std::move(receiver)); }
  bool lends_its_thread() const override { return world_.ports_lend_threads(); }
  void set_is_sm(bool is_sm) override { port_->set_is_sm(is_sm); }
  bool send(const MadAddress& to, std::span<const std::uint8_t> bytes, Duration timeout) override {
    return port_->send(to, bytes, timeout);
  }

 private:
  World& world_;
  std::unique_ptr<MadPort> port_;
};

}  // namespace

TestDaemon::TestDaemon(World& world, DaemonSetup own_setup)
    : setup(std::move(own_setup)),
      hub(spawn_event_hub(world.system())),
      disk(std::make_shared<TestDisk>(world.simulator(), setup.disk)),
      world_(world) {
  caf::anon_send(hub, Subscribe{spawn_actor<Recorder>(world.system(), &events)});
  Diagnostics diagnostics;
  const auto configuration = load(diagnostics);
  if (!configuration) throw std::invalid_argument(diagnostics.to_string());
  auto port = setup.wrap_port(std::make_unique<WorldPort>(world, setup.seat));
  storage_ = std::make_shared<Storage>(
      Storage::Terms{setup.cache_dir, port->guid(), world.memory_folder()}, disk, hub);
  supervisor = spawn_supervisor(
      world.system(),
      {.hub = hub,
       .port = std::move(port),
       .members = setup.member.empty() ? nullptr : world.members().attach(setup.member),
       .configuration = configuration,
       .storage = storage_,
       .reload = [this](const Configuration&, Diagnostics& found) { return load(found); },
       .stopped =
           [this](int status) {
             storage_->close();
             disk->abandon();
             exit_status = status;
           }});
}

std::shared_ptr<const Configuration> TestDaemon::load(Diagnostics& diagnostics) const {
  std::string options = setup.options + "\n";
  if (!setup.member.empty()) {
    // The switchboard stands in for all of these.
    options +=
        "cluster_listen localhost:1\ncluster_members localhost:1\ncluster_ca_file -\n"
        "cluster_cert_file -\ncluster_key_file -\n";
  }
  if (!setup.partitions.empty())
    options += "partition_config_file " + folder_.write("partitions.conf", setup.partitions);
  const auto loaded = load_configuration(
      {.config_path = folder_.write("opensm.conf", options), .flags = {{"simulate", "test"}}},
      diagnostics);
  if (!loaded) return nullptr;
  auto configuration = std::make_shared<Configuration>(*loaded);
  if (setup.edit) setup.edit(*configuration);
  return configuration;
}

template <class Reply, class Request>
Reply TestDaemon::call(Request request) {
  auto reply = std::make_shared<std::optional<Reply>>();
  // With no argument, CAF 0.17's spawn follows a null pointer.
  world_.system().spawn(
      [reply, request](caf::event_based_actor* self, const SupervisorActor& to) {
        self->request(to, caf::infinite, request).then([reply](Reply& answer) { *reply = answer; });
      },
      supervisor);
  if (!world_.run_until([&] { return reply->has_value(); }, 1s))
    throw std::runtime_error("the supervisor does not answer");
  return **reply;
}

ReloadResult TestDaemon::reload() { return call<ReloadResult>(Reload{}); }

Children TestDaemon::children() { return call<Children>(Inspect{}); }

void TestDaemon::pause() {
  std::set<caf::actor_id> all{supervisor.id()};
  for (const auto& [name, actor] : children().by_name) all.insert(actor.id());
  world_.hold(std::move(all));
}

void TestDaemon::resume() { world_.hold({}); }

void TestDaemon::stop(bool hand_over) {
  caf::anon_send(supervisor, Stop{"the test asks", 0, hand_over});
  world_.run_until([this] { return exit_status.has_value(); });
}

void TestDaemon::crash(std::string_view actor) {
  caf::anon_send_exit(children().by_name.at(actor), caf::exit_reason::kill);
}

std::string TestDaemon::log() const {
  std::string text;
  for (const Event& event : events) text += fmt::format("{} {}\n", event.generation, event.text());
  return boost::algorithm::erase_all_copy(text, folder_.path());
}

World::World(sim::Fabric fabric, std::uint64_t seed, sim::TimeModel time)
    : simulator_(std::make_shared<sim::Simulator>(std::move(fabric), time, seed)),
      random_(seed),
      lends_threads_(seed % 2 == 0),
      members_(simulator_->timeline()),
      system_(on_one_thread(options_)),
      coordinator_(dynamic_cast<caf::scheduler::test_coordinator&>(system_.scheduler())) {
  coordinator_.clock().current_time = now();
}

World::World(const std::string& shape, std::uint64_t seed, sim::TimeModel time)
    : World(sim::Fabric(blueprint_of(shape)), seed, time) {}

World::~World() {
  hold({});
  for (TestDaemon& daemon : daemons_) {
    daemon.stop();
    caf::anon_send_exit(daemon.hub, caf::exit_reason::user_shutdown);
  }
  coordinator_.clock().cancel_all();
  coordinator_.run();
  daemons_.clear();
  coordinator_.run();
}

TestDaemon& World::start(DaemonSetup setup) {
  return daemons_.emplace_back(*this, std::move(setup));
}

TestDaemon& World::bring_up(DaemonSetup setup) {
  TestDaemon& daemon = start(std::move(setup));
  run_for(1s);
  return daemon;
}

void World::hold(std::set<caf::actor_id> actors) {
  held_ = std::move(actors);
  std::ranges::copy(std::exchange(held_jobs_, {}), std::back_inserter(coordinator_.jobs));
}

void World::run_actors() {
  auto& jobs = coordinator_.jobs;
  do {
    while (!jobs.empty()) {
      std::swap(jobs.front(), jobs[random_() % jobs.size()]);
      const auto* actor =
          held_.empty() ? nullptr : dynamic_cast<caf::abstract_actor*>(jobs.front());
      if (actor != nullptr && held_.contains(actor->id())) {
        held_jobs_.push_back(jobs.front());
        jobs.pop_front();
        continue;
      }
      coordinator_.run_once();
      if (random_() % 4 == 0) simulator_->timeline().advance_to(now());
    }
  } while (simulator_->timeline().advance_to(now()) || coordinator_.advance_time({}) > 0 ||
           !jobs.empty());
}

bool World::run_until(const std::function<bool()>& condition, Duration limit) {
  const Instant end = now() + limit;
  for (run_actors(); !condition(); run_actors()) {
    if (now() == end) return false;
    Instant next = std::min(end, simulator_->timeline().next().value_or(end));
    const auto& timers = coordinator_.clock().schedule();
    if (!timers.empty()) next = std::min<Instant>(next, timers.begin()->first);
    coordinator_.advance_time(next - now());
    simulator_->timeline().advance_to(next);
  }
  return true;
}

void World::run_for(Duration time) {
  run_until([] { return false; }, time);
}

std::string World::faults() {
  for (const PortIndex index : fabric().port_indices()) {
    const sim::DevicePort& port = fabric().port(index);
    if (port.number != 0 && port.link_is_up() && !port.is_active())
      return fabric().port_name(index) + " is not Active";
  }
  return sim::check(fabric()).to_string();
}

std::uint64_t number_from(const char* variable, std::uint64_t fallback) {
  const char* text = std::getenv(variable);
  return text == nullptr ? fallback : parse_number(text).value();
}

void play_seeds(std::uint64_t count, const std::function<std::string(std::uint64_t)>& play) {
  const std::uint64_t first = number_from("WEFT_FIRST_SEED", 1);
  count = number_from("WEFT_SEEDS", count);
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const std::string fault = play(seed);
    EXPECT_TRUE(fault.empty()) << "seed " << seed << ": "
                               << (count == 1 ? fault : fault.substr(0, fault.find('\n')));
  }
}

std::vector<std::string> settings_of(const sim::Fabric& fabric) {
  std::vector<std::string> lines;
  for (const PortIndex index : fabric.port_indices()) {
    const sim::DevicePort& port = fabric.port(index);
    const PortInfo info = port.info;
    if (!port.link_is_up()) continue;
    std::string line =
        fmt::format("{}: VLs {} MTU {} HOQ {} stall {} limit {} enforce {} {} key {} P_Keys",
                    fabric.port_name(index), +info.operational_vls, raw(Mtu{info.neighbor_mtu}),
                    +info.hoq_life, +info.vl_stall_count, info.vl_high_limit, +info.enforce_inbound,
                    +info.enforce_outbound, info.m_key.value());
    // Nothing reads the table of a port between switches that checks no keys. It may be left from a
    // time when the far end did not answer.
    const bool is_unread = port.number != 0 && fabric.device_of(index).is_switch() &&
                           fabric.device_of(fabric.link_peer(index)).is_switch() &&
                           info.enforce_inbound == 0 && info.enforce_outbound == 0;
    const auto keys = is_unread ? std::vector<PKey>() : fabric.pkeys(index);
    for (const PKey key : std::set(keys.begin(), keys.end())) line += fmt::format(" {}", key);
    const sim::Device& device = fabric.device_of(index);
    for (unsigned input = 0; input <= (device.is_switch() ? device.info.port_count : 0); ++input)
      line += fmt::format(" {:02x}", fmt::join(fabric.sl2vl(index, input).pairs, ""));
    for (const auto priority : {VlArbPriority::low, VlArbPriority::high}) {
      for (const VlArbEntry entry : fabric.arbitration(index, priority))
        line += fmt::format(" {}:{}", entry.vl, entry.weight);
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

std::vector<std::vector<unsigned>> addresses_and_routes_of(const sim::Fabric& fabric) {
  std::vector<std::vector<unsigned>> state(1);
  for (const sim::DevicePort& port : fabric.ports()) state[0].push_back(raw(port.info.lid.value()));
  for (const sim::Device& device : fabric.devices()) {
    auto& row = state.emplace_back();
    for (unsigned lid = 0; lid <= raw(device.switch_info.linear_top.value()); ++lid)
      row.push_back(device.route(static_cast<Lid>(lid)));
  }
  return state;
}

}  // namespace weft::testing
