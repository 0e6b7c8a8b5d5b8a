#include "core/services/queries/path_record.hpp"

namespace weft {

PathDemands PathDemands::of(const PathRecord& query, std::uint64_t mask) {
  namespace bit = path_component;
  const auto has = [mask](std::uint64_t bits) { return (mask & bits) == bits; };
  PathDemands demands;
  if (has(bit::service_id)) demands.traits.service_id = query.service_id.value();
  if (has(bit::qos_class)) demands.traits.qos_class = query.qos_class_and_sl >> 4;
  if (has(bit::pkey)) demands.traits.pkey = query.pkey.value();
  if (has(bit::sl)) demands.sl = query.sl();
  if (has(bit::mtu)) demands.mtu = query.mtu;
  if (has(bit::rate)) demands.rate = query.rate;
  if (has(bit::packet_life)) demands.packet_life = query.packet_life;
  demands.raw_traffic =
      has(bit::raw_traffic) && (query.raw_and_flow_label & PathRecord::raw_traffic_bit) != 0;
  // 0 does not ask for a one-way path: it means that either will do.
  demands.reversible = has(bit::reversible) && query.reversible != 0;
  return demands;
}

bool PathDemands::is_valid() const {
  return (!mtu || (mtu->value >= raw(Mtu::bytes_256) && mtu->value <= raw(Mtu::bytes_4096))) &&
         (!rate || weft::is_valid(Rate{rate->value}));
}

}  // namespace weft
