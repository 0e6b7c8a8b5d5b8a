#pragma once

#include "actors/control_link.hpp"
#include "control/answers/json.hpp"
#include "control/dispatcher.hpp"
#include "tests/actors/world.hpp"

namespace weft::testing {

using control::Json;

/// An operator at the control socket of a daemon in a `World`.
class Operator {
 public:
  Operator(World& world, const TestDaemon& daemon)
      : dispatcher_({.daemon = link_to_daemon(world.system(), daemon.supervisor, daemon.hub,
                                              [&world](const auto& condition, Duration limit) {
                                                world.run_until(condition, limit);
                                              }),
                     .observations = std::make_shared<control::Observations>(),
                     .line = {.flags = {{"simulate", "test"}}}}) {}

  /// A request that has arrived, and waits for its turn.
  control::Dispatcher::Job post(std::string_view command, Json fields = Json::object(),
                                bool is_owner = true) const {
    fields["version"] = 1;
    fields["command"] = command;
    return dispatcher_.accept(fields.dump(), {1000, is_owner});
  }
  Json ask(std::string_view command, Json fields = Json::object(), bool is_owner = true) const {
    return Json::parse(post(command, std::move(fields), is_owner).run().line);
  }
  std::string code_of(std::string_view command, Json fields = Json::object(),
                      bool is_owner = true) const {
    return ask(command, std::move(fields), is_owner).value("code", "none");
  }
  const control::Dispatcher& dispatcher() const { return dispatcher_; }
  SubnetView view() const { return *dispatcher_.daemon().sweep_state().view; }

 private:
  control::Dispatcher dispatcher_;
};

}  // namespace weft::testing
