# find_package(odeon [COMPONENTS layer...]): a target for each layer, odeon::odeon for the runtime
# and all below it, and odeon::command for the program `odeon`. With no components but fabric and
# qos, it does not look for CAF.

cmake_policy(PUSH)
cmake_policy(VERSION 3.25)

# Found through a link such as /lib, the targets would take the wrong folder for their prefix.
file(REAL_PATH "${CMAKE_CURRENT_LIST_DIR}" _odeon_folder)
unset(odeon_NOT_FOUND_MESSAGE)

find_package(Threads REQUIRED)
include("${_odeon_folder}/odeonBytes.cmake")

set(_odeon_upper_layers ${odeon_FIND_COMPONENTS})
list(REMOVE_ITEM _odeon_upper_layers fabric qos)
if((_odeon_upper_layers OR NOT odeon_FIND_COMPONENTS)
    AND EXISTS "${_odeon_folder}/odeonActors.cmake")
  list(PREPEND CMAKE_MODULE_PATH "${_odeon_folder}")
  find_package(CAF 0.17...<0.18 MODULE QUIET)
  list(POP_FRONT CMAKE_MODULE_PATH)
  if(CAF_FOUND)
    include("${_odeon_folder}/odeonActors.cmake")
    include("${_odeon_folder}/OdeonScenario.cmake")
  else()
    set(odeon_NOT_FOUND_MESSAGE "CAF 0.17 is missing: install libcaf-dev, or add its prefix to \
CMAKE_PREFIX_PATH. Only the components fabric and qos do without it.")
    if(NOT odeon_FIND_COMPONENTS)
      set(odeon_FOUND FALSE)
    endif()
  endif()
endif()

foreach(_odeon_layer IN LISTS odeon_FIND_COMPONENTS)
  if(TARGET odeon::${_odeon_layer})
    set(odeon_${_odeon_layer}_FOUND TRUE)
  elseif(odeon_FIND_REQUIRED_${_odeon_layer})
    set(odeon_FOUND FALSE)
    if(NOT odeon_NOT_FOUND_MESSAGE)
      set(odeon_NOT_FOUND_MESSAGE "This Odeon was built without the component ${_odeon_layer}.")
    endif()
  endif()
endforeach()

cmake_policy(POP)
