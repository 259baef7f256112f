// One expression for every element. The program defines:
//   EXPRESSION  in the operands' names
//   EACH(DO)    DO(name, array, Given, Taken, Working) for each operand: its row of the walk, its
//               parameter (a pointer, or a scalar by value), its dtype in the call, and the type
//               that the expression sees
//   Result, THREADS, ARRAYS and AXES of the walk, WIDTH elements a load, DEPTH loads a thread
// `out` may be an operand, so a thread reads all that it needs before it writes.

template <class T> DEVICE T element(const T* array, i64 offset) { return array[offset]; }
template <class T> DEVICE T element(T scalar, i64) { return scalar; }

template <class T> DEVICE Pack<T, WIDTH> pack(const T* array, i64 index) {
  return reinterpret_cast<const Pack<T, WIDTH>*>(array)[index];
}
template <class T> DEVICE Pack<T, WIDTH> pack(T scalar, i64) {
  Pack<T, WIDTH> copies;
  UNROLL for (int i = 0; i < WIDTH; ++i) copies.at[i] = scalar;
  return copies;
}

#define PARAMETER(name, array, Given, Taken, Working) Given name##_given,
#define TAKE(name, Taken, Working, value) const Working name = convert<Working>(convert<Taken>(value));

#define HOLD_PACKS(name, array, Given, Taken, Working) decltype(pack(name##_given, 0)) name##_held[DEPTH];
#define LOAD_PACK(name, array, Given, Taken, Working) name##_held[step] = pack(name##_given, first + step * THREADS);
#define TAKE_PACKED(name, array, Given, Taken, Working) TAKE(name, Taken, Working, name##_held[step].at[i])
#define TAKE_SINGLE(name, array, Given, Taken, Working) TAKE(name, Taken, Working, element(name##_given, index))

// For row-major arrays that start on a 16-byte boundary.
extern "C" __global__ void __launch_bounds__(THREADS) packed(Result* out, EACH(PARAMETER) i64 size) {
  constexpr int TILE = THREADS * DEPTH * WIDTH;
  const i64 start = i64(blockIdx.x) * TILE;
  if (start + TILE > size) {
    for (i64 index = start + threadIdx.x; index < size; index += THREADS) {
      EACH(TAKE_SINGLE)
      out[index] = convert<Result>(EXPRESSION);
    }
    return;
  }
  const i64 first = start / WIDTH + threadIdx.x;
  EACH(HOLD_PACKS)
  UNROLL for (int step = 0; step < DEPTH; ++step) { EACH(LOAD_PACK) }
  UNROLL for (int step = 0; step < DEPTH; ++step) {
    Pack<Result, WIDTH> results;
    UNROLL for (int i = 0; i < WIDTH; ++i) {
      EACH(TAKE_PACKED)
      results.at[i] = convert<Result>(EXPRESSION);
    }
    reinterpret_cast<Pack<Result, WIDTH>*>(out)[first + step * THREADS] = results;
  }
}

#define HOLD(name, array, Given, Taken, Working) decltype(element(name##_given, 0)) name##_held[DEPTH];
#define LOAD(name, array, Given, Taken, Working) name##_held[step] = element(name##_given, offsets[array]);
#define TAKE_HELD(name, array, Given, Taken, Working) TAKE(name, Taken, Working, name##_held[step])

extern "C" __global__ void __launch_bounds__(THREADS)
strided(Result* out, EACH(PARAMETER) i64 size, const Walk<ARRAYS, AXES> walk) {
  const i64 first = i64(blockIdx.x) * (THREADS * DEPTH) + threadIdx.x;
  if (first >= size) return;
  i64 targets[DEPTH];
  EACH(HOLD)
  UNROLL for (int step = 0; step < DEPTH; ++step) {
    // Past the end a thread reads its first element again, so that no load waits on a branch.
    const i64 index = first + step * THREADS;
    i64 offsets[ARRAYS];
    walk.locate(index < size ? index : first, offsets);
    targets[step] = offsets[0];
    EACH(LOAD)
  }
  UNROLL for (int step = 0; step < DEPTH; ++step) {
    if (first + step * THREADS >= size) break;
    EACH(TAKE_HELD)
    out[targets[step]] = convert<Result>(EXPRESSION);
  }
}
