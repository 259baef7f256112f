// A thread inverts a matrix in its registers.

// On sm_90, six blocks of float64 8x8 matrices fit without a spill, but ptxas by itself takes so many
// registers that only four do. Zero asks for nothing.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 900
constexpr int RESIDENT_BLOCKS = same<Element, double> && N == 8 ? 6 : 0;
#else
constexpr int RESIDENT_BLOCKS = 0;
#endif

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
invert(Element* __restrict__ out, bool* __restrict__ flags, const Element* __restrict__ x, i64 count) {
  __shared__ Tile<N * N> tile;
  tile.load(x, count);
  Element* mine = tile.line(threadIdx.x);
  const Inverted<Element, N> inverse(mine);
  const i64 matrix = i64(blockIdx.x) * MATRICES + threadIdx.x;
  if (matrix < count) flags[matrix] = inverse.singular;
  UNROLL for (int i = 0; i < N; ++i) {
    const Element scale = row_scale(inverse.pivots[i], inverse.failed);
    UNROLL for (int j = 0; j < N; ++j) mine[i * N + inverse.source[j]] = inverse.a[i][j] * scale;
  }
  tile.store(out, count);
}
