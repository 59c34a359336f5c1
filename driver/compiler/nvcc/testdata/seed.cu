// The generated mutations change one token of this text.
enum Mode : unsigned char { add = 1, mix = 4 };
struct Cell { short low : 5; unsigned high : 9; float weight; double sum; long long id[2]; };
struct Shape { D virtual float area(float x) const { return x * 0.5f; } };
constexpr float scale = 1.25f / 3;
__constant__ int table[4] = {3, 1, 4, 1};
D unsigned counter = 7;
template <class T, int N> D T fold(const T* __restrict__ from, T sum) {
#pragma unroll 2
  for (int i = 0; i < N; i++) sum = sum * from[i] + 1;
  return sum;
}
D __noinline__ long walk(Cell& c, volatile int* flag, char step) {
  long n = c.id[0] >> 2;
  while (*flag != 3 && n > -9) n -= step | c.low;
  return n % 5 + (c.high ^ 6u);
}
__global__ void __launch_bounds__(256, 2) k(Cell* cells, float* out, int* flag, Mode mode, const Shape* shape) {
  __shared__ float tile[64];
  static unsigned short calls;
  const int t = threadIdx.x & 63;
  tile[t] = fold<float, 8>(out + t, scale) - shape->area(2.0f);
  switch (mode) {
    case add: out[t] += tile[63 - t] / table[t & 3]; break;
    case mix: cells[t].sum = cells[t].weight <= 0.1 ? 1e-3 : walk(cells[0], flag, 'a'); break;
  }
  counter += [&](bool odd) { return odd || calls++ == 9 ? sizeof(Cell) : alignof(Cell); }(t >= 2);
}
