# The arithmetic knows nothing of Odeon, so the benchmark's solver in MPI has the same.
add_library(odeon_cg_kernels STATIC iteration.cpp local_matrix.cpp matrix.cpp)
odeon_set_options(odeon_cg_kernels)
target_include_directories(odeon_cg_kernels PUBLIC .)
# At -O2, g++ 12 does not vectorise a loop of unknown length.
target_compile_options(odeon_cg_kernels PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-O3>)

add_library(odeon_cg_files STATIC matrix_market.cpp screening.cpp)
odeon_set_options(odeon_cg_files)
target_include_directories(odeon_cg_files SYSTEM PRIVATE "${CHOLMOD_INCLUDE_DIR}")
target_link_libraries(odeon_cg_files PUBLIC odeon_cg_kernels PRIVATE "${CHOLMOD_LIBRARY}" fmt::fmt)

add_library(odeon_cg_solver STATIC solver.cpp)
odeon_set_options(odeon_cg_solver)
target_link_libraries(odeon_cg_solver PUBLIC odeon_cg_kernels odeon::odeon)

odeon_add_program(odeon-cg main.cpp)
target_link_libraries(odeon-cg PRIVATE odeon_cg_files odeon_cg_solver CLI11::CLI11 fmt::fmt)
odeon_use_precompiled(program odeon-cg)
