weft_library(weft_transport PUBLIC weft_core weft_sim Threads::Threads PRIVATE OpenSSL::SSL rdma::umad)
