weft_library(weft_config PUBLIC weft_core PRIVATE Boost::program_options taocpp::pegtl)
