// What the table's expressions call where C++ and the namespace differ.

// The smallest integer wraps.
template <class T> DEVICE auto magnitude(T a) {
  if constexpr (is_real<T> || is_complex<T>) return fabs(a);
  else return a > T(0) ? a : T(0 - u64(a));
}

template <class T> DEVICE T complement(T a) { return same<T, bool> ? T(!a) : T(~u64(a)); }

// Integer division rounded toward zero. By zero it gives 0, and the smallest integer by -1 wraps.
template <class T> DEVICE T integer_quotient(T a, T b) {
  if (b == 0) return 0;
  if (T(-1) < T(0) && b == T(-1)) return T(0 - u64(a));
  return a / b;
}

// The exact remainder with the sign of the dividend.
template <class T> DEVICE T trunc_remainder(T a, T b) {
  if constexpr (is_real<T>) return fmod(a, b);
  else return b == 0 ? T(0) : T(u64(a) - u64(integer_quotient(a, b)) * u64(b));
}

// Whether rounding toward zero, which left `rest`, rounded the quotient up.
template <class T> DEVICE bool rounded_up(T rest, T b) { return rest != 0 && (rest < T(0)) != (b < T(0)); }

template <class T> DEVICE T floor_remainder(T a, T b) {
  const T rest = trunc_remainder(a, b);
  if constexpr (is_real<T>) {
    if (rest == 0) return copysign(T(0), b);
  }
  return rounded_up(rest, b) ? T(rest + b) : rest;
}

template <class T> DEVICE T div_trunc(T a, T b) {
  if constexpr (is_real<T>) return trunc(a / b);
  else return integer_quotient(a, b);
}

template <class T> DEVICE T div_floor(T a, T b) {
  if constexpr (is_real<T>) return floor(a / b);
  else return integer_quotient(a, b) - rounded_up(trunc_remainder(a, b), b);
}

// The float `//`, which agrees with `floor_remainder`. At infinity it is the plain quotient.
template <class T> DEVICE T exact_floor_quotient(T a, T b) {
  if (b == 0 || isinf(a) || isinf(b)) return a / b;
  const T rest = fmod(a, b), nearly_whole = (a - rest) / b - T(rounded_up(rest, b));
  if (nearly_whole == 0) return copysign(T(0), a / b);
  const T whole = floor(nearly_whole);
  return nearly_whole - whole > T(0.5) ? whole + 1 : whole;
}

template <class T> DEVICE T by_squaring(T base, u64 exponent) {
  // Starting from the lowest set bit avoids 1 * base, which spoils a complex infinity.
  if (exponent == 0) return convert<T>(1);
  for (; !(exponent & 1); exponent >>= 1) base = base * base;
  T result = base;
  while (exponent >>= 1) {
    base = base * base;
    if (exponent & 1) result = result * base;
  }
  return result;
}

// CUDA does not promise that its exp2, log2 and pow are exact where the answer is representable.
template <class T> DEVICE T exact_exp2(T a) { return a == trunc(a) && fabs(a) < 2000 ? ldexp(T(1), int(a)) : exp2(a); }

template <class T> DEVICE T exact_log2(T a) {
  int exponent;
  return frexp(a, &exponent) == T(0.5) ? T(exponent - 1) : log2(a);
}

template <class T> DEVICE T general_power(T a, T b) {
  if (a == 2) return exact_exp2(b);
  if (fabs(b) < 16 && 2 * b == trunc(2 * b)) {
    const T whole = by_squaring(a, u64(fabs(b))), product = b == trunc(b) ? whole : whole * sqrt(a);
    const T smallest_normal = same<T, float> ? T(0x1p-126) : T(0x1p-1022);
    if (isfinite(product) && fabs(product) >= smallest_normal) return b < 0 ? 1 / product : product;
  }
  return pow(a, b);
}

// The usual exponents take a few correctly rounded steps, at a fraction of the cost of `pow`. In a
// fused kernel the exponent is often a constant, and only its own branch is left.
template <class T> DEVICE T real_power(T a, T b) {
  if (b == 2) return a * a;
  if (b == 3) return a * a * a;
  if (b == 4) return (a * a) * (a * a);
  if (b == -1) return 1 / a;
  if (fabs(b) != T(0.5) && fabs(b) != T(1.5)) return general_power(a, b);
  const T base = isinf(a) || a == 0 ? fabs(a) : a, root = sqrt(base);  // `pow` ignores their signs.
  if (b > 0) return b < 1 ? root : base * root;
  const T reciprocal = 1 / root;
  return b > -1 ? reciprocal : reciprocal * reciprocal * reciprocal;
}

template <class T> DEVICE T power(T a, T b) {
  if constexpr (is_real<T>) return real_power(a, b);
  else return T(by_squaring(u64(a), u64(b)));
}

template <class T> DEVICE Complex<T> power(Complex<T> a, Complex<T> b) {
  const Complex<T> zero = {0, 0}, one = {1, 0};
  if (b == zero) return one;
  if (a == zero) return b.re > 0 ? zero : zero / zero;
  if (b.im == 0 && b.re == trunc(b.re) && fabs(b.re) < 100) {
    const Complex<T> whole = by_squaring(a, u64(fabs(b.re)));
    return b.re < 0 ? one / whole : whole;
  }
  const Complex<double> base = convert<Complex<double>>(a);
  const Complex<double> logarithm = {log(fabs(base)), atan2(base.im, base.re)};
  const Complex<double> exponent = logarithm * convert<Complex<double>>(b);
  const double size = exp(exponent.re);
  return {T(size * cos(exponent.im)), T(exponent.im == 0 ? exponent.im : size * sin(exponent.im))};
}
