# find_package(odeon): a target for each layer, and odeon::odeon for the runtime and all below it.

list(PREPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")
include("${CMAKE_CURRENT_LIST_DIR}/OdeonDependencies.cmake")
list(POP_FRONT CMAKE_MODULE_PATH)

include("${CMAKE_CURRENT_LIST_DIR}/odeonExports.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/OdeonScenario.cmake")
