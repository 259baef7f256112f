// Binary search in the order of `sort`. The program defines Element, Working and THREADS.

template <class T> DEVICE bool sorts_before(T a, T b) { return a < b || (b != b && a == a); }

// Numbers, then those whose imaginary part is NaN, whose real part is, and whose both are.
template <class T> DEVICE bool sorts_before(Complex<T> a, Complex<T> b) {
  const int a_class = 2 * (a.re != a.re) + (a.im != a.im), b_class = 2 * (b.re != b.re) + (b.im != b.im);
  if (a_class != b_class) return a_class < b_class;
  return a.re < b.re || (!(b.re < a.re) && a.im < b.im);
}

DEVICE i64 insertion_point(const Element* sorted, i64 length, Working value, bool right) {
  i64 low = 0, high = length;
  while (low < high) {
    const i64 middle = (low + high) >> 1;
    const Working met = convert<Working>(sorted[middle]);
    if (right ? !sorts_before(value, met) : sorts_before(met, value)) low = middle + 1;
    else high = middle;
  }
  return low;
}

extern "C" __global__ void __launch_bounds__(THREADS)
searchsorted(i64* out, const Element* sorted, const Element* values, i64 length, i64 size, bool right) {
  const i64 index = THREAD_NUMBER;
  if (index < size) out[index] = insertion_point(sorted, length, convert<Working>(values[index]), right);
}

extern "C" __global__ void __launch_bounds__(THREADS)
isin(bool* out, const Element* sorted, const Element* values, i64 length, i64 size) {
  const i64 index = THREAD_NUMBER;
  if (index >= size) return;
  const Working value = convert<Working>(values[index]);
  out[index] = convert<Working>(sorted[insertion_point(sorted, length - 1, value, false)]) == value;
}
