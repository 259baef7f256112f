// What NVRTC has built in, so that the same kernel sources compile as host C++.
#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
// Blocks run one after another. The section lets the runtime fill it with junk before each.
#define __shared__ static __attribute__((section("shared_memory")))

struct Index { unsigned x; };
extern Index threadIdx, blockIdx, gridDim;

void __syncthreads();
int __syncthreads_or(int);
void __syncwarp();
unsigned long long exchange_in_warp(unsigned long long bits, int reach);

template <class T> T __shfl_xor_sync(unsigned, T value, int reach) {
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  bits = exchange_in_warp(bits, reach);
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

inline unsigned __ballot_sync(unsigned mask, bool vote) {
  unsigned votes = unsigned(vote) << threadIdx.x % 32;
  for (int reach = 16; reach; reach /= 2) votes |= __shfl_xor_sync(mask, votes, reach);
  return votes;
}
inline int __popc(unsigned bits) { int count = 0; for (; bits; bits &= bits - 1) ++count; return count; }
inline long long __double_as_longlong(double x) { long long u; __builtin_memcpy(&u, &x, 8); return u; }

inline void memcpy(void* to, const void* from, unsigned long size) { __builtin_memcpy(to, from, size); }

inline void atomicAdd(double* place, double value) { *place += value; }
inline void atomicAdd(unsigned long long* place, unsigned long long value) { *place += value; }
inline void atomicAdd(unsigned* place, unsigned value) { *place += value; }
inline void atomicMax(long long* place, long long value) { if (*place < value) *place = value; }

inline unsigned __float_as_uint(float x) { unsigned u; __builtin_memcpy(&u, &x, 4); return u; }
inline float __uint_as_float(unsigned u) { float x; __builtin_memcpy(&x, &u, 4); return x; }

// The three instructions that numbers.cu writes in PTX.
float half_to_float(unsigned short);
unsigned short half_bits(float);
unsigned short half_bits(double);

// CUDA's maths functions that C's library has too.
#define ONE(name) inline float name(float a) { return __builtin_##name##f(a); } \
               inline double name(double a) { return __builtin_##name(a); }
#define TWO(name) inline float name(float a, float b) { return __builtin_##name##f(a, b); } \
               inline double name(double a, double b) { return __builtin_##name(a, b); }
#define TEST(f) inline bool f(float a) { return __builtin_##f(a); } \
                inline bool f(double a) { return __builtin_##f(a); }
ONE(fabs) ONE(floor) ONE(ceil) ONE(trunc) ONE(rint) ONE(sqrt) ONE(exp) ONE(exp2) ONE(expm1)
ONE(log) ONE(log1p) ONE(log2) ONE(log10) ONE(sin) ONE(cos) ONE(tan) ONE(asin) ONE(acos) ONE(atan)
ONE(sinh) ONE(cosh) ONE(tanh) ONE(asinh) ONE(acosh) ONE(atanh) ONE(erf) ONE(erfc) ONE(lgamma)
ONE(cbrt) ONE(round) ONE(nearbyint) ONE(logb) ONE(exp10) ONE(tgamma) ONE(j0) ONE(j1) ONE(y0) ONE(y1)
TWO(fmod) TWO(pow) TWO(hypot) TWO(atan2) TWO(copysign) TWO(nextafter)
TWO(fmax) TWO(fmin) TWO(fdim) TWO(remainder)
TEST(isnan) TEST(isinf) TEST(isfinite) TEST(signbit)
inline float normcdff(float a) { return __builtin_erfc(a * -0.70710678118654752440) / 2; }
inline float ldexp(float a, int n) { return __builtin_ldexpf(a, n); }
inline double ldexp(double a, int n) { return __builtin_ldexp(a, n); }
inline float frexp(float a, int* n) { return __builtin_frexpf(a, n); }
inline double frexp(double a, int* n) { return __builtin_frexp(a, n); }
inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }

extern "C" char __start_shared_memory[] __attribute__((weak, visibility("hidden")));
extern "C" char __stop_shared_memory[] __attribute__((weak, visibility("hidden")));

struct Launch {
  unsigned blocks, threads, count, guard_count;
  const void* guards;
  void** arguments;
  const unsigned* sizes;
};
const char* run_grid(const Launch&, void (*thread)(void*), void* data, char* shared, char* end);

template <class T> T next_argument(void**& cursor) {
  T value;
  __builtin_memcpy(&value, *cursor++, sizeof value);
  return value;
}

// The driver copies each argument by the size of its parameter, so the two must agree.
template <class... P> const char* emulate(void (*kernel)(P...), const Launch& launch) {
  const unsigned sizes[] = {sizeof(P)...};
  if (launch.count != sizeof...(P)) return "a wrong number of arguments";
  if (__builtin_memcmp(sizes, launch.sizes, sizeof sizes)) return "an argument of a wrong size";
  struct Job { void (*kernel)(P...); void** arguments; } job = {kernel, launch.arguments};
  struct Call { Call(void (*kernel)(P...), P... values) { kernel(values...); } };
  auto thread = [](void* data) {
    void** cursor = static_cast<Job*>(data)->arguments;
    Call{static_cast<Job*>(data)->kernel, next_argument<P>(cursor)...};  // Braces fix the order.
  };
  return run_grid(launch, thread, &job, __start_shared_memory, __stop_shared_memory);
}
