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
  Offset strides[ROWS][AXES];

  // How many elements from its first one each array has each of these numbers, which it uses up.
  // Several at once share the tests of the rank.
  template <int COUNT> DEVICE void locate(Offset (&numbers)[COUNT], Offset (&offsets)[COUNT][ROWS]) const {
    UNROLL for (int i = 0; i < COUNT; ++i) {
      UNROLL for (int array = 0; array < ROWS; ++array) offsets[i][array] = 0;
    }
    UNROLL for (int axis = 0; axis < AXES; ++axis) {
      if (axis + 1 == AXES || axis + 1 >= rank) {
        UNROLL for (int i = 0; i < COUNT; ++i) advance(offsets[i], axis, numbers[i]);
        break;
      }
      UNROLL for (int i = 0; i < COUNT; ++i) {
        const Offset rest = lengths[axis].quotient(numbers[i]);
        advance(offsets[i], axis, numbers[i] - rest * lengths[axis].value);
        numbers[i] = rest;
      }
    }
  }

  DEVICE void locate(Offset number, Offset (&offsets)[ROWS]) const {
    Offset numbers[1] = {number}, found[1][ROWS];
    locate(numbers, found);
    UNROLL for (int array = 0; array < ROWS; ++array) offsets[array] = found[0][array];
  }

  DEVICE void advance(Offset (&offsets)[ROWS], int axis, Offset position) const {
    UNROLL for (int array = 0; array < ROWS; ++array) offsets[array] += position * strides[array][axis];
  }
};
