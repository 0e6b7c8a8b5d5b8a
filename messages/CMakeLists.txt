weft_library(weft_messages PUBLIC weft_core CAF::core Threads::Threads)
