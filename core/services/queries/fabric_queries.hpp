#pragma once

#include "core/services/queries/fabric_records.hpp"
#include "core/services/queries/requester.hpp"

namespace weft {

/// A scan of the end ports that the requester sees: all of them, or the owner of `lid`.
/// `offer` is given each with its base LID.
Scan scan_end_ports(RecordSet records, const Requester& requester, std::optional<Lid> lid,
                    std::function<void(RecordSet&, PortIndex, Lid)> offer);

/// The same for a query whose first component is a LID, which stands for all LIDs of its port.
/// The components in `handled` are left to `offer` to compare.
template <SaRecord Record, class Offer>
Scan scan_by_lid(const SaRequest& request, const Requester& requester, Offer offer,
                 std::uint64_t handled = 0) {
  const auto wanted = request.record<Record>();
  return scan_end_ports(
      RecordSet(request, {wanted, request.mask() & ~(with_lid | handled)}), requester,
      request.has(with_lid) ? std::optional<Lid>(wanted.lid) : std::nullopt, std::move(offer));
}

/// Each answers a Get or a GetTable of one kind of record from the view alone.
SaOutcome query_nodes(const SaRequest& request, const Requester& requester);
SaOutcome query_port_infos(const SaRequest& request, const Requester& requester);
SaOutcome query_switch_infos(const SaRequest& request, const Requester& requester);
SaOutcome query_links(const SaRequest& request, const Requester& requester);
SaOutcome query_forwarding_tables(const SaRequest& request, const Requester& requester);
SaOutcome query_sl2vl_maps(const SaRequest& request, const Requester& requester);
SaOutcome query_arbitration_tables(const SaRequest& request, const Requester& requester);
SaOutcome query_pkey_tables(const SaRequest& request, const Requester& requester);

/// Answers a query for SMInfoRecords from the subnet managers that the election knows of.
SaAnswer query_managers(const SaRequest& request, const Requester& requester,
                        std::span<const SmInfo> managers);

/// The SA's ClassPortInfo.
SaAnswer query_class_port_info(const SaRequest& request, const Requester& requester);

}  // namespace weft
