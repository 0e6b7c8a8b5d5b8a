#include "core/services/queries/fabric_queries.hpp"

#include "core/services/queries/client_records.hpp"

namespace weft {
namespace {

/// The ports that an end port speaks for: itself, or all of its switch's.
auto ports_behind(const Topology& topology, PortIndex end_port) {
  const Node& node = topology.node_of(end_port);
  return std::views::iota(end_port, end_port + 1 + (node.is_switch() ? node.info.port_count : 0U)) |
         std::views::filter([&topology](PortIndex port) { return topology.port(port).seen; });
}

NodeRecord node_record(const Topology& topology, PortIndex port, Lid lid) {
  const Node& node = topology.node_of(port);
  NodeRecord record{.lid = lid, .info = node.info};
  record.info.port_guid = topology.port(port).guid;
  record.info.local_port = topology.port(port).number;
  node.description.copy(record.description.data(), record.description.size());
  return record;
}

/// A client that does not know the extended speeds is shown the fastest of the old ones.
void hide_extended_speed(PortInfo& info) {
  info.speed_active = link_speed::qdr;
  info.speed_enabled |= link_speed::qdr;
  info.speed_supported |= link_speed::qdr;
}

void offer_arbitration(RecordSet& set, const SubnetView& view, PortIndex index, Lid lid) {
  const Port& port = view.topology().port(index);
  const Arbitration* tables = view.qos->enabled() ? view.qos->arbitration(index) : nullptr;
  for (std::uint8_t block = 1; block <= 4; ++block) {
    VlArbRecord record{.lid = lid, .port = port.number, .block = block};
    if (tables != nullptr) {
      const VlArbTable& table = block <= 2 ? tables->low : tables->high;
      std::copy_n(table.begin() + (block % 2 == 0 ? record.entries.size() : 0),
                  record.entries.size(), record.entries.begin());
    }
    set.offer(record);
  }
}

}  // namespace

Scan scan_end_ports(RecordSet records, const Requester& requester, std::optional<Lid> lid,
                    std::function<void(RecordSet&, PortIndex, Lid)> offer) {
  const LidMap& lids = requester.subnet().lids;
  const unsigned first = lid ? raw(*lid) : 1;
  const unsigned last = raw(lid.value_or(lids.top()));
  return {std::move(records),
          [requester, &lids, next = first, last, offer = std::move(offer)](RecordSet& set) mutable {
            const PortIndex port = lids.owner(static_cast<Lid>(next));
            if (port != no_port && requester.sees(port)) offer(set, port, lids.of(port).base);
            next = port == no_port ? next + 1 : raw(lids.of(port).last()) + 1;
            return next <= last;
          }};
}

SaOutcome query_nodes(const SaRequest& request, const Requester& requester) {
  const Topology& topology = requester.topology();
  auto wanted = request.record<NodeRecord>();
  std::fill(std::ranges::find(wanted.description, '\0'), wanted.description.end(), '\0');
  std::optional<Lid> lid;
  if (request.has(with_lid)) {
    lid = wanted.lid;
  } else if (request.has(NodeRecord::with_port_guid)) {
    const PortIndex port = topology.find_end_port(wanted.info.port_guid);
    lid = port == no_port ? no_lid : requester.subnet().lids.of(port).base;
  }
  return scan_end_ports(RecordSet(request, {wanted, request.mask() & ~with_lid}), requester, lid,
                        [&topology](RecordSet& set, PortIndex port, Lid base) {
                          set.offer(node_record(topology, port, base));
                        });
}

SaOutcome query_port_infos(const SaRequest& request, const Requester& requester) {
  using Record = PortInfoRecord;
  const auto wanted = request.record<Record>();
  const std::uint32_t modifier = request.header.mad.modifier;
  std::uint64_t subsets = 0;
  if ((modifier & Record::capability_subset) != 0) subsets |= Record::with_capability_mask;
  if ((modifier & Record::capability2_subset) != 0) subsets |= Record::with_capability_mask2;
  subsets &= request.mask();
  const std::uint32_t bits =
      (subsets & Record::with_capability_mask) != 0 ? wanted.info.capability_mask.value() : 0;
  const std::uint16_t bits2 =
      (subsets & Record::with_capability_mask2) != 0 ? wanted.info.capability_mask2.value() : 0;
  const bool extended =
      request.has(Record::with_options) && (wanted.options & Record::knows_extended_speeds) != 0;

  const auto offer = [=, &topology = requester.topology(), trusted = request.trusted](
                         RecordSet& set, PortIndex end_port, Lid lid) {
    for (const PortIndex index : ports_behind(topology, end_port)) {
      const Port& port = topology.port(index);
      if ((port.info.capability_mask & bits) != bits ||
          (port.info.capability_mask2 & bits2) != bits2)
        continue;
      Record record{.lid = lid, .port = port.number, .info = port.info};
      // Hidden before it is compared, or a query could test guesses of the key.
      if (!trusted) record.info.m_key = 0;
      if (!extended && port.info.extended_speed_active != 0 &&
          topology.has_capability(index, capability::extended_speeds))
        hide_extended_speed(record.info);
      set.offer(record);
    }
  };
  return scan_by_lid<Record>(request, requester, offer, subsets);
}

SaOutcome query_switch_infos(const SaRequest& request, const Requester& requester) {
  return scan_by_lid<SwitchInfoRecord>(
      request, requester,
      [&topology = requester.topology()](RecordSet& set, PortIndex port, Lid lid) {
        const Node& node = topology.node_of(port);
        if (node.is_switch()) set.offer(SwitchInfoRecord{.lid = lid, .info = node.switch_info});
      });
}

SaOutcome query_links(const SaRequest& request, const Requester& requester) {
  const bool to_one = request.has(LinkRecord::with_to_lid);
  const PortIndex target = requester.subnet().lids.owner(request.record<LinkRecord>().to_lid);
  const auto offer = [=](RecordSet& set, PortIndex end_port, Lid lid) {
    const Topology& topology = requester.topology();
    for (const PortIndex index : ports_behind(topology, end_port)) {
      const PortIndex peer = topology.port(index).peer;
      if (peer == no_port || !requester.sees(peer)) continue;
      const PortIndex far_end = topology.end_port_of(peer);
      if (to_one && far_end != target) continue;
      set.offer(LinkRecord{lid, topology.port(index).number, topology.port(peer).number,
                           requester.subnet().lids.of(far_end).base});
    }
  };
  return scan_by_lid<LinkRecord>(request, requester, offer, LinkRecord::with_to_lid);
}

SaOutcome query_forwarding_tables(const SaRequest& request, const Requester& requester) {
  return scan_by_lid<LftRecord>(
      request, requester, [&view = *requester.view](RecordSet& set, PortIndex port, Lid lid) {
        const Routes& routes = *view.routes;
        const SwitchIndex at = routes.graph->switch_of(view.topology().port(port).node);
        if (at == no_switch) return;
        for (std::size_t block = 0; block < routes.tables.block_count(); ++block)
          set.offer(LftRecord{.lid = lid, .block = block, .ports = routes.tables.block(at, block)});
      });
}

SaOutcome query_sl2vl_maps(const SaRequest& request, const Requester& requester) {
  return scan_by_lid<Sl2VlRecord>(
      request, requester, [&view = *requester.view](RecordSet& set, PortIndex end_port, Lid lid) {
        const Topology& topology = view.topology();
        for (const PortIndex output : ports_behind(topology, end_port)) {
          const bool known = view.qos->enabled() && view.qos->takes_sl2vl(output);
          for (const PortIndex input : ports_behind(topology, end_port)) {
            Sl2VlRecord record{.lid = lid,
                               .input = static_cast<PortNumber>(input - end_port),
                               .output = static_cast<PortNumber>(output - end_port)};
            if (known) record.map = view.qos->sl2vl(output, record.input);
            set.offer(record);
          }
        }
      });
}

SaOutcome query_arbitration_tables(const SaRequest& request, const Requester& requester) {
  // An adapter's LID names one port, which clients such as osmtest then call port 0.
  const auto wanted = request.record<VlArbRecord>();
  const PortIndex owner =
      request.has(with_lid) ? requester.subnet().lids.owner(wanted.lid) : no_port;
  const bool names_own_port =
      wanted.port == 0 && owner != no_port && !requester.topology().node_of(owner).is_switch();
  return scan_by_lid<VlArbRecord>(
      request, requester,
      [&view = *requester.view](RecordSet& set, PortIndex end_port, Lid lid) {
        for (const PortIndex port : ports_behind(view.topology(), end_port))
          offer_arbitration(set, view, port, lid);
      },
      names_own_port ? VlArbRecord::with_port : 0);
}

SaOutcome query_pkey_tables(const SaRequest& request, const Requester& requester) {
  if (!request.trusted)
    return refused(request, SaStatus::invalid, "P_Key tables are shown only with the SA_Key");
  return scan_by_lid<PKeyTableRecord>(
      request, requester, [&view = *requester.view](RecordSet& set, PortIndex end_port, Lid lid) {
        for (const PortIndex port : ports_behind(view.topology(), end_port)) {
          for (unsigned block = 0; block < view.pkeys->block_count(port); ++block) {
            set.offer(PKeyTableRecord{.lid = lid,
                                      .block = block,
                                      .port = view.topology().port(port).number,
                                      .keys = view.pkeys->block(port, block)});
          }
        }
      });
}

SaAnswer query_managers(const SaRequest& request, const Requester& requester,
                        std::span<const SmInfo> managers) {
  const auto wanted = request.record<SmInfoRecord>();
  RecordSet records(request, {wanted, request.mask() & ~with_lid});
  for (const SmInfo& manager : managers) {
    const PortIndex port = requester.topology().find_end_port(manager.guid);
    if (port == no_port || !requester.sees(port)) continue;
    const LidRange lids = requester.subnet().lids.of(port);
    if (request.has(with_lid) && !lids.contains(wanted.lid)) continue;
    // The SM_Key is a secret of its own, which the SA_Key does not unlock.
    SmInfoRecord record{.lid = lids.base, .info = manager};
    record.info.sm_key = 0;
    records.offer(record);
  }
  return records.finish(request);
}

SaAnswer query_class_port_info(const SaRequest& request, const Requester& requester) {
  constexpr std::uint16_t notices = 1U << 1, multicast = 1U << 9, multipath = 1U << 10,
                          capability_match = 1U << 13;
  constexpr std::uint32_t qos = 1U << 1, multicast_top = 1U << 3, alias_guids = 1U << 5,
                          full_port_info = 1U << 6, extended_speeds = 1U << 7,
                          capability2_match = 1U << 10, send_only_full = 1U << 12,
                          width_2x = 1U << 13, speed_hdr = 1U << 15, speed_ndr = 1U << 17;
  // 4.096 microseconds times two to this power: 268 ms.
  constexpr std::uint32_t response_time = 16;
  const std::uint32_t second = (requester.view->qos->enabled() ? qos : 0) | multicast_top |
                               alias_guids | full_port_info | extended_speeds | capability2_match |
                               send_only_full | width_2x | speed_hdr | speed_ndr;
  return granted(request,
                 ClassPortInfo{.base_version = 1,
                               .class_version = SaHeader::class_version,
                               .capabilities = notices | multicast | multipath | capability_match,
                               .capabilities2_and_response_time = second << 5 | response_time,
                               .redirect = {.queue_pair = 1, .qkey = gsi_qkey},
                               .trap = {.qkey = gsi_qkey}});
}

}  // namespace weft
