# Apart from the tests, so that it is optimised: they spend most of their time in it.
add_library(storage_test_support STATIC history.cpp simulated_disk.cpp)
target_link_libraries(storage_test_support PUBLIC truenear_test_support truenear_internal)
truenear_warnings(storage_test_support)

truenear_test(storage_test storage_test_support
  crash_test.cpp
  damage_test.cpp
  transaction_test.cpp
  ../cpp/support/failing_new.cpp)
