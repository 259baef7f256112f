// What each reduction does. A fold makes a Total of each element, combines two, and finishes one.
// W is the type that arithmetic is done in.

template <class W> struct Sum {
  using Total = W;
  static DEVICE W term(W x, i64 position, W centre) { return x; }
  static DEVICE W combine(W a, W b) { return a + b; }
  static DEVICE W finish(W total, double divisor) { return total + convert<W>(0); }  // Never -0.0.
};

// The sum of a stretch that more terms will follow, so it keeps the sign of a zero.
template <class W> struct Subtotal : Sum<W> {
  static DEVICE W finish(W total, double) { return total; }
};

template <class W> struct Product : Subtotal<W> {
  static DEVICE W combine(W a, W b) { return a * b; }
};

template <class W> struct Mean : Sum<W> {
  // By parts, since a complex division would spread a NaN from one to the other.
  static DEVICE W finish(W total, double divisor) {
    if constexpr (is_complex<W>) return convert<W>(Complex<double>{0 + total.re / divisor, 0 + total.im / divisor});
    else return W(0 + total / divisor);
  }
};

template <class W> struct Variance : Mean<decltype(fabs(W()))> {
  static DEVICE auto term(W x, i64, W centre) {
    const W gap = x - centre;
    if constexpr (is_complex<W>) return gap.re * gap.re + gap.im * gap.im;
    else return gap * gap;
  }
};

template <class W> struct Deviation : Variance<W> {
  static DEVICE double finish(double total, double divisor) { return sqrt(total / divisor); }
};

template <class W> struct Count : Sum<i64> {
  static DEVICE i64 term(W x, i64, W) { return convert<bool>(x); }
};

template <class W> struct Any : Sum<bool> {
  static DEVICE bool term(W x, i64, W) { return convert<bool>(x); }
  static DEVICE bool combine(bool a, bool b) { return a | b; }
};

template <class W> struct All : Any<W> {
  static DEVICE bool combine(bool a, bool b) { return a & b; }
};

// NaN is beyond every number, and not beyond another NaN.
template <bool LARGEST, class W> DEVICE bool is_beyond(W a, W b) {
  return b == b && (a != a || (LARGEST ? a > b : a < b));
}

template <bool LARGEST, class W> struct Extreme : Product<W> {
  static DEVICE W combine(W a, W b) { return is_beyond<LARGEST>(b, a) ? b : a; }
};

template <bool LARGEST, class W> struct Position {
  struct Total { W value; i64 position; };
  static DEVICE Total term(W x, i64 position, W) { return {x, position}; }
  static DEVICE Total combine(Total a, Total b) {
    if (is_beyond<LARGEST>(a.value, b.value)) return a;
    return is_beyond<LARGEST>(b.value, a.value) || b.position < a.position ? b : a;
  }
  static DEVICE i64 finish(Total total, double) { return total.position; }
};

// Complex NaNs differ from each other, and NumPy gives the first.
template <bool LARGEST, class W> struct FirstExtreme : Position<LARGEST, W> {
  static DEVICE W finish(typename Position<LARGEST, W>::Total total, double) { return total.value; }
};

template <class W> using FirstMax = FirstExtreme<true, W>;
template <class W> using FirstMin = FirstExtreme<false, W>;
template <class W> using Max = Extreme<true, W>;
template <class W> using Min = Extreme<false, W>;
template <class W> using ArgMax = Position<true, W>;
template <class W> using ArgMin = Position<false, W>;

template <bool LARGEST, class W> struct NanExtreme : Product<W> {
  static DEVICE W combine(W a, W b) { return a != a || (LARGEST ? b > a : b < a) ? b : a; }
};

template <class W> using NanMax = NanExtreme<true, W>;
template <class W> using NanMin = NanExtreme<false, W>;

template <class W> struct NanSum : Sum<W> {
  static DEVICE W term(W x, i64, W) { return x == x ? x : W(0); }
};

template <class W> struct NanMean {
  struct Total { W sum; i64 count; };
  static DEVICE Total term(W x, i64, W) { return {x == x ? x : W(0), x == x}; }
  static DEVICE Total combine(Total a, Total b) { return {a.sum + b.sum, a.count + b.count}; }
  static DEVICE W finish(Total total, double) { return Mean<W>::finish(total.sum, total.count); }
};
