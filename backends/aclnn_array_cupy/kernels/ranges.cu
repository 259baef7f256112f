// Evenly spaced numbers. The program defines Element, the Working type and THREADS.

DEVICE i64 thread_number() { return i64(blockIdx.x) * THREADS + threadIdx.x; }

extern "C" __global__ void __launch_bounds__(THREADS) arange(Element* out, i64 stride, i64 size) {
  if (thread_number() < size) out[thread_number() * stride] = convert<Element>(thread_number());
}

// `line` has the step, and then the start.
extern "C" __global__ void __launch_bounds__(THREADS) ramp(Element* out, const Element* line, i64 stride, i64 size) {
  if (thread_number() >= size) return;
  const Working step = convert<Working>(line[0]), start = convert<Working>(line[stride]);
  out[thread_number()] = convert<Element>(convert<Working>(thread_number()) * step + start);
}
