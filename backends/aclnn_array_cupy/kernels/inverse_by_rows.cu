// A team of threads inverts a matrix, each with one row in its registers. A team is part of a warp,
// a warp, or a block of two warps. Rows never move: the pivot row is shown in shared memory.

constexpr int TEAM = THREADS / MATRICES, IN_WARP = TEAM < 32 ? TEAM : 32;
constexpr int WIDTH = 16 / sizeof(Element), PACKS = (N + WIDTH - 1) / WIDTH;
static_assert(N <= TEAM && TEAM <= 64, "a team has a thread for each row, in at most two warps");

DEVICE void team_barrier() {
  if constexpr (TEAM > 32) __syncthreads();
  else __syncwarp();
}

struct Candidate {
  Real weight;
  int row;

  // The order is total, so all threads of a team agree.
  DEVICE void yield_to(Real other_weight, int other_row) {
    const bool better = other_weight > weight || (other_weight == weight && other_row < row);
    weight = better ? other_weight : weight;
    row = better ? other_row : row;
  }
};

DEVICE Candidate best_of_team(Candidate best, Candidate (&of_warp)[2]) {
  UNROLL for (int reach = IN_WARP / 2; reach > 0; reach /= 2) {
    const Real weight = __shfl_xor_sync(0xffffffff, best.weight, reach);
    best.yield_to(weight, __shfl_xor_sync(0xffffffff, best.row, reach));
  }
  if constexpr (TEAM > 32) {
    const int warp = threadIdx.x / 32;
    if (threadIdx.x % 32 == 0) of_warp[warp] = best;
    __syncthreads();
    best.yield_to(of_warp[1 - warp].weight, of_warp[1 - warp].row);
  }
  return best;
}

// Left to itself, ptxas spills the longest rows to fit one more block on a multiprocessor.
constexpr int RESIDENT_BLOCKS = sizeof(Element) * N > 256 ? 4 : 8;

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
invert(Element* __restrict__ out, bool* __restrict__ flags, const Element* __restrict__ x, i64 count) {
  __shared__ Tile<N> tile;
  __shared__ Pack<Element, WIDTH> shown[MATRICES][PACKS | 1];
  __shared__ int source[MATRICES][N];  // The pivot row of each step.
  __shared__ bool nonfinite[MATRICES];
  __shared__ Candidate of_warp[2];
  const int team = threadIdx.x / TEAM, row = threadIdx.x % TEAM;
  const Element zero = convert<Element>(0);
  if (row == 0) nonfinite[team] = false;
  tile.load(x, count);

  Element a[N], pivot = zero;
  bool finite = true, singular = false;
  UNROLL for (int j = 0; j < N; ++j) {
    a[j] = tile.lines[team * N + (row < N ? row : 0)][j];
    finite &= isfinite(a[j]);
  }
  if (!finite) nonfinite[team] = true;

  // Each step moves the columns one place left, so the pivot is always in a[0] and this loop need
  // not be unrolled. The place that comes free takes column source[k] of the inverse.
  int step = -1;
  _Pragma("unroll 1") for (int k = 0; k < N; ++k) {
    const Real size = weight(a[0]);
    const bool eligible = row < N && step < 0;
    const Candidate best = best_of_team({!eligible ? Real(-2) : size == size ? size : Real(-1), row}, of_warp);
    const bool chosen = best.row == row;
    singular |= best.weight == 0;
    if (chosen) {
      step = k;
      pivot = a[0];
      source[team][k] = row;
      UNROLL for (int p = 0; p < PACKS; ++p) {
        Pack<Element, WIDTH> part;
        UNROLL for (int i = 0; i < WIDTH; ++i) part.at[i] = p * WIDTH + i < N ? a[(p * WIDTH + i) % N] : zero;
        shown[team][p] = part;
      }
    }
    team_barrier();
    Element factor = zero;
    UNROLL for (int p = 0; p < PACKS; ++p) {
      const Pack<Element, WIDTH> part = shown[team][p];
      UNROLL for (int i = 0; i < WIDTH; ++i) {
        const int j = p * WIDTH + i;
        if (j == 0) factor = chosen ? zero : multiplier(a[0], part.at[0]);
        else if (j < N) a[j - 1] = eliminate(a[j], factor, part.at[i]);
      }
    }
    a[N - 1] = chosen ? convert<Element>(1) : zero - factor;
    team_barrier();
  }

  if (row < N) {
    const Element scale = row_scale(pivot, singular || nonfinite[team]);
    UNROLL for (int j = 0; j < N; ++j) tile.lines[team * N + step][source[team][j]] = a[j] * scale;
  }
  const i64 matrix = i64(blockIdx.x) * MATRICES + team;
  if (row == 0 && matrix < count) flags[matrix] = singular && !nonfinite[team];
  tile.store(out, count);
}
