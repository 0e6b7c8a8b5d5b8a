// join_group SOURCE GROUP [sendonly]
// Joins a multicast group through rdma_cm, and prints its MLID.
#include <stdio.h>

#include "ucma.h"

enum { TIMEOUT_MS = 4000 };

int main(int count, char** words) {
  if (count < 3) errx(2, "usage: join_group SOURCE GROUP [sendonly]");
  const struct endpoint member = open_endpoint(RDMA_PS_UDP);
  const union address group = address_of(words[2], 0);
  struct rdma_ucm_create_id_resp membership;

  resolve_address(member, address_of(words[1], 0), group, TIMEOUT_MS);
  COMMAND(member.device, JOIN_MCAST, rdma_ucm_join_mcast, sizeof(membership),
          .response = (uintptr_t)&membership, .id = member.id, .addr_size = sizeof(group.v4),
          .join_flags = count > 3 ? RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER : 0, .addr = group.any);
  printf("mlid %#x\n", await(member, GROUP_JOINED, "join", TIMEOUT_MS).param.ud.ah_attr.dlid);
  return 0;
}
