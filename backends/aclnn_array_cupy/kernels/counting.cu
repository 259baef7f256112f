// Tallies and histograms. It follows search.cu. The program defines the Total of a bin, i64 or
// double, and the Count in which a block keeps its own share of one.

// A block's first bins are private to it, so that many values in few bins do not queue for memory.
constexpr int PRIVATE_BINS = 32768 / sizeof(Count), DEPTH = 4;

template <class T> DEVICE void add_atomically(T* total, T term) {
  if constexpr (same<T, i64>) atomicAdd(reinterpret_cast<u64*>(total), u64(term));
  else atomicAdd(total, term);
}

template <class T> struct Term { T key; Count amount; };

// `read` gives term number `i`, and `bin_of` its key's bin or -1. Each amount is worth `scale`.
template <class Read, class Bin>
DEVICE void count(Total* totals, i64 step, i64 bins, i64 size, Total scale, Read read, Bin bin_of) {
  __shared__ Count counts[PRIVATE_BINS];
  const auto add_to_total = [&](i64 bin, Count amount) {
    if constexpr (same<Total, i64>) add_atomically(totals + bin * step, Total(u64(amount) * u64(scale)));
    else add_atomically(totals + bin * step, Total(amount * scale));
  };
  const int kept = at_most<i64>(bins, PRIVATE_BINS);
  for (int bin = threadIdx.x; bin < kept; bin += THREADS) counts[bin] = 0;
  __syncthreads();
  for (i64 first = i64(blockIdx.x) * (THREADS * DEPTH) + threadIdx.x; first < size; first += i64(gridDim.x) * (THREADS * DEPTH)) {
    decltype(read(0)) held[DEPTH];
    UNROLL for (int i = 0; i < DEPTH; ++i) held[i] = read(at_most(first + i * THREADS, size - 1));
    UNROLL for (int i = 0; i < DEPTH; ++i) {
      if (first + i * THREADS >= size) break;
      const i64 bin = bin_of(held[i].key);
      if (bin >= kept) add_to_total(bin, held[i].amount);
      else if (bin >= 0) add_atomically(counts + bin, held[i].amount);
    }
  }
  __syncthreads();
  for (int bin = threadIdx.x; bin < kept; bin += THREADS) {
    if (counts[bin] != 0) add_to_total(bin, counts[bin]);
  }
}

// With a Count of 32 bits, which a card adds fastest, all the weights are one and the same.
extern "C" __global__ void __launch_bounds__(THREADS)
tally(Total* totals, const Total* weights, const i64* keys,
      i64 totals_step, i64 weights_step, i64 keys_step, i64 bins, i64 size) {
  constexpr bool COUNTS = same<Count, unsigned>;
  const auto read = [&](i64 i) { return Term<i64>{keys[i * keys_step], COUNTS ? Count(1) : Count(weights[i * weights_step])}; };
  count(totals, totals_step, bins, size, COUNTS ? weights[0] : Total(1), read, [](i64 key) { return key; });
}

// `totals` start at zero. Only the last bin includes its upper edge.
extern "C" __global__ void __launch_bounds__(THREADS)
histogram(Total* totals, const Element* x, const Element* edges, i64 x_step, i64 bins, i64 size) {
  const auto edge = [&](i64 i) { return convert<Working>(edges[i]); };
  const Working lowest = edge(0), highest = edge(bins);
  const float bins_per_unit = float(bins) / (float(highest) - float(lowest));
  const auto read = [&](i64 i) { return Term<Element>{x[i * x_step], 1}; };
  count(totals, 1, bins, size, 1, read, [&](Element key) -> i64 {
    const Working value = convert<Working>(key);
    if (sorts_before(value, lowest) || sorts_before(highest, value)) return -1;
    // Edges are most often evenly spaced, and then a guess saves the search.
    const float guess = (float(value) - float(lowest)) * bins_per_unit;
    if (guess >= 0 && guess < float(bins)) {
      const i64 bin = at_most(i64(guess), bins - 1);
      if (edge(bin) <= value && value < edge(bin + 1)) return bin;
    }
    return insertion_point(edges + 1, bins - 1, value, true);
  });
}
