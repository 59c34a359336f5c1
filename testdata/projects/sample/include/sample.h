#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

constexpr int kCount = 1024;
constexpr int kFactor = 3;

// With separable compilation this is a call from one file's kernel into another file.
#ifdef SEPARABLE
__device__ int weigh(int value);
#else
__device__ inline int weigh(int value) { return value * kFactor; }
#endif

void fill(int* values);       // values[i] = i
int total(const int* values);  // of the weighed values
int trace_of_products();

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(1);
}

template <typename T>
T* zeros(int count) {
  T* values;
  check(cudaMalloc(&values, count * sizeof(T)));
  check(cudaMemset(values, 0, count * sizeof(T)));
  return values;
}

template <typename T>
T take(T* value) {
  T result;
  check(cudaGetLastError());
  check(cudaMemcpy(&result, value, sizeof(T), cudaMemcpyDeviceToHost));
  check(cudaFree(value));
  return result;
}
