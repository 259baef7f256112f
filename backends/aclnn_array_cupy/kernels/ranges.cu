// Evenly spaced numbers. The program defines Element, the Working type and THREADS.

extern "C" __global__ void __launch_bounds__(THREADS) arange(Element* out, i64 stride, i64 size) {
  if (THREAD_NUMBER < size) out[THREAD_NUMBER * stride] = convert<Element>(THREAD_NUMBER);
}

// `line` has the step, and then the start.
extern "C" __global__ void __launch_bounds__(THREADS) ramp(Element* out, const Element* line, i64 stride, i64 size) {
  if (THREAD_NUMBER >= size) return;
  const Working step = convert<Working>(line[0]), start = convert<Working>(line[stride]);
  out[THREAD_NUMBER] = convert<Element>(convert<Working>(THREAD_NUMBER) * step + start);
}
