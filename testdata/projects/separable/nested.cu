// Dynamic parallelism: a kernel that launches kernels. It prints "128".
#include <cstdio>

__device__ int total;
__global__ void child() { atomicAdd(&total, 1); }
__global__ void parent() { child<<<1, 32>>>(); }

int main() {
  parent<<<1, 4>>>();
  int out;
  if (cudaMemcpyFromSymbol(&out, total, sizeof out) != cudaSuccess) return 1;
  printf("%d\n", out);
}
