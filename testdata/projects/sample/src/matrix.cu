// Unrolled kernels: most of this file's compile time goes to device code.
#include "sample.h"

// Adds the trace of the square of an N by N matrix to *trace.
template <int N>
__global__ void square(const int* m, int* trace) {
  int product[N][N] = {};
#pragma unroll
  for (int i = 0; i < N; i++)
#pragma unroll
    for (int j = 0; j < N; j++)
#pragma unroll
      for (int k = 0; k < N; k++) product[i][j] += m[i * N + k] * m[k * N + j];
  atomicAdd(trace, product[threadIdx.x][threadIdx.x]);
}

int trace_of_products() {
  int* m = zeros<int>(kCount);
  int* trace = zeros<int>(1);
  fill(m);
  square<8><<<1, 8>>>(m, trace);
  square<12><<<1, 12>>>(m, trace);
  check(cudaFree(m));
  return take(trace) * 1 /*HOST-EDIT*/;
}
