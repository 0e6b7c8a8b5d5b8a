weft_library(weft_config PUBLIC weft_core PRIVATE Boost::program_options taocpp::pegtl)
set_source_files_properties(option_texts.cpp PROPERTIES
                            COMPILE_DEFINITIONS WEFT_VERSION="${PROJECT_VERSION}")
# Each grammar takes all of PEGTL's names into its namespace.
set_source_files_properties(partition_syntax.cpp policy_syntax.cpp PROPERTIES
                            SKIP_UNITY_BUILD_INCLUSION ON)
