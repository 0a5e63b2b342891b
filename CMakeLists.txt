cmake_minimum_required(VERSION 3.21)
project(weir VERSION 0.1.0 LANGUAGES C)

option(WEIR_WERROR "Treat compiler warnings as errors" OFF)
option(WEIR_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_BENCH "Build the benchmark's programs" ${PROJECT_IS_TOP_LEVEL})
set(WEIR_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Assertions guard the guarantee, so optimised builds keep them.
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_C_FLAGS_RELEASE "-O2")

include(cmake/libraries.cmake)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -Wformat=2 -Wvla $<$<BOOL:${WEIR_WERROR}>:-Werror>)
if(WEIR_SANITIZE)
  add_compile_options(-fsanitize=${WEIR_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WEIR_SANITIZE})
endif()
if(WEIR_SANITIZE MATCHES thread)
  add_library(weir_tsan OBJECT tests/sanitizers/tsan.c)
  target_link_libraries(weir_libraries INTERFACE weir_tsan $<TARGET_OBJECTS:weir_tsan>)
endif()

set(library_folders operators processor coordinator container store checkpoint job stream base)
list(TRANSFORM library_folders APPEND /*.c OUTPUT_VARIABLE library_patterns)
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS ${library_patterns})
add_library(libweir STATIC ${library_sources})
set_target_properties(libweir PROPERTIES OUTPUT_NAME weir)
target_include_directories(libweir PUBLIC include PRIVATE .)
target_compile_definitions(libweir PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
target_link_libraries(libweir PUBLIC weir_libraries)

include(cmake/page.cmake)

file(GLOB app_sources CONFIGURE_DEPENDS apps/*.c)
list(FILTER app_sources EXCLUDE REGEX "/main\\.c$")
add_library(weir_apps STATIC ${app_sources})
target_link_libraries(weir_apps PUBLIC libweir)

add_executable(weir apps/main.c)
target_link_libraries(weir PRIVATE weir_allocator weir_apps)
if(CMAKE_INTERPROCEDURAL_OPTIMIZATION AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  # Without make, gcc cannot optimise in parallel, and warns unless told not to try.
  target_link_options(weir PRIVATE -flto-partition=one)
endif()

if(WEIR_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(WEIR_BENCH)
  add_subdirectory(bench)
endif()
