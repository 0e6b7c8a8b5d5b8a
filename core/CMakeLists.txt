weft_library(weft_core PUBLIC Boost::headers fmt::fmt PRIVATE OpenSSL::Crypto TBB::tbb)
