# Builds the library with Cargo, and offers it as regionstore::static and regionstore::shared.
cmake_minimum_required(VERSION 3.21)
project(regionstore C)

set(REGIONSTORE_PROFILE release CACHE STRING "Cargo's profile: release or dev")
set(REGIONSTORE_TARGET_DIR ${PROJECT_BINARY_DIR}/cargo CACHE PATH "Where Cargo builds")
set(REGIONSTORE_RUSTC_FLAGS "" CACHE STRING "Further flags for compiling the interface's own code")

string(REGEX REPLACE "^dev$" debug folder ${REGIONSTORE_PROFILE})
set(built ${REGIONSTORE_TARGET_DIR}/${folder})
set(static ${built}/${CMAKE_STATIC_LIBRARY_PREFIX}regionstore_c${CMAKE_STATIC_LIBRARY_SUFFIX})
set(shared ${built}/${CMAKE_SHARED_LIBRARY_PREFIX}regionstore_c${CMAKE_SHARED_LIBRARY_SUFFIX})
set(import_library ${built}/regionstore_c.dll.lib)

find_program(CARGO cargo REQUIRED)
add_custom_target(regionstore_cargo
    COMMAND ${CARGO} rustc --quiet --locked --lib --profile ${REGIONSTORE_PROFILE}
        --target-dir ${REGIONSTORE_TARGET_DIR} -- ${REGIONSTORE_RUSTC_FLAGS}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    BYPRODUCTS ${static} ${shared} $<$<PLATFORM_ID:Windows>:${import_library}>
    VERBATIM)

find_package(Threads REQUIRED)
foreach(kind static shared)
    string(TOUPPER ${kind} type)
    add_library(regionstore::${kind} ${type} IMPORTED GLOBAL)
    set_target_properties(regionstore::${kind} PROPERTIES IMPORTED_LOCATION ${${kind}})
    target_include_directories(regionstore::${kind} INTERFACE ${PROJECT_SOURCE_DIR}/include)
    add_dependencies(regionstore::${kind} regionstore_cargo)
endforeach()
set_target_properties(regionstore::shared PROPERTIES
    IMPORTED_NO_SONAME TRUE IMPORTED_IMPLIB ${import_library})
# What Rust's standard library needs.
if(WIN32)
    target_link_libraries(regionstore::static INTERFACE ntdll userenv ws2_32 dbghelp)
else()
    target_link_libraries(regionstore::static INTERFACE Threads::Threads ${CMAKE_DL_LIBS} m)
endif()

if(NOT PROJECT_IS_TOP_LEVEL)
    return()
endif()

set(CMAKE_C_STANDARD 11)
if(NOT MSVC)
    add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow)
endif()
add_executable(dig examples/dig.c)
target_link_libraries(dig regionstore::shared)

if(UNIX)
    add_executable(read EXCLUDE_FROM_ALL benches/read.c)
    target_link_libraries(read regionstore::shared)

    file(GLOB test_sources CONFIGURE_DEPENDS tests/*.c)
    add_executable(tests EXCLUDE_FROM_ALL ${test_sources})
    target_link_libraries(tests regionstore::static)
    target_compile_options(tests PRIVATE -g -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_link_options(tests PRIVATE -fsanitize=address,undefined)
endif()
