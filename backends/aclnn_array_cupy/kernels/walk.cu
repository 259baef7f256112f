// From an element's number to its place in several arrays. The program defines AXES, and Offset,
// which is `int` wherever every number and place fits one.

// A card has no instruction for division. In 32 bits, a multiplication and a shift do it.
struct Divisor {
  Offset value, multiplier, shift;

  DEVICE Offset quotient(Offset n) const {
    if constexpr (sizeof(Offset) == 8) return u64(n) / u64(value);
    else return (unsigned(u64(unsigned(n)) * unsigned(multiplier) >> 32) + unsigned(n)) >> shift;
  }
};

// The shared shape of several arrays, and the strides of each. The fastest axis comes first.
template <int ROWS> struct Walk {
  Offset rank;
  Divisor lengths[AXES];
  // The slowest axis, which needs no division, stands apart.
  Offset strides[AXES - 1][ROWS], slowest[ROWS];

  // How many elements from its first one each array has each of these numbers, which it uses up.
  // Several at once share the tests of the rank.
  template <int COUNT> DEVICE void locate(Offset (&numbers)[COUNT], Offset (&offsets)[COUNT][ROWS]) const {
    UNROLL for (int i = 0; i < COUNT; ++i) {
      UNROLL for (int row = 0; row < ROWS; ++row) offsets[i][row] = 0;
    }
    UNROLL for (int axis = 0; axis + 1 < AXES; ++axis) {
      if (axis + 1 >= rank) break;
      UNROLL for (int i = 0; i < COUNT; ++i) {
        const Offset rest = lengths[axis].quotient(numbers[i]);
        advance(offsets[i], numbers[i] - rest * lengths[axis].value, strides[axis]);
        numbers[i] = rest;
      }
    }
    UNROLL for (int i = 0; i < COUNT; ++i) advance(offsets[i], numbers[i], slowest);
  }

  DEVICE void locate(Offset number, Offset (&offsets)[ROWS]) const {
    Offset numbers[1] = {number}, found[1][ROWS];
    locate(numbers, found);
    UNROLL for (int row = 0; row < ROWS; ++row) offsets[row] = found[0][row];
  }

  static DEVICE void advance(Offset (&offsets)[ROWS], Offset position, const Offset (&steps)[ROWS]) {
    UNROLL for (int row = 0; row < ROWS; ++row) offsets[row] += position * steps[row];
  }
};
