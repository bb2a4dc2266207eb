add_subdirectory(odeon)
