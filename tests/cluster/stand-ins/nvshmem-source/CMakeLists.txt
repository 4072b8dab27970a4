cmake_minimum_required(VERSION 3.19)
project(NVSHMEM C)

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
foreach(file ${GDRCOPY_HOME}/include/gdrapi.h ${NCCL_INCLUDE}/nccl.h ${MPI_HOME}/include/mpi.h)
  if(NOT EXISTS ${file})
    message(FATAL_ERROR "${file} is missing")
  endif()
endforeach()
set(sm ${CMAKE_CUDA_ARCHITECTURES})
execute_process(COMMAND ${CUDA_HOME}/bin/nvcc -gencode=arch=compute_${sm},code=sm_${sm} COMMAND_ERROR_IS_FATAL ANY)

install(CODE "execute_process(COMMAND bash ${CMAKE_SOURCE_DIR}/files.sh ${CMAKE_INSTALL_PREFIX}
    -L${LIBFABRIC_HOME}/lib -L${PMIX_HOME}/lib -lfabric -lpmix COMMAND_ERROR_IS_FATAL ANY)")
