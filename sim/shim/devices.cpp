// The functions of libibumad that read sysfs, answered from the simulated node.

#include <cstdio>
#include <vector>

#include "sim/shim/attachment.hpp"

namespace weft::sim::shim {
namespace {

constexpr unsigned state_active = 4;
constexpr unsigned physical_link_up = 5;

struct Port {
  link::PortRecord record;
  std::vector<std::uint16_t> pkeys;
};

struct Device {
  link::DeviceRecord record;
  std::vector<Port> ports;
};

Device describe(const char* name) {
  if (name != nullptr && name != device_name) refuse(ENODEV);
  const link::Message answer = connect().ask(about_port(link::Kind::describe_node));
  if (answer.header.error != 0) refuse(answer.header.error);
  std::string_view rest = answer.payload;
  Device device{link::take<link::DeviceRecord>(rest)};
  while (!rest.empty()) {
    Port port{link::take<link::PortRecord>(rest)};
    while (port.pkeys.size() < port.record.pkey_count)
      port.pkeys.push_back(link::take<std::uint16_t>(rest));
    if (port.record.number < UMAD_CA_MAX_PORTS) device.ports.push_back(std::move(port));
  }
  if (device.ports.empty()) refuse(ENODEV);
  return device;
}

/// Left open, it is the first port that is Active, else the first with a link, else the first.
const Port& choose(const Device& device, int number) {
  const auto rank = [number](const Port& port) {
    if (number != UMAD_ANY_PORT) return port.record.number == static_cast<unsigned>(number) ? 1 : 0;
    if (port.record.state == state_active) return 3;
    return port.record.physical_state == physical_link_up ? 2 : 1;
  };
  const Port& best = *std::ranges::max_element(device.ports, {}, rank);
  if (rank(best) == 0) refuse(ENODEV);
  return best;
}

template <std::size_t size>
void copy_text(char (&field)[size], std::string_view text) {
  field[text.copy(field, size - 1)] = '\0';
}

/// Callers may give these to `free`, as they may what libibumad allocates.
template <class T>
T* allocate(std::size_t count = 1) {
  void* memory = std::calloc(count, sizeof(T));
  if (memory == nullptr) refuse(ENOMEM);
  return static_cast<T*>(memory);
}

void fill(umad_port_t& out, const Port& port) {
  const link::PortRecord& record = port.record;
  out = {.portnum = static_cast<int>(record.number),
         .base_lid = record.lid,
         .lmc = record.lmc,
         .sm_lid = record.sm_lid,
         .sm_sl = record.sm_sl,
         .state = record.state,
         .phys_state = record.physical_state,
         .rate = record.gigabits,
         .capmask = htobe32(record.capability_mask),
         .gid_prefix = htobe64(record.gid_prefix),
         .port_guid = htobe64(record.guid),
         .pkeys_size = record.pkey_count,
         .pkeys = allocate<std::uint16_t>(record.pkey_count)};
  std::ranges::copy(port.pkeys, out.pkeys);
  copy_text(out.ca_name, device_name);
  copy_text(out.link_layer, "InfiniBand");
}

}  // namespace

unsigned resolve_port(const char* name, int number) {
  return choose(describe(name), number).record.number;
}

/// `umad_ca_pair` of current rdma-core, which older headers lack.
struct DevicePair {
  char smi_name[UMAD_CA_NAME_LEN];
  std::uint32_t smi_preferred_port;
  char gsi_name[UMAD_CA_NAME_LEN];
  std::uint32_t gsi_preferred_port;
};

}  // namespace weft::sim::shim

using namespace weft::sim::shim;

struct umad_ca_pair;

extern "C" {

int umad_init() { return 0; }
int umad_done() { return 0; }

int umad_get_cas_names(char cas[][UMAD_CA_NAME_LEN], int max) {
  if (max < 1) return 0;
  copy_text(cas[0], device_name);
  return 1;
}

umad_device_node* umad_get_ca_device_list() {
  // libibumad frees a node and its name as one block.
  struct Entry {
    umad_device_node node;
    char name[UMAD_CA_NAME_LEN];
  };
  auto* entry = static_cast<Entry*>(std::calloc(1, sizeof(Entry)));
  if (entry == nullptr) return nullptr;
  copy_text(entry->name, device_name);
  entry->node.ca_name = entry->name;
  return &entry->node;
}

int umad_get_ca(const char* ca_name, umad_ca_t* ca) {
  return guarded([&] {
    const Device device = describe(ca_name);
    *ca = {.node_type = device.record.node_type,
           .numports = static_cast<int>(device.ports.back().record.number),
           .node_guid = htobe64(device.record.node_guid),
           .system_guid = htobe64(device.record.system_image_guid)};
    copy_text(ca->ca_name, device_name);
    copy_text(ca->ca_type, "weft-sim " + std::to_string(device.record.device_id));
    for (const Port& port : device.ports)
      fill(*(ca->ports[port.record.number] = allocate<umad_port_t>()), port);
    return 0;
  });
}

int umad_release_ca(umad_ca_t* ca) {
  if (ca == nullptr) return -ENODEV;
  for (umad_port_t*& port : ca->ports) {
    umad_release_port(port);
    std::free(std::exchange(port, nullptr));
  }
  return 0;
}

int umad_get_port(const char* ca_name, int portnum, umad_port_t* port) {
  return guarded([&] {
    const Device device = describe(ca_name);
    fill(*port, choose(device, portnum));
    return 0;
  });
}

int umad_release_port(umad_port_t* port) {
  if (port == nullptr) return -ENODEV;
  std::free(std::exchange(port->pkeys, nullptr));
  port->pkeys_size = 0;
  return 0;
}

int umad_get_ca_portguids(const char* ca_name, __be64* portguids, int max) {
  return guarded([&] {
    const Device device = describe(ca_name);
    const int count = static_cast<int>(device.ports.back().record.number) + 1;
    if (portguids == nullptr) return count;
    if (count > max) refuse(ENOMEM);
    std::fill_n(portguids, count, 0);
    for (const Port& port : device.ports) portguids[port.record.number] = htobe64(port.record.guid);
    return count;
  });
}

int umad_get_smi_gsi_pair_by_ca_name(const char* devname, std::uint8_t portnum, umad_ca_pair* ca,
                                     unsigned /*enforce_smi*/) {
  return guarded(
      [&] {
        auto& pair = *reinterpret_cast<DevicePair*>(ca);
        pair.smi_preferred_port = pair.gsi_preferred_port = resolve_port(devname, portnum);
        copy_text(pair.smi_name, device_name);
        copy_text(pair.gsi_name, device_name);
        return 0;
      },
      1);
}

int umad_get_smi_gsi_pairs(umad_ca_pair* cas, std::size_t max) {
  if (max == 0) return 0;
  return umad_get_smi_gsi_pair_by_ca_name(nullptr, UMAD_ANY_PORT, cas, 0) == 0 ? 1 : -1;
}

}  // extern "C"
