// Convolution and interpolation, with a thread for each result.
// It follows search.cu. Interpolation is of double.

// `skipped` results of the full convolution come before the first of these.
extern "C" __global__ void __launch_bounds__(THREADS)
convolve(Element* out, const Element* signal, const Element* kernel,
         i64 length, i64 width, i64 skipped, i64 size) {
  const i64 index = THREAD_NUMBER, place = index + skipped;
  if (index >= size) return;
  Working total = convert<Working>(0);
  for (i64 tap = place < length ? 0 : place - length + 1; tap < width && tap <= place; ++tap)
    total = total + convert<Working>(signal[place - tap]) * convert<Working>(kernel[tap]);
  out[index] = convert<Element>(total);
}

DEVICE double on_segment(double x, double x0, double x1, double y0, double y1) {
  if (x >= x1) return y1;
  if (x <= x0) return y0;
  // Next to an infinite value, one of the two ends may still give an answer.
  const double slope = (y1 - y0) / (x1 - x0), y = slope * (x - x0) + y0;
  if (y == y) return y;
  return y0 == y1 && x == x ? y0 : slope * (x - x1) + y1;
}

extern "C" __global__ void __launch_bounds__(THREADS)
interp(double* out, const double* points, const Element* knots, const double* values, i64 length, i64 size) {
  const i64 index = THREAD_NUMBER;
  if (index >= size) return;
  const double x = points[index];
  const i64 at = insertion_point(knots + 1, length - 2, convert<Working>(x), true);
  out[index] = length == 1 ? values[0]
      : on_segment(x, convert<double>(knots[at]), convert<double>(knots[at + 1]), values[at], values[at + 1]);
}
