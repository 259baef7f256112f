// A thread inverts a matrix in its registers. Every index is a constant once the loops are
// unrolled, so rows are exchanged by selecting, never by addressing.

template <class T> DEVICE void exchange_if(bool wanted, T& a, T& b) {
  const T first = a, second = b;
  a = wanted ? second : first;
  b = wanted ? first : second;
}
template <class T> DEVICE void exchange_if(bool wanted, Complex<T>& a, Complex<T>& b) {
  exchange_if(wanted, a.re, b.re);
  exchange_if(wanted, a.im, b.im);
}

extern "C" __global__ void __launch_bounds__(THREADS)
invert(Element* __restrict__ out, bool* __restrict__ flags, const Element* __restrict__ x, i64 count) {
  __shared__ Tile<N * N> tile;
  tile.load(x, count);
  Element* mine = tile.lines[threadIdx.x];
  Element a[N][N], pivots[N];
  int source[N];  // Which row of the input each row began as.
  bool finite = true, singular = false;
  UNROLL for (int i = 0; i < N; ++i) {
    source[i] = i;
    UNROLL for (int j = 0; j < N; ++j) {
      a[i][j] = mine[i * N + j];
      finite &= isfinite(a[i][j]);
    }
  }
  UNROLL for (int k = 0; k < N; ++k) {
    UNROLL for (int i = 0; i < N; ++i) {
      if (i <= k) continue;
      const bool better = weight(a[i][k]) > weight(a[k][k]);
      exchange_if(better, source[k], source[i]);
      UNROLL for (int j = 0; j < N; ++j) exchange_if(better, a[k][j], a[i][j]);
    }
    pivots[k] = a[k][k];
    singular |= weight(pivots[k]) == 0;
    // Column k is finished with, and from now on holds column source[k] of the inverse.
    a[k][k] = convert<Element>(1);
    UNROLL for (int i = 0; i < N; ++i) {
      if (i == k) continue;
      const Element factor = multiplier(a[i][k], pivots[k]);
      a[i][k] = convert<Element>(0);
      UNROLL for (int j = 0; j < N; ++j) a[i][j] = eliminate(a[i][j], factor, a[k][j]);
    }
  }
  UNROLL for (int i = 0; i < N; ++i) {
    const Element scale = row_scale(pivots[i], singular || !finite);
    UNROLL for (int j = 0; j < N; ++j) mine[i * N + source[j]] = a[i][j] * scale;
  }
  const i64 matrix = i64(blockIdx.x) * MATRICES + threadIdx.x;
  if (matrix < count) flags[matrix] = singular && finite;
  tile.store(out, count);
}
