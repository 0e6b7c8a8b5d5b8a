# The answers to the operator's questions, which `weft plan` also works out without a daemon.
weft_sources(answers answers)
add_library(weft_answers STATIC ${answers})
target_link_libraries(weft_answers PUBLIC weft_config nlohmann_json::nlohmann_json)

# An HTTP server. Beast and Asio are slow to compile, so each has one source and no batch.
weft_sources(http http)
add_library(weft_http STATIC ${http})
target_link_libraries(weft_http PUBLIC weft_core PRIVATE OpenSSL::SSL Threads::Threads)
target_compile_options(weft_http PRIVATE ${WEFT_JSON_OPTIONS})

# The history's file, which `weft` also reads without a daemon.
weft_sources(history history)
add_library(weft_history STATIC ${history})
target_link_libraries(weft_history PUBLIC weft_answers weft_events PRIVATE SQLite::SQLite3)

# The daemon's end of the control socket.
weft_sources(serving ${CMAKE_CURRENT_SOURCE_DIR})
list(REMOVE_ITEM serving ${answers} ${history} ${http})
add_library(weft_control STATIC ${serving})
target_link_libraries(weft_control PUBLIC weft_history weft_http weft_messages
                      PRIVATE prometheus::core OpenSSL::Crypto xcrypt::crypt)

foreach(target weft_answers weft_history weft_control)
  target_compile_options(${target} PRIVATE ${WEFT_JSON_OPTIONS})
  weft_batch(${target} 16)
endforeach()

set(WEFT_DYGRAPHS /usr/share/javascript/dygraphs/dygraph.min.js
    CACHE FILEPATH "Where the daemon finds dygraphs 2, for the plots of the live page")
weft_embed(weft_control page/parts.cpp.in page/web/dom.js page/web/map.js page/web/style.css
           page/web/live.css page/web/live_map.js page/web/plots.js page/web/live.js)

# The header for others' tools, and its example.
install(DIRECTORY include/weft TYPE INCLUDE)
if(WEFT_TESTS)
  add_executable(link_watch ${PROJECT_SOURCE_DIR}/examples/tap/link_watch.cpp)
  target_include_directories(link_watch PRIVATE include)
  target_compile_options(link_watch PRIVATE -O0)
  target_link_libraries(link_watch PRIVATE CAF::core nlohmann_json::nlohmann_json Threads::Threads)
endif()
