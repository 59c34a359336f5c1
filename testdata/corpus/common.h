// A project's common header, which the benchmark's stream of commits edits. tiles.cu uses little of it.
#pragma once
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

#define REQUIRE(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__))

[[noreturn]] inline void fail(const char* file, int line) {
  fprintf(stderr, "%s:%d\n", file, line);
  abort();
}

enum class Operation { add, multiply };

struct Context {
  int device;
  cudaStream_t streams[4];
  std::map<std::string, int> counters;
};

void record(Context& context, Operation operation);

inline int count(Context& context, const char* name) {
  REQUIRE(name);
  return ++context.counters[name];
}

int countLaunch(Context& context) { return count(context, "launch"); }

__device__ inline float clamp(float x) { return x < 0 ? 0 : x; }

__global__ void rectify(float* p) { p[threadIdx.x] = clamp(p[threadIdx.x]); }
