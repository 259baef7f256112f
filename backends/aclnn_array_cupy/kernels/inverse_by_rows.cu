// A team of threads inverts a matrix, each with ROWS rows in its registers. A team is part of a
// warp, a warp, or a block of two warps. Rows never move: the pivot row is shown in shared memory.

constexpr int TEAM = THREADS / MATRICES, IN_WARP = TEAM < 32 ? TEAM : 32;
constexpr int WIDTH = 16 / sizeof(Element), PACKS = (N + WIDTH - 1) / WIDTH;
static_assert(N <= TEAM * ROWS && TEAM <= 64, "a team holds every row, in at most two warps");

DEVICE void team_barrier() {
  if constexpr (TEAM > 32) __syncthreads();
  else __syncwarp();
}

// Weights are compared as integers, in which a NaN is below zero and a used row is below a NaN.
constexpr int NOT_A_NUMBER = -1, USED = -2;
DEVICE int rank_of(float weight) { return weight == weight ? int(__float_as_uint(weight)) : NOT_A_NUMBER; }
DEVICE i64 rank_of(double weight) { return weight == weight ? __double_as_longlong(weight) : NOT_A_NUMBER; }
typedef decltype(rank_of(Real())) Rank;

// Whether no thread of this team, within this warp, has more.
template <class Word> DEVICE bool is_greatest(Word mine) {
  Word most = mine;
  UNROLL for (int reach = IN_WARP / 2; reach > 0; reach /= 2) {
    const Word other = __shfl_xor_sync(0xffffffff, most, reach);
    most = other > most ? other : most;
  }
  return mine == most;
}

// True in the team's first thread of the greatest rank. Only 32 bits travel, and one vote takes
// the place of the row numbers.
DEVICE bool wins(Rank rank, Rank (&of_warp)[2]) {
  bool leads = is_greatest(int(rank >> (8 * sizeof(Rank) - 32)));
  unsigned leaders = __ballot_sync(0xffffffff, leads);
  if constexpr (sizeof(Rank) > 4) {
    if (__popc(leaders) > 32 / IN_WARP) {  // The upper halves tie in some team.
      leads &= is_greatest(leads ? unsigned(rank) : 0u);
      leaders = __ballot_sync(0xffffffff, leads);
    }
  }
  const unsigned lane = threadIdx.x % 32, earlier_in_team = (1u << lane) - (1u << lane / IN_WARP * IN_WARP);
  leads &= !(leaders & earlier_in_team);
  if constexpr (TEAM > 32) {
    const int warp = threadIdx.x / 32;
    if (leads) of_warp[warp] = rank;
    __syncthreads();
    leads &= warp == (of_warp[1] > of_warp[0]);
  }
  return leads;
}

// Left to itself, ptxas spills the longest rows to fit one more block on a multiprocessor.
constexpr int RESIDENT_BLOCKS = sizeof(Element) * N * ROWS > 256 ? 4 : 8;
// The rows of a line of the tile. A thread's rows share one if they can, to keep to their own banks.
constexpr int JOINED = N % ROWS ? 1 : ROWS;

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
invert(Element* __restrict__ out, bool* __restrict__ flags, const Element* __restrict__ x, i64 count) {
  __shared__ Tile<JOINED * N> tile;
  __shared__ Pack<Element, WIDTH> shown[MATRICES][PACKS | 1];
  __shared__ int source[MATRICES][N | 1];  // The pivot row of each step.
  __shared__ bool nonfinite[MATRICES], met_zero[MATRICES];
  __shared__ Rank of_warp[2];
  const unsigned team = threadIdx.x / TEAM, first = threadIdx.x % TEAM * ROWS;
  const Element zero = convert<Element>(0);
  const auto exists = [&](int r) { return TEAM * ROWS == N || first + r < N; };
  const auto in_tile = [&](unsigned row) { return tile.line(team * (N / JOINED) + row / JOINED) + row % JOINED * N; };
  if (first == 0) nonfinite[team] = met_zero[team] = false;
  tile.load(x, count);

  Element a[ROWS][N], pivots[ROWS];
  int steps[ROWS];  // When each row was the pivot row.
  bool finite = true;
  UNROLL for (int r = 0; r < ROWS; ++r) {
    const Element* row = JOINED > 1 ? in_tile(exists(0) ? first : 0) + r * N : in_tile(exists(r) ? first + r : 0);
    steps[r] = exists(r) ? -1 : 0;
    pivots[r] = convert<Element>(1);
    UNROLL for (int j = 0; j < N; ++j) {
      a[r][j] = row[j];
      finite &= isfinite(a[r][j]);
    }
  }
  if (!finite) nonfinite[team] = true;

  // Each step moves the columns one place left, so the pivot is always in a[r][0] and this loop
  // need not be unrolled. The place that comes free takes column source[k] of the inverse.
  _Pragma("unroll 1") for (int k = 0; k < N; ++k) {
    Rank best = USED;
    int candidate = 0;
    UNROLL for (int r = 0; r < ROWS; ++r) {
      const Rank rank = steps[r] < 0 ? rank_of(weight(a[r][0])) : USED;
      if (r == 0 || rank > best) best = rank, candidate = r;
    }
    const int shows = wins(best, of_warp) ? candidate : -1;
    if (shows >= 0) source[team][k] = first + shows;
    UNROLL for (int r = 0; r < ROWS; ++r) {
      if (shows != r) continue;
      steps[r] = k;
      pivots[r] = a[r][0];
      UNROLL for (int p = 0; p < PACKS; ++p) {
        Pack<Element, WIDTH> part;
        UNROLL for (int i = 0; i < WIDTH; ++i) part.at[i] = p * WIDTH + i < N ? a[r][(p * WIDTH + i) % N] : zero;
        shown[team][p] = part;
      }
    }
    team_barrier();
    Element factors[ROWS];
    UNROLL for (int p = 0; p < PACKS; ++p) {
      const Pack<Element, WIDTH> part = shown[team][p];
      UNROLL for (int i = 0; i < WIDTH; ++i) {
        const int j = p * WIDTH + i;
        UNROLL for (int r = 0; r < ROWS; ++r) {
          if (j == 0) {
            // A spare row is left alone: it would cancel to zeros, whose division is slow.
            const Element quotient = multiplier(a[r][0], part.at[0]);
            factors[r] = chosen(shows == r || !exists(r), zero, quotient);
          } else if (j < N) {
            a[r][j - 1] = eliminate(a[r][j], factors[r], part.at[i]);
          }
        }
      }
    }
    UNROLL for (int r = 0; r < ROWS; ++r) a[r][N - 1] = chosen(shows == r, convert<Element>(1), zero - factors[r]);
    team_barrier();
  }

  UNROLL for (int r = 0; r < ROWS; ++r) {
    if (weight(pivots[r]) == 0) met_zero[team] = true;
  }
  team_barrier();
  const bool failed = met_zero[team] | nonfinite[team];
  Element* rows[ROWS];
  UNROLL for (int r = 0; r < ROWS; ++r) {
    rows[r] = in_tile(steps[r]);
    pivots[r] = row_scale(pivots[r], failed);
  }
  UNROLL for (int j = 0; j < N; ++j) {
    const int column = source[team][j];
    UNROLL for (int r = 0; r < ROWS; ++r) {
      if (exists(r)) rows[r][column] = a[r][j] * pivots[r];
    }
  }
  const i64 matrix = i64(blockIdx.x) * MATRICES + team;
  if (first == 0 && matrix < count) flags[matrix] = met_zero[team] && !nonfinite[team];
  tile.store(out, count);
}
