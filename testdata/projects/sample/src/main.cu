// Prints "factor 3", and with a GPU "total 1571328" and "trace 846228".
#include "sample.h"

int main() {
  std::printf("factor %d\n", kFactor);
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    std::puts("no GPU");
    return 0;
  }
  int* values = zeros<int>(kCount);
  fill(values);
  std::printf("total %d\n", total(values));
  std::printf("trace %d\n", trace_of_products());
  check(cudaFree(values));
}
