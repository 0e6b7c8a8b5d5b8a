weft_library(weft_actors PUBLIC weft_messages weft_config weft_transport PRIVATE spdlog::spdlog
             PRECOMPILE <caf/all.hpp>)
