// The two kernels that serve every elementwise call. The program defines the WIDTH of a pack.

struct Run { Share packs; Offset tail; };

// For row-major arrays that start on a 16-byte boundary. A block of its own takes the tail.
extern "C" __global__ void __launch_bounds__(THREADS) packed(Result* out, EACH(PARAMETER) const Run work) {
  if (work.tail && blockIdx.x + 1 == gridDim.x) {
    if (threadIdx.x >= work.tail) return;
    Offset offsets[1][ARRAYS];
    UNROLL for (Offset& offset : offsets[0]) offset = work.packs.items * WIDTH + threadIdx.x;
    compute<1, ONE_ELEMENT>(out, EACH(ARGUMENT) offsets, 1);
    return;
  }
  Offset numbers[DEPTH], offsets[DEPTH][ARRAYS];
  const int count = work.packs.take(numbers);
  if (count <= 0) return;
  UNROLL for (int step = 0; step < DEPTH; ++step) {
    UNROLL for (Offset& offset : offsets[step]) offset = numbers[step] * WIDTH;
  }
  compute<WIDTH, ONE_PACK * 0x55555555u>(out, EACH(ARGUMENT) offsets, count);
}

extern "C" __global__ void __launch_bounds__(THREADS) strided(Result* out, EACH(PARAMETER) const Sweep work) {
  sweep<1, ONE_ELEMENT>(out, EACH(ARGUMENT) work);
}
