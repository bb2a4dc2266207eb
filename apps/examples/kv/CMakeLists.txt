add_library(odeon_kv STATIC client.cpp keeper.cpp placement.cpp shard.cpp store.cpp table.cpp)
odeon_set_options(odeon_kv)
target_include_directories(odeon_kv PUBLIC .)
target_link_libraries(odeon_kv PUBLIC odeon::odeon PRIVATE fmt::fmt)

odeon_add_program(odeon-kv main.cpp)
target_link_libraries(odeon-kv PRIVATE odeon_kv CLI11::CLI11 fmt::fmt)
odeon_use_precompiled(program odeon-kv)
