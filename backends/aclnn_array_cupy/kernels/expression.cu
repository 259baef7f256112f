// One expression for every element: what the elementwise kernels share. The program defines:
//   EXPRESSION  in the operands' names
//   EACH(DO)    DO(name, array, Given, Taken, Working) for each operand: its row of the walk, its
//               parameter (a pointer, or a scalar by value), its dtype in the call, and the type
//               that the expression sees
//   Result, THREADS, the ARRAYS of the walk, and the DEPTH loads that a thread has in flight
// `out` may be an operand, so a thread reads all that it needs before it writes.

#define PARAMETER(name, array, Given, Taken, Working) Given name##_given,
#define ARGUMENT(name, array, Given, Taken, Working) name##_given,

// How a thread reads an operand for COUNT neighbouring results.
enum Load { ONE_ELEMENT, ONE_PACK, EACH_ELEMENT };

template <Load, int COUNT, class T> DEVICE T fetch(T scalar, Offset) { return scalar; }
template <Load HOW, int COUNT, class T> DEVICE auto fetch(const T* array, Offset offset) {
  if constexpr (HOW == ONE_ELEMENT) return array[offset];
  else if constexpr (HOW == ONE_PACK) return *reinterpret_cast<const Pack<T, COUNT>*>(array + offset);
  else {
    Pack<T, COUNT> elements;
    UNROLL for (int i = 0; i < COUNT; ++i) elements.at[i] = (array + offset)[i];
    return elements;
  }
}

template <class T> DEVICE T nth(const T& element, int) { return element; }
template <class T, int COUNT> DEVICE T nth(const Pack<T, COUNT>& pack, int i) { return pack.at[i]; }

#define FETCH(name, array) fetch<Load(LOADS >> 2 * array & 3), COUNT>(name##_given, offsets[step][array])
#define HOLD(name, array, Given, Taken, Working) decltype(fetch<Load(LOADS >> 2 * array & 3), COUNT>(name##_given, 0)) name##_held[STEPS];
#define LOAD(name, array, Given, Taken, Working) name##_held[step] = FETCH(name, array);
#define TAKE(name, array, Given, Taken, Working) const Working name = convert<Working>(convert<Taken>(nth(name##_held[step], i)));

// A thread's work: COUNT results at each of the first `count` offsets. The others repeat one of
// those, so that no load waits on a branch. LOADS has two bits, a `Load`, for each array.
template <int COUNT, unsigned LOADS, int STEPS>
DEVICE void compute(Result* out, EACH(PARAMETER) const Offset (&offsets)[STEPS][ARRAYS], int count) {
  EACH(HOLD)
  UNROLL for (int step = 0; step < STEPS; ++step) { EACH(LOAD) }
  UNROLL for (int step = 0; step < STEPS; ++step) {
    if (step >= count) break;
    Pack<Result, COUNT> results;
    UNROLL for (int i = 0; i < COUNT; ++i) {
      EACH(TAKE)
      results.at[i] = convert<Result>(EXPRESSION);
    }
    *reinterpret_cast<Pack<Result, COUNT>*>(out + offsets[step][0]) = results;
  }
}

// Of `items`, each block takes `depth` for each thread: fewer than DEPTH if the card has room.
struct Share {
  Offset items, depth;

  // Returns how many of the numbers are this thread's.
  DEVICE int take(Offset (&numbers)[DEPTH]) const {
    const Offset first = Offset(blockIdx.x) * THREADS * depth + threadIdx.x;
    const Offset rounds = (items - first + (THREADS - 1)) / THREADS;
    const int count = rounds < depth ? rounds : depth;
    UNROLL for (int step = 0; step < DEPTH; ++step) numbers[step] = step < count ? first + step * THREADS : first;
    return count;
  }
};

struct Sweep { Share share; Walk<ARRAYS> walk; };

template <int COUNT, unsigned LOADS> DEVICE void sweep(Result* out, EACH(PARAMETER) const Sweep& work) {
  Offset numbers[DEPTH], offsets[DEPTH][ARRAYS];
  const int count = work.share.take(numbers);
  if (count <= 0) return;
  work.walk.locate(numbers, offsets);
  compute<COUNT, LOADS>(out, EACH(ARGUMENT) offsets, count);
}
