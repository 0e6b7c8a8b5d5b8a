#pragma once

#include <optional>
#include <unordered_map>

#include "core/base/source_text.hpp"
#include "core/fabric/topology/blueprint.hpp"

namespace weft::topology_file {

/// What is wrong with a line. `at` is a view into the source.
struct BadLine {
  std::string_view at;
  std::string cause;
  std::string hint;
};

/// Reads one line from left to right, skipping blanks. It throws `BadLine` when it cannot.
class Scanner {
 public:
  explicit Scanner(std::string_view line) : rest_(line) {}

  /// What is left, without leading blanks.
  std::string_view rest();
  /// Consumes `text`, in either letter case, if it comes next.
  bool accept(std::string_view text);
  void expect(std::string_view text);
  /// The next run of anything but blanks.
  std::string_view word();
  std::uint64_t decimal(std::string_view what, std::uint64_t least, std::uint64_t most);
  /// With or without `0x`.
  std::uint64_t hexadecimal(std::string_view what, std::uint64_t most = UINT64_MAX);
  /// The text between the next two double quotes.
  std::string_view quoted(std::string_view what);
  PortNumber port_number() { return decimal("the port number", 1, 254); }
  /// A LID outside the unicast range counts as unassigned.
  Lid lid();

 private:
  std::string_view rest_;
};

/// One end's account of a cable. Either part of the rate may be missing.
struct CableClaim {
  /// The line's place, and the far end's name, as views into the source.
  std::string_view at;
  std::string_view peer_name;
  NodeIndex node = no_node;
  PortNumber port = 0;
  NodeIndex peer = no_node;
  PortNumber peer_port = 0;
  Guid peer_guid{};
  std::optional<std::uint8_t> lanes;
  std::optional<LaneSpeed> speed;
};

/// A port as a line of `ibnetdiscover -p` or `iblinkinfo` gives it.
struct ListedPort {
  std::string_view at;
  NodeType type = NodeType::adapter;
  Lid lid = no_lid;
  PortNumber number = 0;
  Guid guid{};
};

/// Collects the nodes and cables of any file format, and checks that they agree.
class Draft {
 public:
  Draft(const SourceText& source, Diagnostics& diagnostics)
      : source_(source), diagnostics_(diagnostics) {}

  /// Adds a node that `at` defines. It throws `BadLine` for a name in use or past the size limit.
  NodeIndex add_node(Blueprint::Node node, std::string_view at);
  /// Gives a node at least this many ports.
  void grow(NodeIndex node, PortNumber port_count, std::string_view at);
  NodeIndex find(const std::string& name) const;
  /// The node of a listed port, which is added if it is new.
  NodeIndex node_of(const ListedPort& port, std::string_view description);
  Blueprint::Node& node(NodeIndex index) { return fabric_.nodes[index]; }
  void add_cable(const CableClaim& claim) { claims_.push_back(claim); }
  /// Reads `4x` and `EDR` into a claim. `???` leaves either unknown.
  void read_rate(std::string_view width, std::string_view speed, CableClaim& claim);

  void report(const BadLine& bad);
  void warn(std::string_view at, std::string cause);
  bool has_errors() const { return errors_ > 0; }
  bool gave_up() const { return errors_ >= Diagnostics::limit; }
  std::optional<Blueprint> finish() &&;

 private:
  void plug(CableClaim& claim);
  void settle_rates();
  void settle_guids();

  const SourceText& source_;
  Diagnostics& diagnostics_;
  Blueprint fabric_;
  std::unordered_map<std::string, NodeIndex> by_name_;
  std::vector<std::string_view> definitions_;
  std::vector<CableClaim> claims_;
  std::size_t port_total_ = 0;
  std::size_t errors_ = 0;
};

/// Whether the line is one of `ibnetdiscover -p`.
bool is_port_list_line(std::string_view line);
/// Reads the lines of `ibnetdiscover -p`.
void read_port_list(std::span<const std::string_view> lines, Draft& draft);

/// The same for `iblinkinfo`.
bool is_link_list_line(std::string_view line);
void read_link_list(std::span<const std::string_view> lines, Draft& draft);

}  // namespace weft::topology_file
