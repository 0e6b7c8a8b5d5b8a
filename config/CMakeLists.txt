weft_library(weft_config PUBLIC weft_core PRIVATE Boost::program_options taocpp::pegtl)
set_source_files_properties(option_texts.cpp PROPERTIES
                            COMPILE_DEFINITIONS WEFT_VERSION="${PROJECT_VERSION}")
