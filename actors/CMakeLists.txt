weft_library(weft_actors BATCH 4 PUBLIC weft_messages weft_config weft_transport
             PRIVATE spdlog::spdlog PRECOMPILE <caf/all.hpp>)

# The table of stages names its actors by text, so the linker must keep what nothing refers to.
set(WEFT_ACTORS $<LINK_LIBRARY:WHOLE_ARCHIVE,weft_actors> PARENT_SCOPE)
