// What generated kernels call. The program defines THREADS.

template <class... T> DEVICE bool are_aligned(const T*... arrays) { return (u64(arrays) | ...) % 16 == 0; }

template <int COUNT, class T> DEVICE Pack<T, COUNT> load(const T* first) {
  return *reinterpret_cast<const Pack<T, COUNT>*>(first);
}
template <class T, class... More> DEVICE void store(T* first, More... elements) {
  *reinterpret_cast<Pack<T, sizeof...(More)>*>(first) = {{elements...}};
}

// The first of each LANES threads gets the total of them all. The whole block must call it.
template <class Fold, int LANES, class T> DEVICE T across_lanes(T total) {
  UNROLL for (int reach = 1; reach < LANES && reach < 32; reach *= 2) {
    total = Fold::combine(total, from_other_lane(total, reach));
  }
  if constexpr (LANES > 32) {
    __shared__ T of_warp[THREADS / 32];
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = total;
    __syncthreads();
    if (threadIdx.x % LANES == 0) {
      UNROLL for (int warp = 1; warp < LANES / 32; ++warp) total = Fold::combine(total, of_warp[threadIdx.x / 32 + warp]);
    }
    __syncthreads();  // The next total may use the same slots.
  }
  return total;
}

// The parameters of a kernel in a CUDA graph never change, so they say where in a table to look.
struct alignas(16) Slot { u64 words[2]; };
struct Indirect {
  const Slot* slot;
  i64 shift;

  template <class T> DEVICE T number() const { return *reinterpret_cast<const T*>(slot); }
  template <class T> DEVICE T* array() const {
    T* first = reinterpret_cast<T*>(number<char*>() + shift);
#ifdef __CUDACC__
    __builtin_assume(__isGlobal(first));  // Or each access has to find out which memory it is in.
#endif
    return first;
  }
};
template <class T> DEVICE void fill(Slot& slot, T value) { *reinterpret_cast<T*>(&slot) = value; }
