# What an event is needs no CAF, so that `weft` can read stored ones.
set(events ${CMAKE_CURRENT_SOURCE_DIR}/event.cpp)
add_library(weft_events STATIC ${events})
target_link_libraries(weft_events PUBLIC weft_core)

weft_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
list(REMOVE_ITEM sources ${events})
add_library(weft_messages STATIC ${sources})
target_link_libraries(weft_messages PUBLIC weft_events CAF::core Threads::Threads)
weft_batch(weft_messages 8)
weft_precompile(weft_messages)
