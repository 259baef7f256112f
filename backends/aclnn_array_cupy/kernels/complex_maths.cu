// Functions of complex numbers, with the standard's special cases and no early overflow.
// The inverse functions and tanh use the formulas of Kahan's "Branch Cuts for Complex Elementary
// Functions".

#define COMPLEX_FUNCTION(name) template <class T> DEVICE Complex<T> complex_##name(Complex<T> z)

template <class T> constexpr T LN2 = T(0.693147180559945309417);
template <class T> constexpr T HALF_PI = T(1.57079632679489661923);
// Beside this, 1 is lost in rounding. It is a power of 4, so scaling by it or its root is exact.
template <class T> constexpr T VAST = same<T, float> ? 0x1p26 : 0x1p56;
template <class T> constexpr T NEAR_MAX = same<T, float> ? 0x1p125 : 0x1p1021;
// Not far above this, exp overflows.
template <class T> constexpr T STEEP = same<T, float> ? 88 : 709;

template <class T> DEVICE Complex<T> swapped(Complex<T> z) { return {z.im, z.re}; }
template <class T> DEVICE bool exceeds(Complex<T> z, T limit) { return fabs(z.re) > limit || fabs(z.im) > limit; }

// What brings the modulus of z well inside the normal range.
template <class T> DEVICE T safe_scale(Complex<T> z) {
  return exceeds(z, NEAR_MAX<T>) ? T(0.25) : exceeds(z, 1 / NEAR_MAX<T>) ? T(1) : VAST<T>;
}

// exp(x) times each part of `factors`, which may bring it back into range.
template <class T> DEVICE Complex<T> steep_exp(T x, Complex<T> factors) {
  const T root = exp(x / 2);
  return {root * factors.re * root, root * factors.im * root};
}

COMPLEX_FUNCTION(round) { return {rint(z.re), rint(z.im)}; }
COMPLEX_FUNCTION(conj) { return {z.re, -z.im}; }

COMPLEX_FUNCTION(sign) {
  if (isnan(z) || (isinf(z.re) && isinf(z.im))) return {(z.re + z.im) * 0, (z.re + z.im) * 0};
  if (isinf(z.re)) return {copysign(T(1), z.re), 0};
  if (isinf(z.im)) return {0, copysign(T(1), z.im)};
  if (z.re == 0 && z.im == 0) return {0, 0};
  const T scale = safe_scale(z), size = hypot(z.re * scale, z.im * scale);
  return {z.re * scale / size, z.im * scale / size};
}

COMPLEX_FUNCTION(sqrt) {
  const T x = z.re, y = z.im;
  if (isinf(y)) return {fabs(y), y};
  if (x == 0 && y == 0) return {0, y};
  const T scale = safe_scale(z), unscale = scale == 1 ? T(1) : 1 / sqrt(scale);
  const T major = isinf(x) ? fabs(x) : sqrt((fabs(x * scale) + hypot(x * scale, y * scale)) / 2) * unscale;
  const T minor = fabs(y) / (2 * major);
  return x >= 0 ? Complex<T>{major, copysign(minor, y)} : Complex<T>{minor, copysign(major, y)};
}

COMPLEX_FUNCTION(exp) {
  const T x = z.re, y = z.im;
  if (y == 0) return {exp(x), y};
  if (isinf(x) && !isfinite(y)) return x < 0 ? Complex<T>{0, copysign(T(0), y)} : Complex<T>{x, y - y};
  if (x > STEEP<T>) return steep_exp(x, Complex<T>{cos(y), sin(y)});
  const T size = exp(x);
  return {size * cos(y), size * sin(y)};
}

COMPLEX_FUNCTION(expm1) {
  const Complex<T> power = complex_exp(z);
  if (!(fabs(z.re) < 1)) return {power.re - 1, power.im};
  const T half_sine = sin(z.im / 2), cosine_less_one = 0 - 2 * half_sine * half_sine;
  return {expm1(z.re) * (cosine_less_one + 1) + cosine_less_one, power.im};
}

template <class T> DEVICE T log_modulus(Complex<T> z) {
  const T scale = safe_scale(z), size = hypot(z.re * scale, z.im * scale);
  if (scale != 1) return log(size) - log(scale);
  if (!(size > T(0.7) && size < T(1.5))) return log(size);
  if (fabs(z.re) < fabs(z.im)) z = swapped(z);
  return log1p(fma(z.im, z.im, fma(z.re, z.re, T(-1)))) / 2;
}

template <class T> DEVICE Complex<T> scaled_log(Complex<T> z, double factor) {
  return {log_modulus(z) * T(factor), atan2(z.im, z.re) * T(factor)};
}
COMPLEX_FUNCTION(log) { return scaled_log(z, 1); }
COMPLEX_FUNCTION(log2) { return scaled_log(z, 1.44269504088896340736); }
COMPLEX_FUNCTION(log10) { return scaled_log(z, 0.434294481903251827651); }

