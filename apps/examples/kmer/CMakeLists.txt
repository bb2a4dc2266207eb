# The parts that know nothing of Odeon.
add_library(odeon_kmer_parts STATIC count_table.cpp extract.cpp sequence_reader.cpp)
odeon_set_options(odeon_kmer_parts)
target_include_directories(odeon_kmer_parts PUBLIC .)
target_include_directories(odeon_kmer_parts SYSTEM PRIVATE "${KSEQ_INCLUDE_DIR}")
target_link_libraries(odeon_kmer_parts PUBLIC odeon_example_input)
# At -O2, g++ 12 neither unrolls a bucket's slots nor vectorises the check of the input.
target_compile_options(odeon_kmer_parts PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-O3>)

odeon_add_program(odeon-kmer count.cpp main.cpp)
target_link_libraries(odeon-kmer PRIVATE odeon_kmer_parts odeon::odeon CLI11::CLI11 fmt::fmt)
odeon_use_precompiled(program odeon-kmer)
