// Seeded schedules of a site's ordinary days: reloads, upgrades, lost cables and other people's
// tools. After each event, all that hosts and operators knew before must still be true.

#include <gtest/gtest.h>

#include "tests/actors/host.hpp"
#include "tests/actors/operator.hpp"

namespace weft::testing {
namespace {

class SiteSchedule {
 public:
  explicit SiteSchedule(std::uint64_t seed)
      : random_(seed),
        world_("random:12,degree=3,hosts=1", seed, sim::TimeModel::assumed()),
        hosts_(*world_.simulator()) {
    start_both();
    keys_ = keys_held();
  }

  /// Empty if all went well. Its first line says what did not.
  std::string play() {
    using Happening = std::pair<const char*, void (SiteSchedule::*)()>;
    const std::vector<Happening> all{{"a lost cable", &SiteSchedule::lose_a_cable},
                                     {"a reload", &SiteSchedule::reload},
                                     {"a pause", &SiteSchedule::pause},
                                     {"a takeover", &SiteSchedule::take_over},
                                     {"an upgrade", &SiteSchedule::upgrade},
                                     {"a restart", &SiteSchedule::restart},
                                     {"a drain", &SiteSchedule::drain},
                                     {"a tool's write", &SiteSchedule::overwrite},
                                     {"a stray SM", &SiteSchedule::let_a_stray_sm_write}};
    for (int count = 0; count < 5 && fault_.empty(); ++count) {
      const Gid gid = client().gid();
      if (client().gets(service_request(services_ + 1, gid))) ++services_;
      world_.run_for(10ms);
      const auto [name, happen] = all[random_() % all.size()];
      story_ += fmt::format("{}\n", name);
      (this->*happen)();
      judge(0);
    }
    if (fault_.empty()) return "";
    return fmt::format("{}\n{}--\n{}--\n{}", fault_, story_, sms_[0]->log(), sms_[1]->log());
  }

 private:
  static constexpr NodeIndex client_node = 7;
  static constexpr const char* first_file = "Default=0x7fff,ipoib:ALL=full;";

  bool one_in(unsigned count) { return random_() % count == 0; }
  void wait_up_to(Duration longest) { world_.run_for(Duration(random_() % longest.count())); }
  void expect(bool holds, std::string fault) {
    if (!holds && fault_.empty()) fault_ = std::move(fault);
  }
  sim::Fabric& fabric() { return world_.fabric(); }
  Host client() { return {world_, client_node}; }
  std::set<PKey> keys_held() {
    const auto keys = fabric().pkeys(fabric().seat(client_node));
    return {keys.begin(), keys.end()};
  }
  Json ask(unsigned member, std::string_view command, Json fields = Json::object()) {
    return Operator(world_, *sms_[member]).ask(command, std::move(fields));
  }
  PortIndex any_cable() {
    for (;;) {
      const PortIndex port = random_() % fabric().ports().size();
      const PortIndex peer = fabric().link_peer(port);
      if (peer != no_port && !fabric().is_end_port(port) && !fabric().is_end_port(peer))
        return port;
    }
  }

  /// Nothing is put right by a timed sweep.
  void start(unsigned member, const std::string& partitions = first_file) {
    sms_[member] = &world_.start(
        {.options = fmt::format("qos TRUE\nsweep_interval 0\nsm_priority {}", 9 - member),
         .partitions = partitions,
         .cache_dir = caches_[member].path(),
         .seat = fabric().seat(2 * member),
         .member = fmt::format("sm{}", member)});
  }

  void start_both() {
    start(0, file_in_force_);
    world_.run_for(1s);
    start(1);
    world_.run_for(2s);
  }

  void plug_the_lost_cable() {
    if (lost_) world_.simulator()->apply({.kind = sim::FaultKind::plug, .ports = {*lost_}});
    lost_.reset();
    world_.run_for(3s);
  }

  void pull_any_cable() {
    lost_ = any_cable();
    world_.simulator()->apply({.kind = sim::FaultKind::pull, .ports = {*lost_}});
    world_.run_for(2s);
  }

  /// The master wakes to tables that the other member has written.
  void pause() {
    sms_[0]->pause();
    plug_the_lost_cable();
    pull_any_cable();
    sms_[0]->resume();
    world_.run_for(4s);
  }

  void lose_a_cable() {
    plug_the_lost_cable();
    const HostSls sls = ask_for_paths(world_);
    pull_any_cable();
    expect(check_with(world_, sls).ok() && ask_for_paths(world_) == sls, "a path has another SL");
  }

