weft_library(weft_sim PUBLIC weft_core PRIVATE nlohmann_json::nlohmann_json)