COMPLEX_FUNCTION(log1p) {
  const T x = z.re, y = z.im;
  if (fabs(x) + fabs(y) < T(0.5)) return {log1p(fma(y, y, x * (x + 2))) / 2, atan2(y, x + 1)};
  return complex_log(Complex<T>{x + 1, y});
}

COMPLEX_FUNCTION(sinh) {
  const T x = z.re, y = z.im;
  if (y == 0) return {sinh(x), y};
  if ((x == 0 || isinf(x)) && !isfinite(y)) return {x, y - y};
  if (fabs(x) > STEEP<T>) return steep_exp(fabs(x), Complex<T>{copysign(T(0.5), x) * cos(y), sin(y) / 2});
  return {sinh(x) * cos(y), cosh(x) * sin(y)};
}

COMPLEX_FUNCTION(cosh) {
  const T x = z.re, y = z.im;
  if (y == 0) return {cosh(x), x < 0 || (x == 0 && signbit(x)) ? -y : y};
  if (x == 0 && !isfinite(y)) return {y - y, 0};
  if (isinf(x) && !isfinite(y)) return {fabs(x), y - y};
  if (fabs(x) > STEEP<T>) return steep_exp(fabs(x), Complex<T>{cos(y) / 2, copysign(T(0.5), x) * sin(y)});
  return {cosh(x) * cos(y), sinh(x) * sin(y)};
}

COMPLEX_FUNCTION(tanh) {
  const T x = z.re, y = z.im;
  if (y == 0) return {tanh(x), y};
  if (isinf(x)) return {copysign(T(1), x), copysign(T(0), y)};
  const T tangent = tan(y), secant_squared = 1 + tangent * tangent;
  if (x == 0) return {x, tangent};
  if (fabs(x) > (same<T, float> ? 11 : 22) && isfinite(y)) {
    return {copysign(T(1), x), 4 * tangent / secant_squared * exp(-2 * fabs(x))};
  }
  const T rise = sinh(x), divisor = 1 + secant_squared * rise * rise;
  return {secant_squared * sqrt(1 + rise * rise) * rise / divisor, tangent / divisor};
}

COMPLEX_FUNCTION(sin) { return swapped(complex_sinh(swapped(z))); }
COMPLEX_FUNCTION(cos) { return complex_cosh(Complex<T>{-z.im, z.re}); }
COMPLEX_FUNCTION(tan) { return swapped(complex_tanh(swapped(z))); }

// asin, or acos, whose imaginary part is the opposite.
template <bool COSINE, class T> DEVICE Complex<T> inverse_sine(Complex<T> z) {
  const T x = z.re, y = z.im;
  T angle, height;
  if (exceeds(z, VAST<T>)) {
    angle = COSINE ? atan2(fabs(y), x) : atan2(x, fabs(y));
    height = copysign(log_modulus(z) + LN2<T>, y);
  } else {
    const Complex<T> less = complex_sqrt(Complex<T>{1 - x, -y}), more = complex_sqrt(Complex<T>{1 + x, y});
    angle = COSINE ? 2 * atan2(less.re, more.re) : atan2(x, less.re * more.re - less.im * more.im);
    height = asinh(less.re * more.im - less.im * more.re);
  }
  if (x == 0) angle = COSINE ? HALF_PI<T> : x;
  return {angle, COSINE ? -height : height};
}
COMPLEX_FUNCTION(asin) { return inverse_sine<false>(z); }
COMPLEX_FUNCTION(acos) { return inverse_sine<true>(z); }
COMPLEX_FUNCTION(asinh) { return swapped(complex_asin(swapped(z))); }

COMPLEX_FUNCTION(acosh) {
  const Complex<T> turned = complex_acos(z);
  return {fabs(turned.im), copysign(turned.re, z.im)};
}

COMPLEX_FUNCTION(atanh) {
  const T x = fabs(z.re), y = z.im;
  if (x == 0) return {z.re, atan(y)};
  if (isinf(z)) return {copysign(T(0), z.re), isnan(y) ? y : copysign(HALF_PI<T>, y)};
  if (exceeds(z, VAST<T>) && !isnan(z)) {
    const T half_size = hypot(x / 2, y / 2);
    return {z.re / 4 / half_size / half_size, copysign(HALF_PI<T>, y)};
  }
  const bool at_pole = x == 1 && fabs(y) < 1 / VAST<T>;
  const T length = at_pole ? (LN2<T> - log(fabs(y))) / 2 : log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
  return {copysign(length, z.re), atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}
COMPLEX_FUNCTION(atan) { return swapped(complex_atanh(swapped(z))); }
