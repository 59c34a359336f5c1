#include "sample.h"

#ifdef SEPARABLE
__device__ int weigh(int value) { return value * kFactor; }
#endif

__global__ void count_up(int* values) { values[threadIdx.x] = threadIdx.x; }

void fill(int* values) { count_up<<<1, kCount>>>(values); }
