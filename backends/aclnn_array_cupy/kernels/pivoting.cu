// Gauss-Jordan elimination with partial pivoting: its arithmetic, and the whole of it in registers.
//
// A pivot row is scaled only at the end, and a multiplier is a true quotient. So a row that repeats
// another cancels exactly, and gives the zero pivot that it should.

template <class T> DEVICE T weight(T a) { return fabs(a); }
template <class T> DEVICE T weight(Complex<T> a) { return fabs(a.re) + fabs(a.im); }

template <class T> DEVICE T multiplier(T a, T pivot) { return a / pivot; }
template <class T> DEVICE Complex<T> multiplier(Complex<T> a, Complex<T> pivot) {
  return a == pivot ? Complex<T>{1, 0} : a / pivot;
}

// a - factor * b
template <class T> DEVICE T eliminate(T a, T factor, T b) { return fma(-factor, b, a); }
template <class T> DEVICE Complex<T> eliminate(Complex<T> a, Complex<T> factor, Complex<T> b) {
  return {fma(factor.im, b.im, fma(-factor.re, b.re, a.re)), fma(-factor.im, b.re, fma(-factor.re, b.im, a.im))};
}

// One over the pivot, or a NaN that spoils every part of what it multiplies.
template <class T> DEVICE T row_scale(T pivot, bool failed) {
  return failed ? convert<T>(__uint_as_float(0x7fc00000)) : convert<T>(1) / pivot;
}

template <class T> DEVICE T chosen(bool first, T a, T b) { return first ? a : b; }
template <class T> DEVICE Complex<T> chosen(bool first, Complex<T> a, Complex<T> b) {
  return {chosen(first, a.re, b.re), chosen(first, a.im, b.im)};
}

template <class T> DEVICE void exchange_if(bool wanted, T& a, T& b) {
  const T first = a, second = b;
  a = chosen(wanted, second, first);
  b = chosen(wanted, first, second);
}

// Every index is a constant once the loops are unrolled, so rows are exchanged by selecting, never
// by addressing.
template <class T, int ORDER> struct Inverted {
  // Once the rows are scaled, column j holds column source[j] of the inverse.
  T a[ORDER][ORDER], pivots[ORDER];
  int source[ORDER];
  bool singular, failed;

  DEVICE explicit Inverted(const T* matrix) {
    bool finite = true, met_zero = false;
    UNROLL for (int i = 0; i < ORDER; ++i) {
      source[i] = i;
      UNROLL for (int j = 0; j < ORDER; ++j) {
        a[i][j] = matrix[i * ORDER + j];
        finite &= isfinite(a[i][j]);
      }
    }
    UNROLL for (int k = 0; k < ORDER; ++k) {
      UNROLL for (int i = 0; i < ORDER; ++i) {
        if (i <= k) continue;
        const bool better = weight(a[i][k]) > weight(a[k][k]);
        exchange_if(better, source[k], source[i]);
        UNROLL for (int j = 0; j < ORDER; ++j) exchange_if(better, a[k][j], a[i][j]);
      }
      pivots[k] = a[k][k];
      met_zero |= weight(pivots[k]) == 0;
      // Column k is finished with, and from now on holds a column of the inverse.
      a[k][k] = convert<T>(1);
      UNROLL for (int i = 0; i < ORDER; ++i) {
        if (i == k) continue;
        const T factor = multiplier(a[i][k], pivots[k]);
        a[i][k] = convert<T>(0);
        UNROLL for (int j = 0; j < ORDER; ++j) a[i][j] = eliminate(a[i][j], factor, a[k][j]);
      }
    }
    failed = met_zero || !finite;
    singular = met_zero && finite;
  }
};
