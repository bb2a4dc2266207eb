add_subdirectory(start)
