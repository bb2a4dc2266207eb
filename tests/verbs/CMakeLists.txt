# odeon_add_guest_test(NAME COMMAND...): the test verbs.NAME, which runs the command in a guest of its
# own that has a soft-RoCE device. The guest sees /usr, this folder and the build folder.
function(odeon_add_guest_test name)
  add_test(NAME verbs.${name}
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/guest.sh" "${PROJECT_BINARY_DIR}" ${ARGN})
  # A little above the script's own limit, so that the script ends the guest.
  set_tests_properties(verbs.${name} PROPERTIES LABELS verbs TIMEOUT 700 RUN_SERIAL ON)
endfunction()

# odeon_add_guest_job(NAME ARG...): `odeon run ARG...` must print the same over ofi:verbs as over shm.
function(odeon_add_guest_job name)
  odeon_add_guest_test(${name}
    "${CMAKE_CURRENT_SOURCE_DIR}/same_as_shm.sh" $<TARGET_FILE:odeon> ${ARGN})
endfunction()

# Every contract on ofi, and the cases that loop over transports or need a card. Huge messages do
# not fit the guest's memory.
odeon_add_guest_test(fabric env ODEON_TEST_VERBS=rxe0 $<TARGET_FILE:test_fabric>
  --run_test=*/*_on_ofi --run_test=*/*_on_verbs
  --run_test=memory/an_operation_finishes_while_both_drivers_sleep
  --run_test=peers/closing_leaves_no_descriptor
  --run_test=threads/an_idle_endpoint_sleeps,a_message_wakes_a_sleeper
  --run_test=threads/a_backlog_moves_while_its_driver_sleeps,posts_on_an_open_link_need_no_driver
  --run_test=!huge_messages --run_test=!guarded,churn)
odeon_add_guest_test(fabric_clients env ODEON_TEST_VERBS=rxe0 $<TARGET_FILE:test_fabric>
  --run_test=guarded,churn/*_on_ofi)

odeon_add_guest_test(pipe $<TARGET_FILE:odeon-fabric-pipe> ofi:verbs)
odeon_add_guest_job(first -n 2 $<TARGET_FILE:odeon-first>)

string(RANDOM LENGTH 200000 ALPHABET ACGT RANDOM_SEED 1 bases)
file(CONFIGURE OUTPUT small.fa CONTENT ">random\n${bases}\n")
odeon_add_guest_job(kmer -n 2 $<TARGET_FILE:odeon-kmer> -k 9 "${CMAKE_CURRENT_BINARY_DIR}/small.fa")

odeon_add_guest_test(chosen_by_itself "${CMAKE_CURRENT_SOURCE_DIR}/chosen_by_itself.sh"
  $<TARGET_FILE:odeon> $<TARGET_FILE:embedded_probe>)

odeon_add_guest_job(memory -n 2 $<TARGET_FILE:fault_probe>
  puts_from_threads,shared_counters,reused_addresses,drained_thread)
odeon_add_guest_test(borrowed $<TARGET_FILE:odeon> run -n 2 --transport ofi:verbs --workers 1
  $<TARGET_FILE:fault_probe> unreadable_loan,overlapping_loans)
odeon_add_guest_job(collectives -n 2 $<TARGET_FILE:collective_probe>)
if(TARGET odeon-halo)
  odeon_add_guest_job(halo -n 2 $<TARGET_FILE:odeon-halo>)
endif()

odeon_add_guest_test(killed_ranks $<TARGET_FILE:test_failures> --run_test=killed_on_verbs)
odeon_add_guest_test(unreachable "${CMAKE_CURRENT_SOURCE_DIR}/unreachable.sh"
  $<TARGET_FILE:odeon> $<TARGET_FILE:runtime_probe>)
odeon_add_guest_job(computes -n 2 --failure-timeout 5s $<TARGET_FILE:fault_probe> computes 20)
odeon_add_guest_job(ring -n 2 $<TARGET_FILE:fault_probe> ring 4000)

foreach(mode floating dedicated manual)
  odeon_add_guest_test(heat_${mode} $<TARGET_FILE:test_heat> --run_test=on_verbs/${mode})
endforeach()

odeon_add_guest_test(io $<TARGET_FILE:test_io> --run_test=patterns_on_verbs)
odeon_add_guest_job(uts -n 2 $<TARGET_FILE:odeon-uts> -t 1 -a 3 -d 10 -b 4 -r 19)
odeon_add_guest_job(particles -n 2 $<TARGET_FILE:odeon-particles> --side 6 --particles 500 --steps 12)
odeon_add_guest_test(kv "${CMAKE_CURRENT_SOURCE_DIR}/kv.sh"
  $<TARGET_FILE:odeon> $<TARGET_FILE:odeon-kv>)
