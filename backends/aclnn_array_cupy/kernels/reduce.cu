// Reduces in a fixed order. The program defines Element, the dtype that it is Taken in, the FOLD
// and its Working type, Result and THREADS. One load brings TERMS terms of one output, or a term
// each of OUTPUTS neighbouring outputs.

using Fold = FOLD<Working>;
using Total = Fold::Total;
static_assert(sizeof(Total) <= 32, "the host reserves this much for each partial total");

// Every thread gets at least one load, so no fold needs an identity.
struct Division {
  // There are `items` packs of outputs, of which each takes `loads`, split into `parts`.
  Offset items, loads, parts;
  // A block has `columns` items, with `lanes` threads each. Neighbouring threads read neighbouring
  // memory: they are columns if `across`, and otherwise lanes, which are then a power of 2.
  Offset columns, lanes, across;
  // From one element of a pack to the next: in the outputs if `across`, else in the positions.
  Offset step;
  // Rows that may start off a pack's boundary have `edge` terms outside their packs, `edges` in all.
  Offset edges;
  Divisor edge, neighbours, blocks_of_part;
  // Each has the operand's offsets, and then the output's number or the term's position.
  Walk<2> kept, folded;
};

// The elements from here to the start of a pack.
template <int COUNT, class T> DEVICE Offset to_pack(const T* place) { return (0 - u64(place)) / sizeof(T) % COUNT; }

// Takes whole rounds of DEPTH loads from `first` on. With no branch among them, all are in flight.
template <int DEPTH, int ALONG, int ACROSS, class T, Total term(T, i64, Working)>
DEVICE void fold_rounds(Total (&totals)[ACROSS], const T* __restrict__ x, const Working (&centres)[ACROSS],
                        Offset start, Offset& first, const Division& work) {
  constexpr int COUNT = ALONG * ACROSS;
  const Offset pace = work.parts * work.lanes;
  _Pragma("unroll 1") for (; first + (DEPTH - 1) * pace < work.loads; first += DEPTH * pace) {
    Offset numbers[DEPTH], places[DEPTH][2];
    UNROLL for (int step = 0; step < DEPTH; ++step) numbers[step] = first + step * pace;
    work.folded.locate(numbers, places);
    Pack<T, COUNT> held[DEPTH];
    UNROLL for (int step = 0; step < DEPTH; ++step) {
      const Offset skipped = to_pack<ALONG>(x + places[step][0]);
      held[step] = *reinterpret_cast<const Pack<T, COUNT>*>(x + (places[step][0] + skipped));
      places[step][1] += skipped * work.step;
    }
    // Adding up a round before it joins the total keeps long sums accurate.
    Total round[ACROSS];
    UNROLL for (int step = 0; step < DEPTH; ++step) {
      UNROLL for (int i = 0; i < COUNT; ++i) {
        const int output = i % ACROSS;
        const Total next = term(held[step].at[i], places[step][1] + i / ACROSS * work.step, centres[output]);
        round[output] = step == 0 && i < ACROSS ? next : Fold::combine(round[output], next);
      }
    }
    UNROLL for (int i = 0; i < ACROSS; ++i) totals[i] = first == start ? round[i] : Fold::combine(totals[i], round[i]);
  }
}

template <int ALONG, int ACROSS, class T, Total term(T, i64, Working)>
DEVICE void fold_loads(Total (&totals)[ACROSS], const T* __restrict__ x, const Working (&centres)[ACROSS],
                       Offset start, const Division& work) {
  Offset first = start;
  if constexpr (ALONG * ACROSS * sizeof(T) <= 4) fold_rounds<8, ALONG, ACROSS, T, term>(totals, x, centres, start, first, work);
  fold_rounds<4, ALONG, ACROSS, T, term>(totals, x, centres, start, first, work);
  fold_rounds<1, ALONG, ACROSS, T, term>(totals, x, centres, start, first, work);
  if constexpr (ALONG > 1) {
    const Offset packs = work.folded.lengths[0].value, pace = work.parts * work.lanes;
    for (Offset number = start; number < work.edges; number += pace) {
      const Offset row = work.edge.quotient(number);
      Offset column = number - row * work.edge.value, place[2];
      work.folded.locate(row * packs, place);
      if (column >= to_pack<ALONG>(x + place[0])) column += packs * ALONG;
      totals[0] = Fold::combine(totals[0], term(x[place[0] + column], place[1] + column * work.step, centres[0]));
    }
  }
}

