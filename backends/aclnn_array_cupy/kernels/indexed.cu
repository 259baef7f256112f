// Reads and writes by trusted indices. The program defines BYTES of an element, PICKS index
// arrays, and THREADS. The walk's rows are the plain array, the indexed one, and each index.

using Element = Pack<unsigned char, BYTES>;
using Route = Walk<PICKS + 2>;
struct Indices { const i64* arrays[PICKS]; };
// What each index is multiplied by, in the indexed array and in the table of winners.
struct Steps { i64 indexed[PICKS], table[PICKS]; };
struct Place { i64 plain, indexed, table; };

DEVICE Place place_of(i64 number, const Indices& indices, const Steps& steps, const Route& walk) {
  Offset offsets[PICKS + 2];
  walk.locate(number, offsets);
  Place place = {offsets[0], offsets[1], 0};
  UNROLL for (int pick = 0; pick < PICKS; ++pick) {
    const i64 index = indices.arrays[pick][offsets[pick + 2]];
    place.indexed += index * steps.indexed[pick];
    place.table += index * steps.table[pick];
  }
  return place;
}

extern "C" __global__ void __launch_bounds__(THREADS)
gather(Element* __restrict__ out, const Element* __restrict__ x, const Indices indices,
       i64 size, const Steps steps, const Route walk) {
  if (THREAD_NUMBER >= size) return;
  const Place place = place_of(THREAD_NUMBER, indices, steps, walk);
  out[place.plain] = x[place.indexed];
}

// With `winners`, each `row` of values is written only if it is the one that the table names.
extern "C" __global__ void __launch_bounds__(THREADS)
scatter(Element* target, const Element* values, const i64* winners, i64 row, const Indices indices,
        i64 size, const Steps steps, const Route walk) {
  if (THREAD_NUMBER >= size) return;
  const Place place = place_of(THREAD_NUMBER, indices, steps, walk);
  if (!winners || winners[place.table] == THREAD_NUMBER / row) target[place.indexed] = values[place.plain];
}

// Enters the number of the last row that names each place. The first round leaves any of them
// there, so the table needs no clearing, and only repeated indices cost an atomic in the second.
extern "C" __global__ void __launch_bounds__(THREADS)
claim(i64* winners, i64 round, const Indices indices, i64 size, const Steps steps, const Route walk) {
  const i64 number = THREAD_NUMBER;
  if (number >= size) return;
  i64* const winner = winners + place_of(number, indices, steps, walk).table;
  if (round == 0) *winner = number;
  else if (*winner < number) atomicMax(winner, number);
}
