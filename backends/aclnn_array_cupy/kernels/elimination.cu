// What the two Gauss-Jordan kernels share. It follows pivoting.cu. The program defines Element, its
// Real part, the order N, THREADS, the ROWS of a thread, and the MATRICES of a block.

// A block's matrices in shared memory, as lines of LINE elements that each belong to one thread.
// Global memory is read and written in order, and the odd pitch keeps lines in different banks.
template <int LINE> struct Tile {
  static constexpr unsigned PITCH = LINE | 1, SIZE = MATRICES * N * N, STEPS = (SIZE + THREADS - 1) / THREADS;
  // Whether each step of a copy moves every thread's slot by the same distance.
  static constexpr bool REGULAR = PITCH == LINE || THREADS % LINE == 0 || LINE % THREADS == 0;
  Element slots[SIZE / LINE * PITCH];

  DEVICE Element* line(unsigned number) { return slots + number * PITCH; }

  static DEVICE unsigned padded(unsigned i) { return i + i / LINE * (PITCH - LINE); }
  // Spelt as a sum where it can be, so that the step becomes a constant in the address.
  DEVICE Element& slot(unsigned step) {
    if constexpr (REGULAR) return (slots + padded(threadIdx.x))[padded(step * THREADS)];
    else return slots[padded(step * THREADS + threadIdx.x)];
  }

  static DEVICE i64 start() { return i64(blockIdx.x) * SIZE; }
  // Only the last block can lack matrices, so only it compares each index with the end.
  static DEVICE bool is_whole(i64 count) { return count - i64(blockIdx.x) * MATRICES >= MATRICES; }
  static DEVICE unsigned present(i64 count) { return count * (N * N) - start(); }
  static DEVICE bool is_inside(unsigned step) { return step < SIZE / THREADS || step * THREADS + threadIdx.x < SIZE; }

  DEVICE void load(const Element* __restrict__ x, i64 count) {
    x += start();
    if (is_whole(count)) {
      Element held[STEPS];  // All loads are in flight before the first is needed.
      UNROLL for (unsigned step = 0; step < STEPS; ++step) {
        if (is_inside(step)) held[step] = (x + threadIdx.x)[step * THREADS];
      }
      UNROLL for (unsigned step = 0; step < STEPS; ++step) {
        if (is_inside(step)) slot(step) = held[step];
      }
    } else {
      _Pragma("unroll 8") for (unsigned i = threadIdx.x; i < SIZE; i += THREADS) {
        slots[padded(i)] = i < present(count) ? x[i] : convert<Element>(0);
      }
    }
    __syncthreads();
  }

  DEVICE void store(Element* __restrict__ out, i64 count) {
    out += start();
    __syncthreads();
    // Irregular slots, unrolled in full, would stay in registers all the while since `load`.
    if (REGULAR && is_whole(count)) {
      UNROLL for (unsigned step = 0; step < STEPS; ++step) {
        if (is_inside(step)) (out + threadIdx.x)[step * THREADS] = slot(step);
      }
    } else {
      const unsigned size = is_whole(count) ? SIZE : present(count);
      _Pragma("unroll 4") for (unsigned i = threadIdx.x; i < size; i += THREADS) out[i] = slots[padded(i)];
    }
  }
};
