// An actor that counts how often each link goes down, until the daemon stops.
//
//   g++ -std=c++17 link_watch.cpp -o link_watch -lcaf_core -pthread
//   ./link_watch /run/weft/weft.sock

#include <iostream>
#include <map>
#include <weft/tap.hpp>

namespace tap = weft::tap;

struct Watch {
  std::map<std::string, unsigned> downs;
};

std::string name_of(const tap::Place& port) { return port.name + '/' + std::to_string(*port.port); }

// With no argument, CAF 0.17's spawn trips _GLIBCXX_ASSERTIONS.
tap::Listener::behavior_type watch(tap::Listener::stateful_pointer<Watch> self, std::ostream* out) {
  return {
      [self, out](const tap::Event& event) {
        if (const auto* down = event.as<tap::LinkDown>()) {
          const std::string link = name_of(down->port) + " to " + name_of(down->peer);
          *out << link << " is down; count: " << ++self->state.downs[link] << '\n';
        } else if (const auto* up = event.as<tap::SubnetUp>()) {
          *out << "up with " << up->links << " links\n";
        }
        out->flush();
      },
      [](tap::Lost lost) { std::cerr << "missed " << lost.count << " events\n"; },
      [self](const tap::Closed& closed) {
        std::cerr << closed.reason << '\n';
        self->quit();
      },
  };
}

int main(int argc, char** argv) {
  caf::actor_system_config config;
  config.set("scheduler.policy", caf::atom("sharing"));
  caf::actor_system system(config);
  try {
    const tap::Subscription subscription(system, argc > 1 ? argv[1] : "/run/weft/weft.sock",
                                         system.spawn(watch, &std::cout),
                                         {{"links", "sweep"}, {}, "info", 100});
    system.await_all_actors_done();
  } catch (const std::system_error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
