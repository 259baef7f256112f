// Signs, extremes and shifts, where C++ and the namespace differ.

template <class T> DEVICE T larger(T a, T b) { return a != a || a >= b ? a : b; }
template <class T> DEVICE T smaller(T a, T b) { return a != a || a <= b ? a : b; }

template <class T> DEVICE T sign_of(T a) { return a > 0 ? T(1) : a < 0 ? T(-1) : a == 0 ? T(0) : a; }

// Equal operands may be infinite, and then have no difference.
template <class T> DEVICE T log_add_exp(T a, T b) {
  return larger(a, b) + log1p(exp(a == b ? T(0) : -fabs(a - b)));
}

// A count that is negative, or at least the width, shifts every bit out.
template <class T> DEVICE T shift_left(T a, T count) {
  return u64(count) < 8 * sizeof(T) ? T(u64(a) << int(count)) : T(0);
}
template <class T> DEVICE T shift_right(T a, T count) {
  return u64(count) < 8 * sizeof(T) ? T(a >> int(count)) : a < 0 ? T(-1) : T(0);
}

// These three take a 16-bit float as it is, and work on its bits.
template <class T> DEVICE bool has_sign_bit(T a) {
  if constexpr (is_real<T>) return signbit(a);
  else return a.bits >> 15;
}

template <class T> DEVICE T with_sign(T a, T b) {
  if constexpr (is_real<T>) return copysign(a, b);
  else return {(unsigned short)((a.bits & 0x7fff) | (b.bits & 0x8000))};
}

template <class T> DEVICE T next_toward(T a, T b) {
  if constexpr (is_real<T>) return a == b ? b : nextafter(a, b);
  else {
    const float start = convert<float>(a), goal = convert<float>(b);
    if (isnan(start)) return a;
    if (isnan(goal) || start == goal) return b;
    if (start == 0) return with_sign(T{1}, b);
    return {(unsigned short)(a.bits + ((start < goal) == (start > 0) ? 1 : -1))};
  }
}
