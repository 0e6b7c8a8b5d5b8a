#include "tests/actors/watched_cluster.hpp"

#include "messages/events/election.hpp"

namespace weft::testing {
namespace {

/// Shows a test the Sets that a daemon sends, and may send its SMInfo again, late.
class WatchedPort final : public MadPort {
 public:
  struct Hooks {
    std::function<void()> on_set;
    /// When an SMInfo MAD is to be repeated, if at all.
    std::function<std::optional<Duration>()> repeat_after;
  };

  WatchedPort(std::unique_ptr<MadPort> port, World& world, Hooks hooks)
      : port_(std::move(port)), world_(world), hooks_(std::move(hooks)) {}

  Guid guid() const override { return port_->guid(); }
  void start(Receiver receiver) override { port_->start(std::move(receiver)); }
  void set_is_sm(bool is_sm) override { port_->set_is_sm(is_sm); }

  bool send(const MadAddress& to, std::span<const std::uint8_t> bytes, Duration timeout) override {
    const auto header = decode<MadHeader>(bytes);
    const bool is_smp = header.management_class == ManagementClass::directed_route;
    if (is_smp && header.attribute != raw(SmpAttribute::sm_info)) {
      if (header.method == Method::set) hooks_.on_set();
    } else if (const auto delay = is_smp ? hooks_.repeat_after() : std::nullopt) {
      world_.simulator()->timeline().after(*delay,
                                           [weak = std::weak_ptr(port_), to, timeout,
                                            copy = std::vector(bytes.begin(), bytes.end())] {
                                             if (const auto port = weak.lock())
                                               port->send(to, copy, timeout);
                                           });
    }
    return port_->send(to, bytes, timeout);
  }

 private:
  std::shared_ptr<MadPort> port_;
  World& world_;
  Hooks hooks_;
};

}  // namespace

WatchedCluster::WatchedCluster(std::uint64_t seed, bool stores_state)
    : random(seed), world("ft2:4", seed, sim::TimeModel::assumed()), client(world, 7) {
  for (const unsigned member : {0, 1, 2}) {
    if (stores_state) caches_[member].emplace();
    start(member);
    world.run_for(500ms);
  }
  world.run_for(1s);
}

void WatchedCluster::start(unsigned member, TestDisk::State disk) {
  const WatchedPort::Hooks hooks{[this, member] { note_set(member); },
                                 [this]() -> std::optional<Duration> {
                                   if (!repeats || random() % 8 != 0) return std::nullopt;
                                   return Duration(random() % 300'000'000);
                                 }};
  const auto watched = [this, hooks](std::unique_ptr<MadPort> port) {
    return std::make_unique<WatchedPort>(std::move(port), world, hooks);
  };
  const auto& cache = caches_[member];
  sms[member] = &world.start({.options = fmt::format("qos TRUE\nsm_priority {}\n", 9 - member),
                              .partitions = "Default=0x7fff,ipoib:ALL=full;",
                              .cache_dir = cache ? cache->path() : "",
                              .seat = world.fabric().seat(2 * member),
                              .member = fmt::format("sm{}", member),
                              .wrap_port = watched,
                              .disk = disk});
}

void WatchedCluster::register_service() {
  if (client.gets(service_request(++last_service_, client.gid()))) confirmed.insert(last_service_);
}

std::size_t WatchedCluster::services() {
  const auto reply = client.ask(with_key(whole_table(SaAttribute::service)));
  return reply ? reply->count() : 0;
}

bool WatchedCluster::is_master(unsigned member) const {
  const auto roles = sms[member]->all<RoleChanged>();
  return !roles.empty() && roles.back().state == SmState::master;
}

std::string WatchedCluster::faults() {
  if (stale_sets_ > 0) return "a deposed master sent a Set";
  if (std::ranges::any_of(sms, [](const TestDaemon* sm) { return sm->exit_status.has_value(); }))
    return "a member has stopped";
  if (!is_master(0) || is_master(1) || is_master(2)) return "the wrong members are master";
  if (services() < confirmed.size()) return "a confirmed service was lost";
  return world.faults();
}

std::string WatchedCluster::logs() const {
  return fmt::format("\n--\n{}--\n{}--\n{}", sms[0]->log(), sms[1]->log(), sms[2]->log());
}

/// A spell as master that has been followed by another must not write again.
void WatchedCluster::note_set(unsigned member) {
  const std::pair spell(sms[member], sms[member]->count<RoleChanged>());
  const auto known = std::ranges::find(spells_, spell);
  if (known == spells_.end()) {
    spells_.push_back(spell);
  } else if (known + 1 != spells_.end() && spells_.back().first != spell.first) {
    ++stale_sets_;
  }
}

}  // namespace weft::testing
