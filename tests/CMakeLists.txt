# Tests are found by glob. Each has a target of its name that builds what it needs.
# Labels: the suite; "cluster" if it uses the shared servers; "slow" if only --all runs it.
set(WEIR_SUITES unit servers integration model CACHE STRING
    "Suites to test: unit, servers, integration, model, fuzz")
set(WEIR_TEST_PREFIX "" CACHE STRING "Starts each test's name, to tell builds apart")
set(WEIR_SLOW_SUITES "" CACHE STRING "Suites whose every test is labelled slow")
set(WEIR_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with pytest and confluent_kafka")
set(WEIR_TESTS_PER_CORE 3 CACHE STRING "How many tests that mostly wait share a core")

# A test that computes takes a whole core's worth of ctest's --parallel.
function(weir_add_test suite name)
  cmake_parse_arguments(PARSE_ARGV 2 test "" "" "LABELS;COMMAND;PROPERTIES")
  if(suite IN_LIST WEIR_SLOW_SUITES)
    list(APPEND test_LABELS slow)
  endif()
  set(weight ${WEIR_TESTS_PER_CORE})
  if(cluster IN_LIST test_LABELS)
    set(weight 1)
  endif()
  add_test(NAME ${WEIR_TEST_PREFIX}${name} COMMAND ${test_COMMAND}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${WEIR_TEST_PREFIX}${name} PROPERTIES LABELS "${suite};${test_LABELS}"
                       TIMEOUT 1200 PROCESSORS ${weight} ${test_PROPERTIES})
endfunction()

# Sets `names` to the files that match `pattern`, without extension; none if the suite is off.
function(weir_find_tests suite pattern)
  if(suite IN_LIST WEIR_SUITES)
    file(GLOB files CONFIGURE_DEPENDS ${suite}/${pattern})
  endif()
  list(TRANSFORM files REPLACE "^.*/([^/.]+)\\.[a-z]+$" "\\1")
  set(names ${files} PARENT_SCOPE)
endfunction()

# The C files of the folders that mirror the source: tests, and the rigs that they share.
file(GLOB_RECURSE c_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(FILTER c_files EXCLUDE REGEX "^(fuzz|integration|sanitizers)/")
set(c_tests ${c_files})
list(FILTER c_tests INCLUDE REGEX "_test\\.c$")

if(WEIR_SUITES MATCHES "unit|servers|fuzz")
  find_library(cmocka_LIBRARY cmocka REQUIRED)
  # A static library, so that each test takes only what it uses.
  list(REMOVE_ITEM c_files ${c_tests})
  add_library(weir_test_support STATIC ${c_files})
  target_include_directories(weir_test_support PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_definitions(weir_test_support PUBLIC WEIR_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(weir_test_support PUBLIC weir_apps libweir ${cmocka_LIBRARY})
endif()

# The folders whose tests run weir's threads. ThreadSanitizer runs the others only with --all.
set(threaded_folders cli container coordinator processor)

# FOLDER/NAME_test.c: a cmocka program that needs no server.
# FOLDER/NAME_server_test.c: one that finds real servers at the addresses in WEIR_TEST_KAFKA and
# WEIR_TEST_ZOOKEEPER. They are shared, so it must use names of its own.
foreach(file ${c_tests})
  cmake_path(GET file STEM name)
  string(REGEX MATCH "^[^/]+" folder ${file})
  set(suite unit)
  set(labels "")
  set(command ${name})
  if(name MATCHES "_server_test$")
    set(suite servers)
    set(labels cluster)
    set(command ${WEIR_PYTHON} -m harness.with_servers $<TARGET_FILE:${name}>)
  elseif(WEIR_SANITIZE MATCHES thread AND NOT folder IN_LIST threaded_folders)
    set(labels slow)
  endif()
  if(suite IN_LIST WEIR_SUITES)
    add_executable(${name} ${file})
    target_link_libraries(${name} PRIVATE weir_test_support)
    weir_add_test(${suite} ${name} LABELS ${labels} COMMAND ${command}
                  PROPERTIES ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR})
  endif()
endforeach()

# SQLite is the oracle for random queries.
if(TARGET sql_random_test)
  find_library(sqlite3_LIBRARY sqlite3 REQUIRED)
  target_link_libraries(sql_random_test PRIVATE ${sqlite3_LIBRARY})
endif()

# What `weir new` writes.
if(unit IN_LIST WEIR_SUITES)
  add_executable(myjob_test ../cli/new/templates/myjob_test.c ../cli/new/templates/myjob.c)
  target_link_libraries(myjob_test PRIVATE libweir)
  weir_add_test(unit myjob_test COMMAND myjob_test)
  # The integration tests build these as users would. Here they are held to our warnings.
  file(GLOB own_apps CONFIGURE_DEPENDS integration/own_apps/*.c)
  add_library(own_apps OBJECT ${own_apps})
  target_link_libraries(own_apps PRIVATE weir::app)
endif()

# integration/test_NAME.py: pytest on the weir binary. Files run side by side, a file's tests in turn.
function(weir_add_pytest name file markers)
  add_custom_target(${name} DEPENDS weir weir_shared weir_probe)
  # pytest exits 5 if the markers select nothing.
  weir_add_test(integration ${name} LABELS cluster ${ARGN}
                COMMAND ${WEIR_PYTHON} -m pytest -q -p no:cacheprovider -m ${markers}
                        tests/integration/${file}.py
                PROPERTIES ENVIRONMENT WEIR_BINARY=$<TARGET_FILE:weir> SKIP_RETURN_CODE 5)
endfunction()

add_executable(weir_probe EXCLUDE_FROM_ALL integration/probe.c)
target_link_libraries(weir_probe PRIVATE weir_allocator libweir)

weir_find_tests(integration test_*.py)
foreach(name ${names})
  file(STRINGS integration/${name}.py marks REGEX "mark\\.(slow|tsan)|both_backends")
  if(NOT WEIR_SANITIZE MATCHES thread)
    if(NOT marks MATCHES "pytestmark = pytest.mark.slow")
      weir_add_pytest(${name} ${name} "not slow")
    endif()
    if(marks MATCHES "mark.slow|both_backends")
      weir_add_pytest(${name}_slow ${name} slow slow)
    endif()
  elseif(marks MATCHES "mark.tsan")
    weir_add_pytest(${name} ${name} "tsan and not slow")
  endif()
endforeach()

# model/handover.pml: as it is, and with each shortcut that its header lists.
if(model IN_LIST WEIR_SUITES)
  foreach(flag "" SKIP_FENCE FENCE_LATEST_ONLY INIT_AFTER_CLAIM READ_BEFORE_CLAIM
               ERASE_BEFORE_FENCE READ_TO_LSO RELEASE_IN_DOUBT)
    string(JOIN _ name handover ${flag})
    add_custom_target(${name})
    weir_add_test(model ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/model/check.sh ${flag})
  endforeach()
endif()

# fuzz/NAME_fuzz.c: a libFuzzer target. It starts from the files in fuzz/NAME/ and takes words from
# fuzz/NAME.dict, if they exist. Needs clang, and fuzzer-no-link in WEIR_SANITIZE.
weir_find_tests(fuzz *_fuzz.c)
foreach(name ${names})
  add_executable(${name} fuzz/${name}.c)
  target_link_libraries(${name} PRIVATE weir_test_support)
  target_compile_options(${name} PRIVATE -Wno-missing-prototypes)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  string(REGEX REPLACE "(.*)_fuzz$" "${CMAKE_CURRENT_SOURCE_DIR}/fuzz/\\1" stem ${name})
  file(GLOB seeds CONFIGURE_DEPENDS ${stem}/*)
  file(GLOB dictionary CONFIGURE_DEPENDS ${stem}.dict)
  list(JOIN seeds , seeds)
  list(TRANSFORM seeds PREPEND -seed_inputs=)
  list(TRANSFORM dictionary PREPEND -dict=)
  # No message may make a decoder ask for much memory, whatever sizes it claims.
  set(caps)
  if(name MATCHES "avro|_format")
    set(caps -rss_limit_mb=1024 -malloc_limit_mb=256)
  endif()
  # Mutations from traced comparisons include addresses, which would make each run differ.
  weir_add_test(fuzz ${name} COMMAND ${name} -seed=1 -use_cmp=0 -runs=200000 -max_total_time=30
                -timeout=60 ${caps} ${seeds} ${dictionary}
                -artifact_prefix=${CMAKE_CURRENT_BINARY_DIR}/${name}-)
endforeach()
