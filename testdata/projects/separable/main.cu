#include <cstdio>

__device__ int scale(int);
__device__ int count();
extern __device__ int factor;

__global__ void compute(int* out) {
  out[0] = scale(6);
  out[1] = factor;
  count();
  count();
  out[2] = count();
}

int main() {
  int *device, out[3];
  cudaMalloc(&device, sizeof out);
  compute<<<1, 1>>>(device);
  if (cudaMemcpy(out, device, sizeof out, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
  printf("%d %d %d\n", out[0], out[1], out[2]);
}
