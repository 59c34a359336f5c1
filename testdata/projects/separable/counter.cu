__device__ int calls;
__device__ int count() { return ++calls; }
