// What the two Gauss-Jordan kernels share. It follows pivoting.cu. The program defines Element, its
// Real part, the order N, THREADS, and the MATRICES of a block.

// A block's matrices in shared memory, as lines of LINE elements that each belong to one thread.
// Global memory is read and written in order, and the odd pitch keeps lines in different banks.
template <int LINE> struct Tile {
  static constexpr int PITCH = LINE | 1, SIZE = MATRICES * N * N, STEPS = (SIZE + THREADS - 1) / THREADS;
  Element lines[SIZE / LINE][PITCH];

  static DEVICE i64 start() { return i64(blockIdx.x) * SIZE; }
  static DEVICE unsigned present(i64 count) {
    const i64 left = count * (N * N) - start();
    return left < SIZE ? left : SIZE;
  }

  DEVICE void load(const Element* __restrict__ x, i64 count) {
    const unsigned size = present(count);
    x += start();
    Element held[STEPS];  // All loads are in flight before the first is needed.
    UNROLL for (int step = 0; step < STEPS; ++step) {
      const unsigned i = step * THREADS + threadIdx.x;
      held[step] = i < size ? x[i] : convert<Element>(0);
    }
    UNROLL for (int step = 0; step < STEPS; ++step) {
      const unsigned i = step * THREADS + threadIdx.x;
      if (SIZE % THREADS == 0 || i < SIZE) lines[i / LINE][i % LINE] = held[step];
    }
    __syncthreads();
  }

  DEVICE void store(Element* __restrict__ out, i64 count) const {
    const unsigned size = present(count);
    out += start();
    __syncthreads();
    // Unrolled in full, this would keep the indices of `load` in registers all the while.
    _Pragma("unroll 8") for (unsigned i = threadIdx.x; i < size; i += THREADS) out[i] = lines[i / LINE][i % LINE];
  }
};
