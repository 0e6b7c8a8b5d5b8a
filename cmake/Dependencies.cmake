# Every library comes from the system. `scripts/packages` lists the Debian packages.

find_package(Boost 1.74 REQUIRED COMPONENTS program_options)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(pegtl REQUIRED)
find_package(spdlog REQUIRED)
find_package(SQLite3 3.34 REQUIRED)
find_package(TBB REQUIRED)
find_package(Threads REQUIRED)

# Makes an imported target of a library that ships no CMake file.
function(weft_import target library header)
  find_library(${library}_LIBRARY ${library} REQUIRED)
  find_path(${library}_INCLUDE_DIR ${header} REQUIRED)
  add_library(${target} UNKNOWN IMPORTED)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION ${${library}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${${library}_INCLUDE_DIR})
endfunction()

weft_import(CAF::core caf_core caf/all.hpp)
weft_import(xcrypt::crypt crypt crypt.h)
weft_import(prometheus::core prometheus-cpp-core prometheus/text_serializer.h)
weft_import(rdma::umad ibumad infiniband/umad.h)

if(WEFT_TESTS)
  find_package(GTest REQUIRED)
  find_package(benchmark REQUIRED)
  weft_import(rapidcheck::rapidcheck rapidcheck rapidcheck.h)
  weft_import(rdma::mad ibmad infiniband/mad.h)
endif()
