// The fifteen dtypes and their conversions. Every program starts with this file.
// No kernel includes a header, so NVRTC needs none installed and compiles quickly.

#define DEVICE __device__ __forceinline__
#define UNROLL _Pragma("unroll")
// In the whole grid. A macro, since each program defines its THREADS after this file.
#define THREAD_NUMBER (i64(blockIdx.x) * THREADS + threadIdx.x)

typedef long long i64;
typedef unsigned long long u64;

struct Half { unsigned short bits; };
struct BFloat16 { unsigned short bits; };
template <class T> struct alignas(2 * sizeof(T)) Complex { T re, im; };

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
template <class T> constexpr bool is_complex = same<T, Complex<float>> || same<T, Complex<double>>;
template <class T> constexpr bool is_real = same<T, float> || same<T, double>;

#ifdef __CUDACC__
DEVICE float half_to_float(unsigned short bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}
DEVICE unsigned short half_bits(float x) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}
DEVICE unsigned short half_bits(double x) {
  unsigned short bits;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(x));
  return bits;
}
#endif

// Rounds to nearest, ties to even. Cards before Ampere have no instruction for it.
DEVICE unsigned short bfloat16_bits(float x) {
  const unsigned bits = __float_as_uint(x);
  return x != x ? (bits >> 16) | 0x40 : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}

template <class To, class From> DEVICE To convert(From x) {
  if constexpr (same<To, From>) return x;
  else if constexpr (same<From, Half>) return convert<To>(half_to_float(x.bits));
  else if constexpr (same<From, BFloat16>) return convert<To>(__uint_as_float(unsigned(x.bits) << 16));
  else if constexpr (is_complex<From> && same<To, bool>) return x.re != 0 || x.im != 0;
  else if constexpr (is_complex<From> && is_complex<To>) return {decltype(To::re)(x.re), decltype(To::re)(x.im)};
  else if constexpr (is_complex<From>) return convert<To>(x.re);
  else if constexpr (is_complex<To>) return {decltype(To::re)(x), 0};
  else if constexpr (same<To, Half> && same<From, double>) return {half_bits(x)};
  else if constexpr (same<To, Half>) return {half_bits(float(x))};
  else if constexpr (same<To, BFloat16>) return {bfloat16_bits(float(x))};
  else return To(x);
}

template <class T> DEVICE bool isnan(Complex<T> a) { return isnan(a.re) || isnan(a.im); }
template <class T> DEVICE bool isinf(Complex<T> a) { return isinf(a.re) || isinf(a.im); }
template <class T> DEVICE bool isfinite(Complex<T> a) { return isfinite(a.re) && isfinite(a.im); }
template <class T> DEVICE T fabs(Complex<T> a) { return hypot(a.re, a.im); }
template <class T> DEVICE Complex<T> operator-(Complex<T> a) { return {-a.re, -a.im}; }

#define COMPLEX_OPERATOR(Result, op) \
  template <class T> DEVICE Result operator op(Complex<T> a, Complex<T> b)

COMPLEX_OPERATOR(Complex<T>, +) { return {a.re + b.re, a.im + b.im}; }
COMPLEX_OPERATOR(Complex<T>, -) { return {a.re - b.re, a.im - b.im}; }
COMPLEX_OPERATOR(Complex<T>, *) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
// Smith's method, which does not square the divisor and so does not overflow early.
COMPLEX_OPERATOR(Complex<T>, /) {
  if (b.re == 0 && b.im == 0) return {a.re / fabs(b.re), a.im / fabs(b.re)};
  if (fabs(b.re) >= fabs(b.im)) {
    const T ratio = b.im / b.re, size = b.re + b.im * ratio;
    return {(a.re + a.im * ratio) / size, (a.im - a.re * ratio) / size};
  }
  const T ratio = b.re / b.im, size = b.im + b.re * ratio;
  return {(a.re * ratio + a.im) / size, (a.im * ratio - a.re) / size};
}
COMPLEX_OPERATOR(bool, ==) { return a.re == b.re && a.im == b.im; }
COMPLEX_OPERATOR(bool, !=) { return !(a == b); }
// NumPy's order: by the real part, then the imaginary one. A NaN in either compares false.
COMPLEX_OPERATOR(bool, <) { return a.re == b.re ? a.im < b.im : a.re < b.re && !isnan(a) && !isnan(b); }
COMPLEX_OPERATOR(bool, <=) { return a < b || a == b; }
COMPLEX_OPERATOR(bool, >) { return b < a; }
COMPLEX_OPERATOR(bool, >=) { return b <= a; }

// Elements that move in one load or store.
template <class T, int COUNT> struct alignas(COUNT > 1 ? sizeof(T) * COUNT : alignof(T)) Pack { T at[COUNT]; };

template <class T> DEVICE T at_most(T index, T highest) { return index < highest ? index : highest; }
template <class T> DEVICE T at_least(T index, T lowest) { return index > lowest ? index : lowest; }

template <class To, class From> DEVICE To from_bits(const From& x) {
  To y;
  memcpy(&y, &x, sizeof y);
  return y;
}

// `x` of the lane whose number differs by `reach` in its bits. The whole warp must call it.
template <class T> DEVICE T from_other_lane(T x, int reach) {
  unsigned words[(sizeof x + 3) / 4] = {};
  memcpy(words, &x, sizeof x);
  UNROLL for (unsigned& word : words) word = __shfl_xor_sync(0xffffffff, word, reach);
  return from_bits<T>(words);
}
