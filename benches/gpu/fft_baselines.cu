// fft_baselines N: what the FFT bench is held against, as plain loops on one GPU. It prints the median
// milliseconds of a device copy and of cuFFT's 3D plan, or with -DWITH_MP that of cuFFTMp, on N^3 complex64.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#ifdef WITH_MP
#include <cufftMp.h>
#include <mpi.h>
#else
#include <cufft.h>
#endif

#define CHECK(call) \
  do { \
    if (int status = (call)) fprintf(stderr, "%s: status %d\n", #call, status), exit(2); \
  } while (0)

constexpr int WARMUP = 5, CYCLES = 30;
cudaStream_t stream;

__global__ void fill(float2* data, size_t count) {
  const size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
  if (i < count) data[i] = {__sinf(i % 1009), __cosf(i % 997)};
}

// Half of `twice`, each time on fresh values.
template <class Work> float median_ms(float2* data, size_t count, Work twice) {
  cudaEvent_t starts[WARMUP + CYCLES], ends[WARMUP + CYCLES];
  for (int at = 0; at < WARMUP + CYCLES; at++) {
    CHECK(cudaEventCreate(starts + at) || cudaEventCreate(ends + at));
    fill<<<(count + 255) / 256, 256, 0, stream>>>(data, count);
    CHECK(cudaEventRecord(starts[at], stream));
    twice();
    CHECK(cudaEventRecord(ends[at], stream));
  }
  CHECK(cudaDeviceSynchronize());
  float times[CYCLES];
  for (int at = 0; at < CYCLES; at++) CHECK(cudaEventElapsedTime(times + at, starts[WARMUP + at], ends[WARMUP + at]));
  std::sort(times, times + CYCLES);
  return times[CYCLES / 2] / 2;
}

int main(int argc, char** argv) {
  const int n = argc == 2 ? atoi(argv[1]) : 0;
  const size_t count = size_t(n) * n * n;
  cufftHandle plan;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
#ifdef WITH_MP
  MPI_Init(&argc, &argv);
  MPI_Comm world = MPI_COMM_WORLD;
  size_t work_bytes;
  cudaLibXtDesc* grid;
  CHECK(cufftCreate(&plan) || cufftSetStream(plan, stream));
  CHECK(cufftMpMakePlan3d(plan, n, n, n, CUFFT_C2C, &world, CUFFT_COMM_MPI, &work_bytes));
  CHECK(cufftXtMalloc(plan, &grid, CUFFT_XT_FORMAT_INPLACE));
  printf("%f\n", median_ms((float2*)grid->descriptor->data[0], count, [&] {
    for (int direction : {CUFFT_FORWARD, CUFFT_INVERSE}) CHECK(cufftXtExecDescriptor(plan, grid, grid, direction));
  }));
  CHECK(cufftXtFree(grid) || cufftDestroy(plan));
  MPI_Finalize();
#else
  float2 *data, *other;
  const size_t bytes = count * sizeof(float2);
  CHECK(cudaMalloc(&data, bytes) || cudaMalloc(&other, bytes));
  CHECK(cufftPlan3d(&plan, n, n, n, CUFFT_C2C) || cufftSetStream(plan, stream));
  const float copy = median_ms(data, count, [&] {
    CHECK(cudaMemcpyAsync(other, data, bytes, cudaMemcpyDefault, stream));
    CHECK(cudaMemcpyAsync(data, other, bytes, cudaMemcpyDefault, stream));
  });
  printf("%f %f\n", copy, median_ms(data, count, [&] {
    for (int direction : {CUFFT_FORWARD, CUFFT_INVERSE}) CHECK(cufftExecC2C(plan, data, data, direction));
  }));
#endif
}
