// The one launch before a call to cuSOLVER or cuBLAS, which are shown no infinity or NaN.
// It follows walk.cu. The program defines the Given type, the Element that the library takes, its
// Real part, and THREADS.

// How `items` matrices or vectors are shared out. Each has `parts`, and each part has a team of
// 2**`team_bits` threads in one warp. So a flag for each part needs no atomics, and no clearing.
struct Split { i64 items, size, parts, part_size, team_bits; };

// A thread's share of a split. Spare threads have no elements, but take part in every exchange.
struct Share {
  int team, lane;
  i64 part, item, first, end;
  bool exists;

  DEVICE explicit Share(const Split& split) {
    const i64 thread = THREAD_NUMBER;
    team = 1 << split.team_bits;
    lane = thread & (team - 1);
    part = thread >> split.team_bits;
    exists = part < split.items * split.parts;
    item = exists ? part / split.parts : 0;
    const i64 start = part % split.parts * split.part_size;
    first = start + lane;
    end = exists ? at_most(start + split.part_size, split.size) : 0;
  }

  // True in one thread of each matrix or vector.
  DEVICE bool leads() const { return exists && first == 0; }

  template <class T> DEVICE T sum(T mine) const {
    for (int reach = team / 2; reach; reach /= 2) mine = mine + from_other_lane(mine, reach);
    return mine;
  }

  template <class T> DEVICE T product(T mine) const {
    for (int reach = team / 2; reach; reach /= 2) mine = mine * from_other_lane(mine, reach);
    return mine;
  }

  // Whether `screen` flagged any of the parts of one matrix or vector.
  DEVICE bool any(const bool* flags, i64 which, i64 parts) const {
    int found = 0;
    for (i64 i = lane; i < parts; i += team) found |= flags[which * parts + i];
    return sum(found);
  }
};

// Copies `x` in row-major order. A part that holds an infinity or NaN is flagged, and becomes zeros.
// If `order` is not zero, only the lower triangles of matrices of that order count.
extern "C" __global__ void __launch_bounds__(THREADS)
screen(Element* __restrict__ out, bool* __restrict__ nonfinite, const Given* __restrict__ x, Split split,
       Walk<1> walk, i64 order) {
  const Share share(split);
  const Element zero = convert<Element>(0);
  const i64 start = share.item * split.size;
  int bad = 0;
  _Pragma("unroll 4") for (i64 i = share.first; i < share.end; i += share.team) {
    Offset place[1];
    walk.locate(Offset(start + i), place);
    const Element value = order && i % order > i / order ? zero : convert<Element>(x[place[0]]);
    bad |= !isfinite(value);
    out[start + i] = value;
  }
  bad = share.sum(bad);
  if (share.exists && share.lane == 0) nonfinite[share.part] = bad;
  for (i64 i = share.first; bad && i < share.end; i += share.team) out[start + i] = zero;
}
