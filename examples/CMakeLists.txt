# The example workloads. They see the public headers alone, and get the public functions from the
# program that loads them.

# rehearse_module(TARGET FILE_NAME source...)
function(rehearse_module target file_name)
  add_library(${target} MODULE ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target} PRIVATE MPI::MPI_C m)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${file_name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/rehearse/workloads)
endfunction()

# Builds NAME.so and, with nvcc, NAME.cuda.so, in which the KERNELS are compiled as CUDA.
function(rehearse_example name)
  cmake_parse_arguments(EXAMPLE "" "" "SOURCES;KERNELS;HOST_SOURCES;CUDA_SOURCES;CUDA_LIBRARIES" ${ARGN})
  rehearse_module(example-${name} ${name} ${EXAMPLE_SOURCES} ${EXAMPLE_KERNELS} ${EXAMPLE_HOST_SOURCES})
  if(NOT REHEARSE_HAS_CUDA)
    return()
  endif()
  list(TRANSFORM EXAMPLE_KERNELS REPLACE "(.+)" "#include \"${CMAKE_CURRENT_SOURCE_DIR}/\\1\"\n")
  string(JOIN "" includes ${EXAMPLE_KERNELS})
  file(CONFIGURE OUTPUT ${name}_kernels.cu CONTENT "${includes}")
  rehearse_module(example-${name}-cuda ${name}.cuda
    ${EXAMPLE_SOURCES} ${EXAMPLE_CUDA_SOURCES} ${CMAKE_CURRENT_BINARY_DIR}/${name}_kernels.cu)
  target_link_libraries(example-${name}-cuda PRIVATE CUDA::cudart_static ${EXAMPLE_CUDA_LIBRARIES})
endfunction()

set(sparse_product
  SOURCES sparse/matrix.c sparse/matrix_market.c sparse/split.c sparse/product.c
  KERNELS sparse/kernels.c
  HOST_SOURCES sparse/vendor_none.c
  CUDA_SOURCES sparse/vendor_cusparse.c
  CUDA_LIBRARIES CUDA::cusparse)
rehearse_example(spmv ${sparse_product} SOURCES spmv/spmv.c)
rehearse_example(cg ${sparse_product} SOURCES cg/cg.c cg/ops.c cg/serial.c KERNELS cg/kernels.c)
rehearse_example(halo SOURCES halo/halo.c halo/domain.c halo/ops.c KERNELS halo/kernels.c)
rehearse_example(sweep SOURCES sweep/sweep.c sweep/ops.c sweep/serial.c KERNELS sweep/kernels.c)
rehearse_example(train SOURCES train/train.c train/ops.c train/serial.c KERNELS train/kernels.c)

# The manual's reader builds this one. It is compiled here so that the linters see it.
add_library(ring-example OBJECT ring/ring.c)
target_include_directories(ring-example PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ring-example PRIVATE MPI::MPI_C)

pkg_check_modules(FFTW IMPORTED_TARGET fftw3)
if(FFTW_FOUND)
  rehearse_example(fft
    SOURCES fft/fft.c fft/ops.c
    KERNELS fft/kernels.c
    HOST_SOURCES fft/transform_fftw.c
    CUDA_SOURCES fft/transform_cufft.c
    CUDA_LIBRARIES CUDA::cufft)
  target_link_libraries(example-fft PRIVATE PkgConfig::FFTW)
else()
  message(STATUS "Building without the fft example: it needs FFTW 3 (libfftw3-dev)")
endif()
