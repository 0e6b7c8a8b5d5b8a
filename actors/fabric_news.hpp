#pragma once

#include "core/stages/links/drains.hpp"
#include "messages/hub.hpp"

namespace weft {

/// Publishes how each exploration differs from the last, with each cause once.
class FabricNews {
 public:
  /// The publisher outlives it.
  explicit FabricNews(const Publisher& events) : events_(events) {}

  void tell(const std::shared_ptr<const Topology>& before, const Topology& after,
            const Drains& drains);

  /// A line for each link that is up and whose far end is left out, from the reasons by port. A
  /// node that does not answer gets one line for all its links.
  std::vector<std::string> explain(const Topology& topology,
                                   const std::map<PortId, std::string>& reasons);

 private:
  void tell_cut(const Topology& before, const Topology& after);
  void tell_changes(const Topology& before, const Topology& after, const Drains& drains,
                    bool was_cut_off);
  void note_silence(const Topology& before, const Topology& after, PortIndex link);

  const Publisher& events_;
  /// While the SM's own link is down: the fabric as it was last seen.
  std::shared_ptr<const Topology> before_cut_;
  /// By port: the node to which it led when that last answered.
  std::map<PortId, Place> silent_;
};

}  // namespace weft
