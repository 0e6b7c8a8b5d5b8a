// subscribe DEVICE
// Subscribes to all generic traps. It prints and answers Reports until none comes for five seconds.
#include <arpa/inet.h>
#include <err.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_types.h>
#include <stdio.h>
#include <string.h>

enum { QUIET_MS = 5000 };

static void write_subscription(struct umad_sa_packet* mad) {
  uint8_t* inform_info = mad->data;
  mad->mad_hdr = (struct umad_hdr){.base_version = UMAD_BASE_VERSION,
                                   .mgmt_class = UMAD_CLASS_SUBN_ADM,
                                   .class_version = UMAD_SA_CLASS_VERSION,
                                   .method = UMAD_METHOD_SET,
                                   .attr_id = htons(UMAD_ATTR_INFORM_INFO)};
  memset(inform_info + 16, 0xff, 2);  // Every LID.
  memset(inform_info + 22, 1, 2);     // Generic; subscribe.
  memset(inform_info + 24, 0xff, 4);  // Every type and number.
  inform_info[30] = 1;                // To QP1,
  inform_info[31] = 18;               // which answers within a second.
  memset(inform_info + 33, 0xff, 3);  // Every producer.
}

int main(int count, char** words) {
  long methods[16 / sizeof(long)] = {1L << UMAD_METHOD_REPORT};
  uint64_t buffer[64] = {};
  umad_port_t port;
  if (count != 2 || umad_get_port(words[1], 1, &port)) errx(2, "usage: subscribe DEVICE");
  const int device = umad_open_port(words[1], 1);
  const int agent = umad_register(device, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, methods);
  struct umad_sa_packet* mad = umad_get_mad(buffer);

  write_subscription(mad);
  umad_set_addr(buffer, port.sm_lid, 1, port.sm_sl, UMAD_QKEY);
  if (umad_send(device, agent, buffer, sizeof(*mad), 1000, 3)) err(1, "send");
  for (int length = sizeof(*mad); umad_recv(device, buffer, &length, QUIET_MS) >= 0;) {
    if (mad->mad_hdr.method != UMAD_METHOD_REPORT) {
      if (umad_status(buffer) || mad->mad_hdr.status) errx(1, "not subscribed");
      continue;
    }
    printf("trap %d\n", mad->data[4] << 8 | mad->data[5]);
    mad->mad_hdr.method = UMAD_METHOD_REPORT_RESP;
    umad_get_mad_addr(buffer)->qkey = htonl(UMAD_QKEY);
    umad_send(device, agent, buffer, sizeof(*mad), 0, 0);
  }
  return 0;
}
