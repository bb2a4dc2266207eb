add_subdirectory(odeon)
add_subdirectory(examples/kmer)
add_subdirectory(bench)
