// Sums in a fixed order. The program defines Element, the dtype that it is Taken in, the Total
// that accumulates, Result, THREADS and AXES.

struct Division {
  i64 outputs, terms;
  // Each output is split into `parts` partial sums, and `lanes` threads (a power of 2) make each.
  i64 parts, lanes;
  Walk<1, AXES> kept, summed;
};

// Writes `parts` rows of `outputs` sums.
extern "C" __global__ void __launch_bounds__(THREADS)
sum(Result* __restrict__ out, const Element* __restrict__ x, const Division work) {
  constexpr int DEPTH = 4;
  __shared__ Total totals[THREADS];
  const int lanes = work.lanes, lane = threadIdx.x & (lanes - 1);
  const i64 item = i64(blockIdx.x) * (THREADS / lanes) + threadIdx.x / lanes;
  const bool active = item < work.outputs * work.parts;
  const Total zero = convert<Total>(0);
  Total total = zero;
  if (active) {
    const i64 part = work.parts > 1 ? item / work.outputs : 0, pace = work.parts * lanes;
    i64 base[1];
    work.kept.locate(item - part * work.outputs, base);
    Total running[DEPTH] = {zero, zero, zero, zero};
    for (i64 first = part * lanes + lane; first < work.terms; first += DEPTH * pace) {
      // Past the end a thread reads its first term again, so that no load waits on a branch.
      Element held[DEPTH];
      UNROLL for (int step = 0; step < DEPTH; ++step) {
        const i64 term = first + step * pace;
        i64 offset[1];
        work.summed.locate(term < work.terms ? term : first, offset);
        held[step] = x[base[0] + offset[0]];
      }
      UNROLL for (int step = 0; step < DEPTH; ++step) {
        const Total term = convert<Total>(convert<Taken>(held[step]));
        running[step] = running[step] + (first + step * pace < work.terms ? term : zero);
      }
    }
    total = (running[0] + running[1]) + (running[2] + running[3]);
  }
  for (int reach = lanes / 2; reach > 0; reach /= 2) {
    // Each round writes other slots than those that the last round reads, so one barrier does.
    if (lane >= reach && lane < 2 * reach) totals[threadIdx.x] = total;
    __syncthreads();
    if (lane < reach) total = total + totals[threadIdx.x + reach];
  }
  if (active && lane == 0) out[item] = convert<Result>(total);
}
