weft_library(weft_transport PUBLIC weft_core weft_sim Threads::Threads
             PRIVATE weft_messages OpenSSL::SSL rdma::umad)
# Asio is slow to compile, so its one user here stays out of the batches.
set_source_files_properties(member_network.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
