find_library(cmocka_LIBRARY cmocka REQUIRED)

# Shared by the C tests; a static library, so that each test takes only what it uses.
file(GLOB_RECURSE support_sources CONFIGURE_DEPENDS support/*.c)
add_library(weir_test_support STATIC ${support_sources})
target_include_directories(weir_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(weir_test_support PUBLIC WEIR_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(weir_test_support PUBLIC $<TARGET_NAME_IF_EXISTS:weir_apps> libweir
                      ${cmocka_LIBRARY})

# Each unit/NAME_test.c is one cmocka program that needs no server.
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*_test.c)
foreach(source ${unit_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE weir_test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 300)
endforeach()

# Each servers/NAME_test.c is one cmocka program that finds real servers at the addresses in
# WEIR_TEST_KAFKA and WEIR_TEST_ZOOKEEPER. They are shared: use names of your own.
file(GLOB server_sources CONFIGURE_DEPENDS servers/*_test.c)
foreach(source ${server_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(servers_${name} ${source})
  target_link_libraries(servers_${name} PRIVATE weir_test_support)
  add_test(NAME servers_${name}
           COMMAND /usr/bin/python3 -m harness.with_servers $<TARGET_FILE:servers_${name}>
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(servers_${name} PROPERTIES LABELS servers TIMEOUT 600)
endforeach()
