# Which folder may include what.

include("${CMAKE_CURRENT_LIST_DIR}/part_rules.cmake")

# From the bottom up. A layer uses only those before it.
set(layers fabric qos personas actors runtime io apps)

# Each outside library: the headers that are its own, and the paths that may include them. The
# benchmarks use some directly, for their baselines.
set(libraries caf_io caf cholmod cli11 formatting hdf5 hwloc json libfabric lua mpi nettle pmix
  prometheus robin_map sequences sodium tbb toml xml xxhash zlib)
set(caf_io     "^caf/io/"                   "^apps/bench/")
set(caf        "^caf/"                      "^(personas|actors|runtime|io|apps)/")
set(cholmod    "^cholmod\\.h$"               "^apps/")
set(cli11      "^CLI/"                      "^apps/")
set(formatting "^(fmt|spdlog)/"             ".")
set(hdf5       "^(hdf5|H5.*)\\.h$"          "^(io/src/hdf5|apps/bench)/")
set(hwloc      "^hwloc[./]"                 "^(runtime/src|apps/bench)/")
set(json       "^nlohmann/"                 "^(runtime/src|apps)/")
set(libfabric  "^rdma/"                     "^(fabric/src|apps/bench)/")
set(lua        "^(lua|lauxlib|lualib)\\."   "^apps/")
set(mpi        "^mpi\\.h$"                  "^apps/bench/")
set(nettle     "^nettle/"                   "^apps/")
set(pmix       "^pmix.*\\.h$"               "^runtime/src/")
set(prometheus "^(prometheus/|civetweb\\.h$)" "^runtime/src/")
set(robin_map  "^tsl/"                      "^runtime/include/")
set(sequences  "(^|/)kseq\\.h$"             "^apps/")
set(sodium     "^sodium[./]"                "^qos/src/")
set(tbb        "^oneapi/tbb/"               "^apps/bench/")
set(toml       "^toml\\+\\+/"               "^runtime/src/")
set(xml        "^pugixml\\.hpp$"            "^apps/")
set(xxhash     "^xxhash\\.h$"               "^fabric/src/")
set(zlib       "^zlib\\.h$"                 "^(io/src|apps)/")

# The names by which code reaches what CAF's manual does not promise.
string(JOIN "|" caf_internals
  "caf(::|/)(detail|intrusive|policy|scheduler)(::|/)"
  "caf::(attachable|default_attachable|resumable|execution_unit|make_actor|actor_proxy)"
  "monitorable_actor|[gs]etf\\(|(strong|weak)_refs|exclusive_critical_section|eq_impl|_backlink"
  "[.>]mailbox\\(\\)|get_(normal|urgent)_queue|bhvr_stack|stream_managers|type_token"
  "_responses_|new_request_id|request_id_mask")

# The C++ library, the compiler's headers, the C library and Linux.
string(JOIN "|" system_headers
  "[a-z_]+"
  "(arpa|linux|net|netinet|sanitizer|sys)/.*"
  "experimental/simd"
  "ext/stdio_(sync_)?filebuf\\.h"
  "(arm_.*|cpuid|cxxabi|[a-z0-9]*intrin)\\.h"
  "(dirent|dlfcn|elf|fcntl|ifaddrs|link|malloc|netdb|poll|pthread|sched|spawn|stdio_ext|unistd)\\.h")

# include_problem(OUT ROOT FILE SPELLING): why FILE, a path under ROOT, may not include SPELLING
# (with its quotes or angle brackets), or nothing if it may.
function(include_problem out root file spelling)
  string(REGEX REPLACE "^.(.*).$" "\\1" header "${spelling}")
  string(REGEX MATCH "^[^/]+" layer "${file}")
  set(problem "")

  if(header MATCHES "(^|/)\\.\\./")
    set(problem "a path may not climb out of its folder")
  elseif(header MATCHES "^odeon/([^/]+)")
    string(REGEX REPLACE "^(containers|odeon|testing)\\.hpp$" "runtime" used "${CMAKE_MATCH_1}")
    string(REPLACE "scenario.hpp" "apps" used "${used}")
    string(REPLACE "version.hpp" "fabric" used "${used}")
    string(REPLACE ".hpp" "" used "${used}")
    list(FIND layers "${layer}" own_height)
    list(FIND layers "${used}" used_height)
    if(used_height EQUAL -1 OR used_height GREATER own_height)
      set(problem "${used} is not below ${layer}")
    elseif(header MATCHES "/detail/" AND layer STREQUAL "apps" AND NOT file MATCHES "^apps/odeon/")
      set(problem "of the apps, only the launcher shares details with the runtime")
    endif()
  elseif(spelling MATCHES "^\"")
    cmake_path(GET file PARENT_PATH folder)
    file(GLOB_RECURSE own "${root}/${layer}/*")
    string(REPLACE "." "\\." pattern "/${header}$")
    list(FILTER own INCLUDE REGEX "${pattern}")
    if(file MATCHES "^${layer}/include/" AND NOT EXISTS "${root}/${folder}/${header}")
      set(problem "a public header includes only public headers")
    elseif(NOT own)
      set(problem "it is not a file of ${layer}")
    endif()
  elseif(NOT header MATCHES "^(${system_headers})$")
    set(problem "it belongs to no library that layer_rules.cmake lists")
    foreach(library IN LISTS libraries)
      list(GET ${library} 0 headers)
      list(GET ${library} 1 users)
      if(header MATCHES "${headers}")
        set(problem "only ${users} may use ${library}")
        if(file MATCHES "${users}")
          set(problem "")
        endif()
        break()
      endif()
    endforeach()
  endif()
  if(NOT problem)
    part_problem(problem "${root}" "${file}" "${spelling}")
  endif()
  set(${out} "${problem}" PARENT_SCOPE)
endfunction()
