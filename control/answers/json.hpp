#pragma once

#include <nlohmann/json.hpp>

#include "core/base/diagnostics.hpp"
#include "core/fabric/topology/topology.hpp"

namespace weft::control {

using Json = nlohmann::ordered_json;

/// The version of the control protocol, and so of all that `weft --json` prints.
inline constexpr int protocol_version = 1;

/// A request that is not carried out. Scripts go by the code, people by the text.
struct Refused : std::runtime_error {
  Refused(std::string its_code, const std::string& text)
      : runtime_error(text), code(std::move(its_code)) {}
  std::string code;
};

/// One line of ASCII without its line end, whatever bytes the strings hold.
std::string to_line(const Json& value);

/// An object that holds the version, for the rest of an answer to be added to.
Json new_answer();
Json refusal_json(const Refused& refusal);

/// An answer that is one long list. It is kept as text, which takes a tenth of the memory.
class Listing {
 public:
  explicit Listing(std::string_view name);
  void add(const Json& row);
  std::string line() && { return std::move(text_) + "]}"; }

 private:
  std::string text_;
};

/// `{"name", "guid"}`, and for a port its number too. The name is `printable`. A managed
/// switch also has a `short_name`.
Json place_json(std::string_view name, Guid guid, std::optional<PortNumber> port);
Json node_json(const Topology& topology, NodeIndex node);
Json port_json(const Topology& topology, PortIndex port);
/// `{"file", "line"}`, or null for what no file declares.
Json location_json(const SourceLocation& where);
Json diagnostics_json(const Diagnostics& diagnostics);

/// GUIDs and keys are strings, since JSON's numbers lose digits.
template <class Id>
std::string hex(Id id) {
  return fmt::format("{}", id);
}

/// RFC 3339 in UTC, to the microsecond.
std::string utc_text(std::chrono::system_clock::time_point time);

}  // namespace weft::control
