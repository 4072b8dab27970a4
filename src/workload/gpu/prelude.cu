// What every program of ours starts with, after its types `real` and `complex`.

typedef unsigned long long index;

#define KERNEL extern "C" __global__ void
#define FOR_EACH(i, count) \
  for (index i = (index)blockIdx.x * blockDim.x + threadIdx.x; i < (count); i += (index)gridDim.x * blockDim.x)

inline complex operator+(complex a, complex b) { return {a.x + b.x, a.y + b.y}; }
inline complex operator-(complex a, complex b) { return {a.x - b.x, a.y - b.y}; }
inline complex operator*(real a, complex b) { return {a * b.x, a * b.y}; }

template <class C> inline C times(C a, C b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }

// Every thread of the block must call it.
inline void add_to(double* total, double value) {
  for (int lanes = 16; lanes > 0; lanes /= 2) value += __shfl_down_sync(~0u, value, lanes);
  if (threadIdx.x % 32 == 0 && value != 0) atomicAdd(total, value);
}

// In nanoseconds.
inline index now() {
  index time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}
