#include <stdio.h>

#include "value.h"

__global__ void store(int* p) { *p = VALUE; }

int main() { printf("%d\n", VALUE); }
