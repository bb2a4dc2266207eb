add_subdirectory(odeon)
add_subdirectory(examples/fabric_pipe)
add_subdirectory(examples/kmer)
add_subdirectory(bench)
