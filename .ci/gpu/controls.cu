// One kernel for each fault that check_ptx.py must find.

template <int Bytes>
struct Word;

template <class W>
__global__ void MoveWords(float* to, const float* from) {
  to[threadIdx.x] = from[threadIdx.x];
}
template __global__ void MoveWords<Word<16>>(float*, const float*);

template <int Sums>
__global__ void __launch_bounds__(1024, 2) FoldRows(float* to, const float* from, int rows) {
  float sums[Sums] = {};
  for (int row = 0; row < rows; ++row) {
#pragma unroll
    for (int i = 0; i < Sums; ++i) sums[i] += from[(row * Sums + i) * threadIdx.x];
  }
#pragma unroll
  for (int i = 0; i < Sums; ++i) to[i * threadIdx.x] = sums[i];
}
template __global__ void FoldRows<64>(float*, const float*, int);

__global__ void fused(float* x) { x[0] = x[1] * x[2] + x[3]; }

__global__ void unordered(float* x) { atomicAdd(x, x[threadIdx.x]); }

namespace CellsHandle {
template <class T>
__global__ void add_item(T* x) {
  x[1] = atomicAdd(x, x[threadIdx.x]);
}
template __global__ void add_item<double>(double*);
}  // namespace CellsHandle