  /// Only the master's file changes, and a host may be slow to take its new key.
  void reload() {
    const bool is_silent = one_in(3);
    if (is_silent) world_.apply("silence host-7");
    ++reloads_;
    file_in_force_ = fmt::format("Default=0x7fff,ipoib,mtu={0}:ALL=full;p{1}={1}:ALL_CAS=full;",
                                 3 + random_() % 2, reloads_);
    sms_[0]->setup.partitions = file_in_force_;
    expect(sms_[0]->reload().accepted, "a reload is refused");
    if (is_silent) {
      world_.run_for(10s);
      const Json port = ask(0, "port", {{"port", "host-7"}});
      for (const Json& key : port.at("pkeys")) {
        const auto pkey = static_cast<PKey>(std::stoul(key.at("pkey").get<std::string>(), {}, 0));
        expect(key.at("state") != "acknowledged" || keys_held().contains(pkey),
               "a key is shown that the port has not taken");
      }
      world_.apply("revive host-7");
      world_.run_for(20s);
    }
    world_.run_for(2s);
    keys_ = keys_held();
    expect(keys_.contains(full_member_of(static_cast<PKey>(reloads_))), "a reload has no effect");
  }

  /// The first member returns with the first file, and is handed mastership back.
  void take_over() {
    sms_[0]->stop(one_in(2));
    finish_takeover();
  }

  void finish_takeover() {
    world_.run_for(4s);
    judge(1);
    start(0);
    world_.run_for(4s);
  }

  /// One member is restarted right after the other.
  void upgrade() {
    sms_[1]->stop(true);
    world_.run_for(1s);
    start(1);
    world_.run_for(1ms);
    wait_up_to(one_in(2) ? 10ms : 1000ms);
    sms_[0]->stop(true);
    finish_takeover();
  }

  /// The daemon of another rail may use the same cache folder.
  void restart() {
    sms_[1]->stop(true);
    world_.run_for(1s);
    sms_[0]->stop(true);
    if (one_in(2)) {
      World rail("ft2:4");
      rail.bring_up({.cache_dir = caches_[0].path(), .seat = rail.fabric().seat(5)});
      expect(Host(rail, 3).ask(whole_table(SaAttribute::service)).value().count() == 0,
             "another rail has loaded this one's state");
    }
    start_both();
  }

  void drain() {
    if (lost_) return;
    const PortIndex port = any_cable();
    const Json cable{{"target", fmt::format("{}/{}", fabric().device_of(port).name,
                                            fabric().port(port).number)}};
    const auto is_stored = [this] {
      std::ifstream file(caches_[0].path("weft-drains"));
      return std::string(std::istreambuf_iterator<char>(file), {}).find("0x") != std::string::npos;
    };
    sms_[0]->disk->set(static_cast<TestDisk::State>(random_() % 4));
    expect(!ask(0, "drain", cable).at("unstored").empty() || is_stored(),
           "a drain is not stored, and its answer does not say so");
    sms_[0]->disk->set(TestDisk::State::sound);
    world_.run_for(20s);
    expect(is_stored(), "a write is not tried again");
    ask(0, "undrain", cable);
    world_.run_for(3s);
  }

  void spoil_a_route() {
    const PortIndex leaf = fabric().link_peer(fabric().seat(3 + random_() % 9));
    fabric().device(fabric().port(leaf).node).linear.open(raw(client().lid()), 1)[0] = no_route;
  }

  void overwrite() {
    spoil_a_route();
    ask(0, "sweep", {{"full", true}});
    world_.run_for(1s);
  }

  void let_a_stray_sm_write() {
    const PortIndex stray = fabric().seat(4);
    fabric().set_is_sm(stray, true);
    world_.simulator()->network().send_traps();
    wait_up_to(1s);
    for (const PortIndex port : fabric().port_indices()) {
      if (fabric().is_end_port(port))
        fabric().port(port).info.master_sm_lid = fabric().port(stray).info.lid;
    }
    spoil_a_route();
    fabric().set_is_sm(stray, false);
    one_in(3) ? take_over() : world_.run_for(4s);
  }

  void judge(unsigned master) {
    if (!fault_.empty()) return;
    expect(sim::check(fabric(), {.sls = 0xffff}).unreachable_pairs == 0, "a route is missing");
    const std::string of_hosts = faults_of(world_, hosts_);
    expect(of_hosts.empty(), of_hosts);
    const auto known = client().ask(with_key(whole_table(SaAttribute::service)));
    expect(known && known->count() == services_, "a confirmed service was lost");
    expect(keys_held() == keys_, "the partitions have changed without a reload");
    const Json links = ask(master, "links", {{"faults", true}}).value("links", Json::array());
    const auto is_down = [](const Json& link) { return link.at("state") == "down"; };
    expect(std::ranges::count_if(links, is_down) == (lost_ ? 1 : 0), "a lost link is not listed");
  }

  std::mt19937_64 random_;
  std::array<TemporaryFolder, 2> caches_;
  World world_;
  sim::LinuxHosts hosts_;
  std::array<TestDaemon*, 2> sms_{};
  std::string file_in_force_ = first_file;
  std::set<PKey> keys_;
  unsigned reloads_ = 0;
  std::size_t services_ = 0;
  std::optional<PortIndex> lost_;
  std::string fault_;
  std::string story_;
};

TEST(SiteSchedules, WhatHostsAndOperatorsKnewStaysTrue) {
  play_seeds(12, [](std::uint64_t seed) { return SiteSchedule(seed).play(); });
}

}  // namespace
}  // namespace weft::testing
