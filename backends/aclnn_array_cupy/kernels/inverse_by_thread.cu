// A thread inverts a matrix in its registers.

extern "C" __global__ void __launch_bounds__(THREADS)
invert(Element* __restrict__ out, bool* __restrict__ flags, const Element* __restrict__ x, i64 count) {
  __shared__ Tile<N * N> tile;
  tile.load(x, count);
  Element* mine = tile.lines[threadIdx.x];
  const Inverted<Element, N> inverse(mine);
  const i64 matrix = i64(blockIdx.x) * MATRICES + threadIdx.x;
  if (matrix < count) flags[matrix] = inverse.singular;
  UNROLL for (int i = 0; i < N; ++i) {
    const Element scale = row_scale(inverse.pivots[i], inverse.failed);
    UNROLL for (int j = 0; j < N; ++j) mine[i * N + inverse.source[j]] = inverse.a[i][j] * scale;
  }
  tile.store(out, count);
}
