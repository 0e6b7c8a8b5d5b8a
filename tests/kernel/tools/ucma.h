// The kernel's rdma_cm, through its device. librdmacm needs user verbs, which the adapter lacks.
#pragma once

#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <rdma/rdma_user_cm.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

enum event {
  ADDRESS_RESOLVED = 0,
  ROUTE_RESOLVED = 2,
  CONNECT_REQUEST = 4,
  CONNECT_RESPONSE = 5,
  ESTABLISHED = 9,
  GROUP_JOINED = 12,
};

/// An rdma_cm identifier, with an open device of its own for its events.
struct endpoint {
  int device;
  uint32_t id;
};

/// An IPv4 address, in each of the forms that commands take.
union address {
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
  struct __kernel_sockaddr_storage any;
};

/// Sends a command with the given fields, and exits if it fails.
#define COMMAND(device, name, type, answer_size, ...)                                         \
  do {                                                                                        \
    const struct {                                                                            \
      struct rdma_ucm_cmd_hdr header;                                                         \
      struct type body;                                                                       \
    } message = {{RDMA_USER_CM_CMD_##name, sizeof(struct type), answer_size}, {__VA_ARGS__}}; \
    if (write(device, &message, sizeof(message)) < 0) err(1, #name);                          \
  } while (0)

static inline union address address_of(const char* text, uint16_t port) {
  union address address = {.any.ss_family = AF_INET};
  address.v4.sin_port = htons(port);
  if (!inet_aton(text, &address.v4.sin_addr)) errx(2, "not an address: %s", text);
  return address;
}

/// The identifier belongs to the network namespace in which the process is now.
static inline struct endpoint open_endpoint(enum rdma_ucm_port_space space) {
  struct rdma_ucm_create_id_resp created;
  const int device = open("/dev/infiniband/rdma_cm", O_RDWR);
  if (device < 0) err(1, "/dev/infiniband/rdma_cm");
  COMMAND(device, CREATE_ID, rdma_ucm_create_id, sizeof(created), .uid = 1,
          .response = (uintptr_t)&created, .ps = space);
  return (struct endpoint){device, created.id};
}

static inline struct rdma_ucm_event_resp next_event(struct endpoint at, const char* step,
                                                    int timeout_ms) {
  struct rdma_ucm_event_resp event;
  // The kernel's own timeout runs a tenth over, and tells more.
  if (poll(&(struct pollfd){at.device, POLLIN, 0}, 1, 2 * timeout_ms) < 1)
    errx(1, "%s: no answer", step);
  COMMAND(at.device, GET_EVENT, rdma_ucm_get_event, sizeof(event), .response = (uintptr_t)&event);
  return event;
}

/// Exits unless the next event is the wanted one, and comes in time.
static inline struct rdma_ucm_event_resp await(struct endpoint at, enum event wanted,
                                               const char* step, int timeout_ms) {
  const struct rdma_ucm_event_resp event = next_event(at, step, timeout_ms);
  if (event.event != wanted)
    errx(1, "%s: event %u: %s", step, event.event, strerror(-(int)event.status));
  return event;
}

/// The rig's cables take no time, so an ARP reply can come before rdma_cm waits for it. rdma_cm
/// then finds it only at its timeout, which is therefore kept short.
static inline void resolve_address(struct endpoint at, union address source, union address target,
                                   int timeout_ms) {
  enum { STEP_MS = 20 };
  for (int waited = 0; waited < timeout_ms; waited += STEP_MS) {
    COMMAND(at.device, RESOLVE_IP, rdma_ucm_resolve_ip, 0, source.v6, target.v6, at.id, STEP_MS);
    if (next_event(at, "address", timeout_ms).event == ADDRESS_RESOLVED) return;
  }
  errx(1, "address: no answer to ARP");
}
