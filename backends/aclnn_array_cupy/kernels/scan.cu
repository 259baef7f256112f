// Running totals along the middle axis of a row-major array, in a fixed order. The program defines
// Element, the Total that accumulates, OPERATOR and THREADS.

struct Lines {
  i64 outer, length, inner;
  // Each line is cut into `parts` of `stretch` elements, and `lanes` threads of a warp take each.
  i64 parts, stretch, lanes;
};

template <class T> DEVICE T from_lane(T value, int reach) {
  if constexpr (is_complex<T>) return {from_lane(value.re, reach), from_lane(value.im, reach)};
  else return __shfl_xor_sync(0xffffffffu, value, reach);
}

// Without `out`, writes the total of each part to `totals`. With it, reads their running totals
// there. What is read past the end of a line spoils only the last total, which nobody needs.
extern "C" __global__ void __launch_bounds__(THREADS)
scan(Element* __restrict__ out, const Element* __restrict__ x, Total* totals, const Lines work) {
  constexpr int DEPTH = 4;
  const int lanes = work.lanes, lane = threadIdx.x & (lanes - 1);
  const i64 number = i64(blockIdx.x) * (THREADS / lanes) + threadIdx.x / lanes;
  // Idle threads repeat the first item, since a whole warp has to reach each shuffle.
  const bool active = number < work.outer * work.parts * work.inner;
  const i64 item = active ? number : 0, row = item / work.inner, part = row % work.parts;
  const i64 base = row / work.parts * work.length * work.inner + item % work.inner;
  bool carries = out && part > 0;
  Total carry = carries ? totals[item - work.inner] : Total{};
  for (i64 done = 0; done < work.stretch; done += DEPTH * lanes) {
    const i64 first = part * work.stretch + done + lane;
    Element held[DEPTH];
    UNROLL for (int step = 0; step < DEPTH; ++step) {
      const i64 position = first + step * lanes;
      held[step] = x[base + (position < work.length ? position : 0) * work.inner];
    }
    UNROLL for (int step = 0; step < DEPTH; ++step) {
      Total running = convert<Total>(held[step]), total = running;
      for (int reach = 1; reach < lanes; reach *= 2) {
        const Total other = from_lane(total, reach);
        if (lane & reach) running = other OPERATOR running;
        total = total OPERATOR other;
      }
      if (carries) running = carry OPERATOR running, total = carry OPERATOR total;
      carry = total, carries = true;
      const i64 position = first + step * lanes;
      if (out && active && position < work.length) out[base + position * work.inner] = convert<Element>(running);
    }
  }
  if (!out && active && lane == 0) totals[item] = carry;
}
