// connect NAMESPACE ADDRESS NAMESPACE ADDRESS PORT TIMEOUT_MS
// Connects from the first address to the second as an RDMA application does, and prints the path.
// ARP, the path query and the connection manager's handshake are real; the queue pairs are not.
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "ucma.h"

static struct endpoint open_in(const char* namespace) {
  const int file = open(namespace, O_RDONLY);
  if (file < 0 || setns(file, CLONE_NEWNET)) err(1, "%s", namespace);
  return open_endpoint(RDMA_PS_TCP);
}

static struct ib_user_path_rec resolve_route(struct endpoint client, int timeout_ms) {
  struct rdma_ucm_query_route_resp route;
  COMMAND(client.device, RESOLVE_ROUTE, rdma_ucm_resolve_route, 0, client.id, timeout_ms);
  await(client, ROUTE_RESOLVED, "route", timeout_ms);
  COMMAND(client.device, QUERY_ROUTE, rdma_ucm_query, sizeof(route), .response = (uintptr_t)&route,
          .id = client.id);
  return route.ib_route[0];
}

static void shake_hands(struct endpoint client, struct endpoint server, int timeout_ms) {
  // The connection manager rejects a queue pair's number that it has seen lately.
  const struct rdma_ucm_conn_param offer = {.qp_num = 0x10000 + getpid(), .valid = 1};
  COMMAND(client.device, CONNECT, rdma_ucm_connect, 0, .conn_param = offer, .id = client.id);
  const uint32_t request = await(server, CONNECT_REQUEST, "request", timeout_ms).id;
  COMMAND(server.device, ACCEPT, rdma_ucm_accept, 0, .uid = 2, .conn_param = offer, .id = request);
  await(client, CONNECT_RESPONSE, "reply", timeout_ms);
  COMMAND(client.device, ACCEPT, rdma_ucm_accept, 0, .id = client.id);
  await(server, ESTABLISHED, "ready to use", timeout_ms);
}

int main(int count, char** words) {
  if (count != 7) errx(2, "usage: connect NAMESPACE ADDRESS NAMESPACE ADDRESS PORT TIMEOUT_MS");
  const struct endpoint client = open_in(words[1]), server = open_in(words[3]);
  const union address source = address_of(words[2], 0);
  const union address target = address_of(words[4], atoi(words[5]));
  const int timeout_ms = atoi(words[6]);

  COMMAND(server.device, BIND_IP, rdma_ucm_bind_ip, 0, .addr = target.v6, .id = server.id);
  COMMAND(server.device, LISTEN, rdma_ucm_listen, 0, .id = server.id, .backlog = 1);
  resolve_address(client, source, target, timeout_ms);
  const struct ib_user_path_rec path = resolve_route(client, timeout_ms);
  shake_hands(client, server, timeout_ms);
  printf("connected: dlid %u pkey %#x sl %u mtu %u rate %u\n", ntohs(path.dlid), ntohs(path.pkey),
         path.sl, path.mtu, path.rate);
  return 0;
}
