# SPDX-License-Identifier: GPL-2.0
#
# A test that crashes a server under its client. Copy this folder, and then:
#
#	cmake -B build && cmake --build build
#	cd build && rdma-loopback run --nodes 3 -- ctest --verbose

cmake_minimum_required(VERSION 3.16)
project(rdma_failover C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(RDMA REQUIRED IMPORTED_TARGET librdmacm libibverbs)

add_executable(logger logger.c)
target_compile_options(logger PRIVATE -Wall -Wextra)
target_link_libraries(logger PRIVATE PkgConfig::RDMA)

enable_testing()
add_test(NAME failover COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/failover_test.sh)
set_tests_properties(failover PROPERTIES TIMEOUT 120)
