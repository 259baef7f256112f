// Running totals along the middle axis of a row-major array, in a fixed order. The program defines
// Element, the dtype that it is Taken in, the Total that accumulates, Result, OPERATOR and THREADS.

struct Lines {
  i64 outer, length, inner;
  // Each line is cut into `parts` of `stretch` elements, and `lanes` threads (a power of 2) take each.
  i64 parts, stretch, lanes;
};

// Left alone, the compiler takes so many registers that too few loads are in flight.
constexpr int RESIDENT_BLOCKS = sizeof(Total) > 8 ? 2 : 4;

// `before` has a row for each line: the running totals of all its parts but the last.
// What stands in for elements past the end of a line spoils only its last total, which nobody needs.
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
scan(Result* __restrict__ out, const Element* __restrict__ x, const Total* before, const Lines work) {
  constexpr int DEPTH = 8;
  __shared__ Total of_warp[2][THREADS / 32];
  const int lanes = work.lanes, lane = threadIdx.x & (lanes - 1), width = at_most(lanes, 32);
  const i64 number = i64(blockIdx.x) * (THREADS / lanes) + threadIdx.x / lanes;
  // Idle threads repeat the first item, since all have to reach each shuffle and barrier.
  const bool active = number < work.outer * work.parts * work.inner;
  const i64 item = active ? number : 0, row = item / work.inner, column = item % work.inner;
  const i64 part = row % work.parts, plane = row / work.parts;
  const i64 start = (plane * work.length + part * work.stretch) * work.inner + column;
  const i64 length = at_most(work.stretch, work.length - part * work.stretch);
  bool carries = part > 0;
  Total carry = carries ? before[(plane * work.inner + column) * (work.parts - 1) + part - 1] : Total{};
  int turn = 0;
  for (i64 done = 0; done < work.stretch; done += DEPTH * lanes, turn ^= 1) {
    // A warp takes DEPTH neighbouring runs, of an element for each lane.
    const i64 first = done + lane / 32 * 32 * DEPTH + lane % 32;
    const int left = at_most<i64>(at_least<i64>(length - first, 0), DEPTH * 32);
    const i64 place = start + first * work.inner, pace = width * work.inner;
    Element held[DEPTH] = {};
    const Element* source = x + place;
    UNROLL for (int step = 0; step < DEPTH; ++step, source += pace) {
      if (step * width < left) held[step] = *source;
    }
    Total running[DEPTH], totals[DEPTH];
    UNROLL for (int step = 0; step < DEPTH; ++step) running[step] = totals[step] = convert<Total>(convert<Taken>(held[step]));
    _Pragma("unroll 1") for (int reach = 1; reach < width; reach *= 2) {
      UNROLL for (int step = 0; step < DEPTH; ++step) {
        const Total other = from_other_lane(totals[step], reach);
        if (lane & reach) running[step] = other OPERATOR running[step];
        totals[step] = totals[step] OPERATOR other;
      }
    }
    Total total = totals[0];
    UNROLL for (int step = 1; step < DEPTH; ++step) {
      running[step] = total OPERATOR running[step];
      total = total OPERATOR totals[step];
    }
    Total prefix = carry;
    bool has_prefix = carries;
    if (lanes > 32) {
      // The rounds take turns between two rows of slots, so one barrier does.
      if (lane % 32 == 0) of_warp[turn][threadIdx.x / 32] = total;
      __syncthreads();
      _Pragma("unroll 1") for (int warp = 0; warp < lanes / 32; ++warp) {
        if (warp == lane / 32) prefix = carry, has_prefix = carries;
        total = of_warp[turn][(threadIdx.x - lane) / 32 + warp];
        carry = carries ? carry OPERATOR total : total, carries = true;
      }
    } else carry = carries ? carry OPERATOR total : total, carries = true;
    Result* target = out + place;
    UNROLL for (int step = 0; step < DEPTH; ++step, target += pace) {
      if (has_prefix) running[step] = prefix OPERATOR running[step];
      if (active && step * width < left) *target = convert<Result>(running[step]);
    }
  }
}
