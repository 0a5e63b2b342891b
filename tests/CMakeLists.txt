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
