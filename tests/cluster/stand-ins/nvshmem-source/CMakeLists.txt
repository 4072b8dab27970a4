cmake_minimum_required(VERSION 3.19)
project(NVSHMEM CUDA)

set(known PREFIX MPI_SUPPORT LIBFABRIC_SUPPORT PMIX_SUPPORT DEFAULT_PMIX USE_GDRCOPY USE_NCCL IBRC_SUPPORT
    IBGDA_SUPPORT USE_MLX5DV BUILD_TESTS BUILD_EXAMPLES BUILD_PYTHON_LIB BUILD_HYDRA_LAUNCHER BUILD_TXZ_PACKAGE
    BINARY_DIR SOURCE_DIR IS_TOP_LEVEL)
get_cmake_property(variables CACHE_VARIABLES)
foreach(variable ${variables})
  if(variable MATCHES "^NVSHMEM_(.*)" AND NOT CMAKE_MATCH_1 IN_LIST known)
    message(FATAL_ERROR "${variable} is unknown, or would make a debug build")
  endif()
endforeach()
foreach(option MPI_SUPPORT LIBFABRIC_SUPPORT PMIX_SUPPORT USE_GDRCOPY BUILD_TESTS)
  if(NOT NVSHMEM_${option})
    message(FATAL_ERROR "EFA's perftests need NVSHMEM_${option}")
  endif()
endforeach()
file(WRITE uses.cu "#define OMPI_SKIP_MPICXX\n#include <gdrapi.h>\n#include <mpi.h>\n#include <nccl.h>\n#include <rdma/fabric.h>\n")
add_library(uses OBJECT uses.cu)
target_include_directories(uses PRIVATE ${GDRCOPY_HOME}/include ${MPI_HOME}/include ${NCCL_INCLUDE} ${LIBFABRIC_HOME}/include)
if(NOT EXISTS ${PMIX_HOME}/lib/libpmix.so.2)
  message(FATAL_ERROR "PMIx is not in PMIX_HOME")
endif()

# These are the files of NVIDIA's own build.
install(DIRECTORY released/ DESTINATION . USE_SOURCE_PERMISSIONS)
