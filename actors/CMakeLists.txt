weft_library(weft_actors BATCH 4 PUBLIC weft_messages weft_config weft_transport
             PRIVATE CAF::io spdlog::spdlog PRECOMPILE <caf/all.hpp>)
