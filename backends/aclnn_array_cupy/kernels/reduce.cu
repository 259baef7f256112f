// Reduces in a fixed order. The program defines Element, the dtype that it is Taken in, the FOLD
// and its Working type, Result, THREADS and AXES.

using Fold = FOLD<Working>;
using Total = Fold::Total;
static_assert(sizeof(Total) <= 32, "the host reserves this much for each partial total");

struct Division {
  i64 outputs, terms;
  // Each output is split into `parts` partial totals, and `lanes` threads (a power of 2) make
  // each. Every thread has at least one term, so no fold needs an identity.
  i64 parts, lanes;
  Walk<1, AXES> kept, folded;
};

template <class T, Total term(T, i64, Working)>
DEVICE void fold(void* out, const T* __restrict__ x, const Working* centres, double divisor, const Division& work) {
  constexpr int DEPTH = 4, LONG_DEPTH = 8;
  __shared__ Total totals[THREADS];
  const int lanes = work.lanes, lane = threadIdx.x & (lanes - 1);
  const i64 item = i64(blockIdx.x) * (THREADS / lanes) + threadIdx.x / lanes;
  const bool active = item < work.outputs * work.parts;
  Total total = {};
  if (active) {
    const i64 part = work.parts > 1 ? item / work.outputs : 0, output = item - part * work.outputs;
    const i64 start = part * lanes + lane, pace = work.parts * lanes;
    const Working centre = centres ? centres[output] : convert<Working>(0);
    i64 base[1];
    work.kept.locate(output, base);
    i64 first = start;
    // Along one axis, long stretches need no walk and no mask, and keep more loads in flight.
    for (; work.folded.rank == 1 && first + (LONG_DEPTH - 1) * pace < work.terms; first += LONG_DEPTH * pace) {
      T held[LONG_DEPTH];
      UNROLL for (int step = 0; step < LONG_DEPTH; ++step) {
        held[step] = x[base[0] + (first + step * pace) * work.folded.strides[0][0]];
      }
      Total group = term(held[0], first, centre);
      UNROLL for (int step = 1; step < LONG_DEPTH; ++step) {
        group = Fold::combine(group, term(held[step], first + step * pace, centre));
      }
      total = first == start ? group : Fold::combine(total, group);
    }
    for (; first < work.terms; first += DEPTH * pace) {
      // Past the end a thread reads its first term again, so that no load waits on a branch.
      T held[DEPTH];
      UNROLL for (int step = 0; step < DEPTH; ++step) {
        const i64 position = first + step * pace;
        i64 offset[1];
        work.folded.locate(position < work.terms ? position : first, offset);
        held[step] = x[base[0] + offset[0]];
      }
      Total group = term(held[0], first, centre);
      UNROLL for (int step = 1; step < DEPTH; ++step) {
        const i64 position = first + step * pace;
        if (position < work.terms) group = Fold::combine(group, term(held[step], position, centre));
      }
      total = first == start ? group : Fold::combine(total, group);
    }
  }
  for (int reach = lanes / 2; reach > 0; reach /= 2) {
    // Each round writes other slots than those that the last round reads, so one barrier does.
    if (lane >= reach && lane < 2 * reach) totals[threadIdx.x] = total;
    __syncthreads();
    if (lane < reach) total = Fold::combine(total, totals[threadIdx.x + reach]);
  }
  if (!active || lane != 0) return;
  if (work.parts > 1) static_cast<Total*>(out)[item] = total;
  else static_cast<Result*>(out)[item] = convert<Result>(Fold::finish(total, divisor));
}

DEVICE Total of_element(Element x, i64 position, Working centre) {
  return Fold::term(convert<Working>(convert<Taken>(x)), position, centre);
}
DEVICE Total of_total(Total x, i64, Working) { return x; }

// Writes the results, or `parts` rows of partial totals. `centres` is null, or has one for each output.
extern "C" __global__ void __launch_bounds__(THREADS)
reduce(void* out, const Element* x, const Working* centres, double divisor, const Division work) {
  fold<Element, of_element>(out, x, centres, divisor, work);
}

extern "C" __global__ void __launch_bounds__(THREADS)
reduce_parts(void* out, const Total* x, double divisor, const Division work) {
  fold<Total, of_total>(out, x, nullptr, divisor, work);
}
