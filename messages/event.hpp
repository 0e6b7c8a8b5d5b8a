#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/base/diagnostics.hpp"
#include "core/fabric/topology/topology.hpp"

namespace weft {

enum class Topic : std::uint8_t {
  daemon,
  config,
  sweep,
  links,
  traps,
  routing,
  qos,
  sa,
  multicast,
  election,
  health,
  /// These two never pass through the hub, and are made only while someone taps them.
  messages,
  mads
};

std::string_view to_string(Topic topic);
std::string_view to_string(Severity severity);

/// A port, or with no `port` a node, as events name it.
struct Place {
  Guid guid{};
  /// Anyone's bytes.
  std::string description;
  std::optional<PortNumber> port;

  static Place of_node(const Topology& topology, NodeIndex node);
  static Place of_port(const Topology& topology, PortIndex port);
  /// Safe to print.
  std::string to_string() const;
};

/// One value of an event, for tools. Names and meanings never change.
struct Field {
  std::string_view name;
  std::variant<bool, std::uint64_t, double, std::string, Place> value;
};

/// What all events of one type have in common. The name is for tools, and never changes.
struct EventKind {
  Topic topic;
  std::string_view name;
  Severity severity;
};

/// A plain struct that says what happened: as a line for people, and as fields for tools.
/// It may have a member `severity`, which then replaces that of its kind.
template <class T>
concept EventBody = requires(const T& body) {
  { T::kind } -> std::convertible_to<EventKind>;
  { body.text() } -> std::same_as<std::string>;
  { body.fields() } -> std::same_as<std::vector<Field>>;
};

/// Every kind of event that this program can publish. It is complete once `main` has begun.
std::vector<EventKind>& event_kinds();

/// Naming it puts a kind among `event_kinds`.
template <EventBody T>
inline const bool is_listed_event = (event_kinds().push_back(T::kind), true);

/// Any event, with where and when it happened. Copies share the body.
struct Event {
  Event() = default;
  template <EventBody T>
  explicit Event(T body) : kind(T::kind) {
    static_cast<void>(&is_listed_event<T>);
    if constexpr (requires { body.severity; }) kind.severity = body.severity;
    body_ = std::make_shared<const Model<T>>(std::move(body));
  }

  std::string text() const { return body_->text(); }
  std::vector<Field> fields() const { return body_->fields(); }
  /// The body if it is a `T`, else null.
  template <EventBody T>
  const T* as() const {
    const auto* model = dynamic_cast<const Model<T>*>(body_.get());
    return model == nullptr ? nullptr : &model->body;
  }

  EventKind kind{};
  /// Given by the hub, from 1.
  std::uint64_t sequence = 0;
  std::chrono::system_clock::time_point time;
  /// The name of the actor that published it.
  std::string_view source;
  Generation generation = 0;

 private:
  struct Body {
    virtual ~Body() = default;
    virtual std::string text() const = 0;
    virtual std::vector<Field> fields() const = 0;
  };

  template <class T>
  struct Model final : Body {
    explicit Model(T value) : body(std::move(value)) {}
    std::string text() const override { return body.text(); }
    std::vector<Field> fields() const override { return body.fields(); }
    T body;
  };

  std::shared_ptr<const Body> body_;
};

}  // namespace weft
