weft_library(weft_transport PUBLIC weft_core $<TARGET_NAME_IF_EXISTS:weft_sim> Threads::Threads PRIVATE rdma::umad)
