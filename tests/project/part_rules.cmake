# The order of the parts inside a layer, which each layer lists in its parts.txt.
#
# A part is LAYER/src/PART and LAYER/include/odeon/LAYER/detail/PART. The other headers are the
# layer's public face: any part may include them, and they may include any part's detail headers.

# parts_of(OUT ROOT LAYER): the layer's parts, from the bottom up.
function(parts_of out root layer)
  file(STRINGS "${root}/${layer}/parts.txt" lines REGEX "^[a-z0-9_]+:")
  list(FILTER lines INCLUDE REGEX "^[a-z0-9_]+:")
  list(TRANSFORM lines REPLACE ":.*" "")
  set(${out} "${lines}" PARENT_SCOPE)
endfunction()

# part_of(OUT FILE): the part of a path under the root. It is empty for a public header, and "." for
# a file that lies beside the parts.
function(part_of out file)
  set(part "")
  if(file MATCHES "^[^/]+/(src|include/odeon/[^/]+/detail)/([^/]+)/")
    set(part "${CMAKE_MATCH_2}")
  elseif(file MATCHES "^[^/]+/(src|include/odeon/[^/]+/detail)/")
    set(part ".")
  endif()
  set(${out} "${part}" PARENT_SCOPE)
endfunction()

# part_problem(OUT ROOT FILE SPELLING): why FILE may not include SPELLING, as far as the parts of
# its own layer go, or nothing if it may.
function(part_problem out root file spelling)
  set(${out} "" PARENT_SCOPE)
  string(REGEX MATCH "^[^/]+" layer "${file}")
  part_of(own "${file}")
  if(layer STREQUAL "apps" OR own STREQUAL "")
    return()
  endif()
  parts_of(parts "${root}" "${layer}")
  list(FIND parts "${own}" own_height)
  if(own_height EQUAL -1)
    set(${out} "it is in none of the parts that ${layer}/parts.txt lists" PARENT_SCOPE)
    return()
  endif()

  if(spelling MATCHES "^.odeon/${layer}/detail/([^/]+)/")
    set(used "${CMAKE_MATCH_1}")
  elseif(NOT spelling MATCHES "^.odeon/" AND spelling MATCHES "^\"([^/]+)/")
    set(used "${CMAKE_MATCH_1}")
  else()
    return()
  endif()
  list(FIND parts "${used}" used_height)
  if(used_height EQUAL -1 OR used_height GREATER own_height)
    set(${out} "the part ${used} is not below ${own}" PARENT_SCOPE)
  endif()
endfunction()
