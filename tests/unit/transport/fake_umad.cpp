#include "tests/unit/transport/fake_umad.hpp"

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <cerrno>
#include <thread>

namespace weft::testing {
namespace {

FakeUmad* fake = nullptr;

int index_of(std::string_view name) {
  const auto has_name = [name](const auto& device) { return device.port.device == name; };
  return static_cast<int>(std::ranges::find_if(fake->devices, has_name) - fake->devices.begin());
}

/// libibumad returns a code of its own, and leaves the kernel's in errno.
int failure(int code, int cause) {
  errno = cause;
  return -code;
}

}  // namespace

FakeUmad::FakeUmad(const std::vector<LocalPort>& ports) {
  for (const LocalPort& port : ports) devices.push_back({.port = port});
  fake = this;
}

FakeUmad::~FakeUmad() { fake = nullptr; }

extern "C" {

int umad_get_cas_names(char cas[][UMAD_CA_NAME_LEN], int max) {
  const int count = std::min(max, static_cast<int>(fake->devices.size()));
  for (int i = 0; i < count; ++i) fake->devices[i].port.device.copy(cas[i], UMAD_CA_NAME_LEN - 1);
  return count;
}

int umad_get_ca(const char* ca_name, umad_ca_t* ca) {
  const LocalPort& port = fake->devices[index_of(ca_name)].port;
  if (!port.readable) return -EIO;
  umad_port_t& made = *(ca->ports[port.number] = new umad_port_t{});
  made.portnum = port.number;
  made.port_guid = boost::endian::native_to_big(raw(port.guid));
  made.capmask = boost::endian::native_to_big(port.capabilities);
  made.phys_state = raw(port.physical_state);
  port.link_layer.copy(made.link_layer, UMAD_CA_NAME_LEN - 1);
  return 0;
}

int umad_release_ca(umad_ca_t* ca) {
  for (const umad_port_t* port : ca->ports) delete port;
  return 0;
}

int umad_open_port(const char* ca_name, int /*portnum*/) {
  if (fake->open_error != 0) return failure(EIO, fake->open_error);
  fake->devices[index_of(ca_name)].is_open = true;
  return index_of(ca_name);
}

int umad_close_port(int portid) {
  fake->devices[portid].is_open = false;
  return 0;
}

int umad_register(int portid, int mgmt_class, int /*mgmt_version*/, std::uint8_t /*rmpp_version*/,
                  long* /*method_mask*/) {
  if (fake->register_error != 0) return failure(EPERM, fake->register_error);
  std::vector<int>& agents = fake->devices[portid].agents;
  agents.push_back(mgmt_class);
  return static_cast<int>(agents.size()) - 1;
}

int umad_send(int portid, int agentid, void* umad, int length, int timeout_ms, int retries) {
  const auto* mad = static_cast<const std::uint8_t*>(umad_get_mad(umad));
  fake->devices[portid].sent.push_back(
      {agentid, 0, timeout_ms, retries, *umad_get_mad_addr(umad), {mad, mad + length}});
  return 0;
}

int umad_poll(int portid, int timeout_ms) {
  if (timeout_ms > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  const std::scoped_lock lock(fake->mutex);
  const FakeUmad::Device& device = fake->devices[portid];
  return device.arrived.empty() && !device.is_gone ? -ETIMEDOUT : 0;
}

int umad_recv(int portid, void* umad, int* length, int /*timeout_ms*/) {
  const std::scoped_lock lock(fake->mutex);
  FakeUmad::Device& device = fake->devices[portid];
  if (device.is_gone) return failure(EIO, EIO);
  const FakeUmad::Message next = device.arrived.front();
  const int size = static_cast<int>(next.bytes.size());
  if (std::exchange(*length, size) < size) return failure(ENOSPC, ENOSPC);
  static_cast<ib_user_mad_t*>(umad)->status = next.status;
  // The library's header is the old, shorter one until it has opened a real port.
  *umad_get_mad_addr(umad) = next.address;
  std::ranges::copy(next.bytes, static_cast<std::uint8_t*>(umad_get_mad(umad)));
  device.arrived.pop_front();
  return next.agent;
}

}  // extern "C"

}  // namespace weft::testing