// The first lane of each column gets the totals of them all.
template <int ACROSS> DEVICE void fold_lanes(Total (&totals)[ACROSS], int lane, const Division& work) {
  __shared__ Total slots[ACROSS][THREADS];
  int lanes = work.lanes, distance = work.columns;
  if (!work.across) {
    for (int reach = 1; reach < lanes && reach < 32; reach *= 2) {
      UNROLL for (Total& total : totals) total = Fold::combine(total, from_other_lane(total, reach));
    }
    lanes /= 32, lane /= 32, distance = 32;
  }
  int reach = THREADS / 2;
  while (reach >= lanes && reach > 0) reach /= 2;
  for (; reach > 0; reach /= 2) {
    // Each round writes other slots than those that the last round reads, so one barrier does.
    if (lane >= reach && lane < 2 * reach) {
      UNROLL for (int i = 0; i < ACROSS; ++i) slots[i][threadIdx.x] = totals[i];
    }
    __syncthreads();
    if (lane < reach && lane + reach < lanes) {
      UNROLL for (int i = 0; i < ACROSS; ++i) totals[i] = Fold::combine(totals[i], slots[i][threadIdx.x + reach * distance]);
    }
  }
}

template <int ALONG, int ACROSS, class T, Total term(T, i64, Working)>
DEVICE void fold(void* out, const T* x, const Working* centres, double divisor, const Division& work) {
  const int far = work.neighbours.quotient(threadIdx.x), near = threadIdx.x - far * work.neighbours.value;
  const int lane = work.across ? far : near, column = work.across ? near : far;
  const Offset part = work.blocks_of_part.quotient(blockIdx.x);
  const Offset item = (blockIdx.x - part * work.blocks_of_part.value) * work.columns + column;
  const bool active = item < work.items && lane < work.lanes;
  Offset base[2];
  work.kept.locate(active ? item : 0, base);
  Total totals[ACROSS] = {};
  if (active) {
    Working own[ACROSS];
    UNROLL for (int i = 0; i < ACROSS; ++i) own[i] = centres ? centres[base[1] + i * work.step] : convert<Working>(0);
    fold_loads<ALONG, ACROSS, T, term>(totals, x + base[0], own, part * work.lanes + lane, work);
  }
  fold_lanes(totals, lane, work);
  if (!active || lane != 0) return;
  UNROLL for (int i = 0; i < ACROSS; ++i) {
    const Offset output = base[1] + i * work.step;
    if (work.parts > 1) static_cast<Total*>(out)[output * work.parts + part] = totals[i];
    else static_cast<Result*>(out)[output] = convert<Result>(Fold::finish(totals[i], divisor));
  }
}

DEVICE Total of_element(Element x, i64 position, Working centre) {
  return Fold::term(convert<Working>(convert<Taken>(x)), position, centre);
}
DEVICE Total of_total(Total x, i64, Working) { return x; }

// Writes the results, or a row of partial totals for each. `centres` is null, or has one for each.
extern "C" __global__ void __launch_bounds__(THREADS)
reduce(void* out, const Element* x, const Working* centres, double divisor, const Division work) {
  fold<TERMS, OUTPUTS, Element, of_element>(out, x, centres, divisor, work);
}

extern "C" __global__ void __launch_bounds__(THREADS)
reduce_parts(void* out, const Total* x, double divisor, const Division work) {
  fold<1, 1, Total, of_total>(out, x, nullptr, divisor, work);
}
