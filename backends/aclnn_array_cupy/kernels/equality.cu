// array_equal in one pass that stops early. The program defines Element, the Working type that
// is compared, THREADS, WIDTH elements a load and DEPTH loads a thread.
// A single block writes the answer. Several find it set to true, and only ever clear it.

DEVICE bool differ(Element first, Element second, bool equal_nan) {
  const Working a = convert<Working>(first), b = convert<Working>(second);
  return (a != b) & !(equal_nan & (a != a) & (b != b));
}

// Calls `differs_in(start)` for this block's tiles, until any block has found a difference.
template <int TILE, class Test> DEVICE void search(volatile bool* equal, i64 size, Test differs_in) {
  const bool alone = gridDim.x == 1, leader = threadIdx.x == 0;
  for (i64 start = i64(blockIdx.x) * TILE; start < size; start += i64(gridDim.x) * TILE) {
    // One thread asks for the whole block, or this byte would be the bottleneck.
    const bool settled = leader && !alone && !*equal;
    if (__syncthreads_or(differs_in(start) | settled)) {
      if (leader) *equal = false;
      return;
    }
  }
  if (leader && alone) *equal = true;
}

// For row-major arrays that start on a 16-byte boundary.
extern "C" __global__ void __launch_bounds__(THREADS)
packed(bool* equal, const Element* a, const Element* b, i64 size, bool equal_nan) {
  typedef Pack<Element, WIDTH> Packed;
  constexpr int TILE = THREADS * DEPTH * WIDTH;
  search<TILE>(equal, size, [&](i64 start) {
    bool found = false;
    if (start + TILE > size) {
      for (i64 i = start + threadIdx.x; i < size; i += THREADS) found |= differ(a[i], b[i], equal_nan);
      return found;
    }
    Packed left[DEPTH], right[DEPTH];
    UNROLL for (int step = 0; step < DEPTH; ++step) {
      left[step] = reinterpret_cast<const Packed*>(a + start)[step * THREADS + threadIdx.x];
      right[step] = reinterpret_cast<const Packed*>(b + start)[step * THREADS + threadIdx.x];
    }
    UNROLL for (int step = 0; step < DEPTH; ++step) {
      UNROLL for (int i = 0; i < WIDTH; ++i) found |= differ(left[step].at[i], right[step].at[i], equal_nan);
    }
    return found;
  });
}

extern "C" __global__ void __launch_bounds__(THREADS)
strided(bool* equal, const Element* a, const Element* b, i64 size, bool equal_nan, const Walk<2> walk) {
  search<THREADS * DEPTH>(equal, size, [&](i64 start) {
    bool found = false;
    UNROLL for (int step = 0; step < DEPTH; ++step) {
      const i64 index = start + step * THREADS + threadIdx.x;
      Offset offsets[2];
      walk.locate(index < size ? index : start, offsets);
      found |= differ(a[offsets[0]], b[offsets[1]], equal_nan);
    }
    return found;
  });
}
