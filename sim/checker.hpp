#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "sim/fabric.hpp"

namespace weft::sim {

/// Which pairs of end ports exchange packets. A host is a port of an adapter or a router.
enum class Traffic : std::uint8_t { between_hosts, with_a_host, all };

struct CheckOptions {
  /// Only what links join to this port is checked. By default it is the first node's.
  PortIndex seat = no_port;
  /// The pairs that must reach each other.
  Traffic reach = Traffic::with_a_host;
  /// The pairs whose routes must not make a credit loop.
  Traffic loops = Traffic::between_hosts;
  /// The SLs that every pair uses, as a mask. Devices do not know them: the SA gives them out.
  std::uint16_t sls = 1;
  /// In place of `sls`: the SLs of one pair. A pair with none is not checked.
  std::function<std::uint16_t(PortIndex source, Lid destination)> path_sls;
  /// Whether each host must reach its SM on its MasterSMSL, and be reached on the SL of the SA's
  /// last MAD to it, or before that on the same. Both ways count for credit loops.
  bool sa_traffic = false;
  /// With it, multicast on this SL counts for credit loops too.
  std::optional<Sl> multicast_sl;
};

/// What the checker found. Each list holds the first few findings as sentences.
struct CheckReport {
  static constexpr std::size_t most_listed = 20;

  /// A pair is a source port and a destination LID.
  std::uint64_t pairs = 0;
  std::uint64_t unreachable_pairs = 0;
  std::vector<std::string> unreachable;
  /// The channels of one credit loop, in order; empty if there is none.
  std::vector<std::string> credit_loop;
  std::uint64_t unsound_trees = 0;
  std::vector<std::string> unsound;
  /// The end ports that the tables deliver each multicast LID to.
  std::map<Lid, std::vector<PortIndex>> receivers;

  bool ok() const { return unreachable_pairs == 0 && credit_loop.empty() && unsound_trees == 0; }
  /// All findings, one a line; empty if there are none.
  std::string to_string() const;
};

/// Judges a fabric by what is programmed in its devices, and by nothing that an SM says.
CheckReport check(const Fabric& fabric, const CheckOptions& options = {});

}  // namespace weft::sim
