#include "sample.h"

__global__ void add_up(const int* values, int* sum) { atomicAdd(sum, weigh(values[threadIdx.x]) * 1 /*KERNEL-EDIT*/); }

int total(const int* values) {
  int* sum = zeros<int>(1);
  add_up<<<1, kCount>>>(values, sum);
  return take(sum);
}
