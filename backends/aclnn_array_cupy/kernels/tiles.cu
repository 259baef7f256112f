// Elementwise work with a transposed operand, which is read down a tile's columns and passed
// through shared memory. The program defines TRANSPOSED, with a bit for each such array.

constexpr int TILE_BITS = 10, TILE = 1 << TILE_BITS, STEPS = TILE / THREADS;

struct Tiles {
  // The output's fastest axis is `width` long. A tile has 2 ** `column_bits` of its elements.
  Offset width, height, column_bits;
  Offset across[ARRAYS], down[ARRAYS];
  // To each tile's corner. Its two further rows give the corner's column and row.
  Walk<ARRAYS + 2> corners;
};

// One word of padding in 32 keeps both a row and a column free of bank conflicts.
DEVICE int padded(int slot) { return slot + (slot >> 5); }

template <bool IS_SHARED, class T> struct Staged {
  using Element = decltype(fetch<ONE_ELEMENT, 1>(T(), 0));
  Element at[IS_SHARED ? TILE + TILE / 32 : 1];
};

#define IS_TRANSPOSED(array) bool(TRANSPOSED >> array & 1)
#define HOLD_TILE(name, array, Given, Taken, Working) \
  __shared__ Staged<IS_TRANSPOSED(array), Given> name##_tile; \
  decltype(name##_tile)::Element name##_held[STEPS];
#define LOAD_TILE(name, array, Given, Taken, Working) \
  name##_held[step] = fetch<ONE_ELEMENT, 1>(name##_given, place(array, IS_TRANSPOSED(array) ? by_column(step) : by_row(step)));
#define PUT_TILE(name, array, Given, Taken, Working) \
  if (IS_TRANSPOSED(array)) name##_tile.at[padded(by_column(step))] = name##_held[step];
#define GET_TILE(name, array, Given, Taken, Working) \
  if (IS_TRANSPOSED(array)) name##_held[step] = name##_tile.at[padded(by_row(step))];

extern "C" __global__ void __launch_bounds__(THREADS) tiles(Result* out, EACH(PARAMETER) const Tiles work) {
  Offset corner[ARRAYS + 2];
  work.corners.locate(blockIdx.x, corner);
  const int column_bits = work.column_bits, row_bits = TILE_BITS - column_bits;
  const Offset last_column = work.width - 1 - corner[ARRAYS], last_row = work.height - 1 - corner[ARRAYS + 1];
  // A slot is a row-major position in the tile.
  const auto by_row = [&](int step) { return step * THREADS + int(threadIdx.x); };
  const auto by_column = [&](int step) {
    return (by_row(step) & ((1 << row_bits) - 1)) << column_bits | by_row(step) >> row_bits;
  };
  const auto column_of = [&](int slot) { return slot & ((1 << column_bits) - 1); };
  // Beyond the array's edge, the edge is read again.
  const auto place = [&](int array, int slot) {
    return corner[array] + at_most<Offset>(column_of(slot), last_column) * work.across[array]
                         + at_most<Offset>(slot >> column_bits, last_row) * work.down[array];
  };
  EACH(HOLD_TILE)
  UNROLL for (int step = 0; step < STEPS; ++step) { EACH(LOAD_TILE) }
  UNROLL for (int step = 0; step < STEPS; ++step) { EACH(PUT_TILE) }
  __syncthreads();
  UNROLL for (int step = 0; step < STEPS; ++step) {
    const int i = 0, slot = by_row(step);
    EACH(GET_TILE)
    EACH(TAKE)
    if (column_of(slot) <= last_column && slot >> column_bits <= last_row) out[place(0, slot)] = convert<Result>(EXPRESSION);
  }
}
