add_library(odeon_example_input STATIC input_file.cpp)
odeon_set_options(odeon_example_input)
target_include_directories(odeon_example_input PUBLIC .)
target_link_libraries(odeon_example_input PUBLIC ZLIB::ZLIB)
