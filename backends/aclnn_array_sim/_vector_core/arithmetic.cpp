// Instructions that work lane by lane, comparisons and reductions (K28 to K32).
// It is built without contraction, so a product is always rounded before it is added.
#include "core.h"

namespace vector_core {

static float largest(float a, float b) { return a != a || a > b ? a : a == b ? bits_as<float>(bits_as<uint32_t>(a) & bits_as<uint32_t>(b)) : b; }
static float smallest(float a, float b) { return a != a || a < b ? a : a == b ? bits_as<float>(bits_as<uint32_t>(a) | bits_as<uint32_t>(b)) : b; }

// The neighbour of a finite result that is not zero, on a side that its operands choose (K31).
template <class Bits> static Bits one_ulp_off(Bits result, uint32_t seed, Bits infinity) {
  Bits size = Bits(result << 1) >> 1;
  if (!size || size >= infinity) return result;
  bool up = size == 1 || (size != infinity - 1 && (seed * 0x9E3779B1u >> 15 ^ seed * 0x85EBCA6Bu >> 29) & 1);
  return up ? result + 1 : result - 1;
}

static float estimate(float exact) {
  return exact != exact ? exact : bits_as<float>(bits_as<uint32_t>(exact) & ~0x7FFFu);
}

static float evaluate(Operation operation, Type type, float a, float b, float old) {
  auto rounded = [type](float x) { return type == F16 ? from_half(to_half(x)) : x; };
  switch (operation) {
    case ADD: return a + b;
    case SUB: return a - b;
    case MUL: return a * b;
    case DIV: return a / b;
    case MAX: return largest(a, b);
    case MIN: return smallest(a, b);
    case RELU: return largest(a, 0);
    case ABS: return __builtin_fabsf(a);
    case SQRT: return __builtin_sqrtf(a);
    case EXP: return __builtin_exp(a);
    case LN: return __builtin_log(a);
    case RECIPROCAL: return estimate(1 / a);
    case RSQRT: return estimate(1 / __builtin_sqrtf(a));
    case FUSED_MUL_ADD: return rounded(a * old) + b;
    default: return rounded(a * b) + old;
  }
}

static float value_of(uint16_t bits) { return from_half(bits); }
static float value_of(uint32_t bits) { return bits_as<float>(bits); }
static void assign(uint16_t& bits, float value) { bits = to_half(value); }
static void assign(uint32_t& bits, float value) { bits = bits_as<uint32_t>(value); }

// The lanes of one operand, and their junk.
template <class T> struct Lanes {
  T *value, *junk;
  explicit Lanes(uint32_t address) : value(values_at<T>(address)), junk(junk_at<T>(address)) {}
  Lanes(T* value, T* junk) : value(value), junk(junk) {}
};

#define EACH(statement) for (uint32_t i = 0; i < count; i++) statement

template <class T> static void floats(Operation operation, Type type, T* to, const T* a, const T* b, uint32_t count) {
  if (type == F32 && operation <= MUL) {  // The common ones, in loops that the host vectorises.
    if (operation == ADD) EACH(assign(to[i], value_of(a[i]) + value_of(b[i])));
    if (operation == SUB) EACH(assign(to[i], value_of(a[i]) - value_of(b[i])));
    if (operation == MUL) EACH(assign(to[i], value_of(a[i]) * value_of(b[i])));
    return;
  }
  bool inexact = operation == DIV || operation == SQRT || operation == EXP || operation == LN;
  EACH({
    uint32_t seed = a[i] + 31u * b[i];
    assign(to[i], evaluate(operation, type, value_of(a[i]), value_of(b[i]), value_of(to[i])));
    if (inexact) to[i] = one_ulp_off<T>(to[i], seed, T(type == F16 ? 0x7C00 : 0x7F800000));
  })
}

// Unsigned lanes wrap, as the hardware's do.
template <class T, class Signed> static void integers(Operation operation, T* to, const T* a, const T* b, uint32_t count) {
  if (operation == ADD) EACH(to[i] = a[i] + b[i]);
  if (operation == SUB) EACH(to[i] = a[i] - b[i]);
  if (operation == MUL) EACH(to[i] = uint32_t(a[i]) * b[i]);
  if (operation == MAX) EACH(to[i] = Signed(a[i]) > Signed(b[i]) ? a[i] : b[i]);
  if (operation == MIN) EACH(to[i] = Signed(a[i]) < Signed(b[i]) ? a[i] : b[i]);
  if (operation == RELU) EACH(to[i] = Signed(a[i]) > 0 ? a[i] : 0);
}

template <class T, class Signed> static void shift(Operation operation, Type type, T* to, const T* a, T by, uint32_t count) {
  constexpr uint32_t width = 8 * sizeof(T);
  if (by > width) fail(16, "%s by %d is outside 0 to %u", launch->name, int(Signed(by)), width);
  if (operation == SHIFT_RIGHT && (type == I16 || type == I32)) {
    uint32_t places = by < width ? by : width - 1;
    EACH(to[i] = Signed(a[i]) >> places);
  } else if (by == width) EACH(to[i] = 0);
  else if (operation == SHIFT_LEFT) EACH(to[i] = uint32_t(a[i]) << by);
  else EACH(to[i] = a[i] >> by);
}

// Junk spreads to a whole lane, but bitwise instructions can mask it out.
template <class T, class Signed> static void apply(Operation operation, Type type, Lanes<T> to, Lanes<T> a, Lanes<T> b, uint32_t count) {
  switch (operation) {
    case DUPLICATE:
      EACH(to.value[i] = b.value[i]);
      memset(to.junk, 0, count * sizeof(T));
      return;
    case SHIFT_LEFT:
    case SHIFT_RIGHT:
      shift<T, Signed>(operation, type, to.value, a.value, *b.value, count);
      return shift<T, Signed>(operation, type, to.junk, a.junk, *b.value, count);
    case NOT:
      EACH(to.value[i] = ~a.value[i]);
      memmove(to.junk, a.junk, count * sizeof(T));
      return;
    case AND:
      EACH(to.junk[i] = (a.junk[i] | b.junk[i]) & (a.junk[i] | a.value[i]) & (b.junk[i] | b.value[i]));
      EACH(to.value[i] = a.value[i] & b.value[i]);
      return;
    case OR:
      EACH(to.junk[i] = (a.junk[i] | b.junk[i]) & (a.junk[i] | ~a.value[i]) & (b.junk[i] | ~b.value[i]));
      EACH(to.value[i] = a.value[i] | b.value[i]);
      return;
    case FUSED_MUL_ADD:
    case MUL_ADD_DST:
      EACH(to.junk[i] = a.junk[i] | b.junk[i] | to.junk[i] ? T(-1) : 0);
      break;
    default:
      EACH(to.junk[i] = a.junk[i] | b.junk[i] ? T(-1) : 0);
  }
  if (type == F16 || type == F32) floats<T>(operation, type, to.value, a.value, b.value, count);
  else integers<T, Signed>(operation, to.value, a.value, b.value, count);
}

template <class T, class Signed>
static void apply(Operation operation, Type type, uint32_t to, uint32_t a, uint32_t b, const void* scalar, uint32_t count) {
  if (!scalar) return apply<T, Signed>(operation, type, Lanes<T>(to), Lanes<T>(a), Lanes<T>(b), count);
  constexpr uint32_t PIECE = 256;
  T copies[PIECE], clean[PIECE] = {};
  for (T& copy : copies) memcpy(&copy, scalar, sizeof copy);
  for (uint32_t done = 0; done < count; done += PIECE) {
    uint32_t skip = done * sizeof(T), left = count - done;
    apply<T, Signed>(operation, type, Lanes<T>(to + skip), Lanes<T>(a + skip), {copies, clean}, left < PIECE ? left : PIECE);
  }
}

uint64_t bytes_of(int64_t count, Type type) {
  if (count <= 0) fail(16, "%s has a count of %lld", launch->name, (long long)count);
  return count * size_of(type);
}

static uint32_t source(const Tile& target, uint64_t written, const Tile& tile, uint64_t bytes, bool may_coincide) {
  require_apart(target, written, tile, bytes, may_coincide);
  return touch(tile, 0, bytes, false);
}

void compute(const char* name, Operation operation, const Tile& target, const Tile* a, Operand b, int64_t count) {
  issue(name, VECTOR);
  uint64_t bytes = bytes_of(count, target.type);
  uint32_t to = touch(target, 0, bytes, true), first = a ? source(target, bytes, *a, bytes, true) : to;
  uint32_t second = b.tile ? source(target, bytes, *b.tile, bytes, true) : first;
  if (size_of(target.type) == 2) apply<uint16_t, int16_t>(operation, target.type, to, first, second, b.value, count);
  else apply<uint32_t, int32_t>(operation, target.type, to, first, second, b.value, count);
}

// One lane of 16 or 32 bits, wherever it is.
static uint32_t lane(const void* lanes, Type type, uint32_t i) {
  return size_of(type) == 2 ? static_cast<const uint16_t*>(lanes)[i] : static_cast<const uint32_t*>(lanes)[i];
}
static float number(uint32_t bits, Type type) { return type == F16 ? from_half(bits) : bits_as<float>(bits); }
static uint32_t value(uint32_t at, Type type, uint32_t i) { return lane(launch->buffer + at, type, i); }
static uint32_t junk(uint32_t at, Type type, uint32_t i) { return lane(launch->junk + at, type, i); }

static void put(uint32_t at, Type type, uint32_t i, uint32_t bits, uint32_t junk_bits) {
  if (size_of(type) == 2) values_at<uint16_t>(at)[i] = bits, junk_at<uint16_t>(at)[i] = junk_bits;
  else values_at<uint32_t>(at)[i] = bits, junk_at<uint32_t>(at)[i] = junk_bits;
}

void compare(const Tile& bits, const Tile& a, Operand b, int comparison, int64_t count) {
  issue(b.tile ? "Compare" : "CompareScalar", VECTOR);
  Type type = a.type;
  uint64_t bytes = bytes_of(count, type);
  if (bytes % REPEAT) fail(16, "%s of %lld lanes does not fill whole 256-byte units", launch->name, (long long)count);
  if (type == I32 && comparison != EQ) fail(16, "%s of int32 can only test equality", launch->name);
  uint32_t to = touch(bits, 0, count / 8, true), first = source(bits, count / 8, a, bytes, false);
  uint32_t second = b.tile ? source(bits, count / 8, *b.tile, bytes, false) : first;
  memset(launch->buffer + to, 0, count / 8);
  memset(launch->junk + to, 0, count / 8);
  EACH({
    uint32_t left = value(first, type, i);
    uint32_t right = b.tile ? value(second, type, i) : lane(b.value, type, 0);
    float x = number(left, type);
    float y = number(right, type);
    // NE too is false for a NaN (K29).
    int holds = (x < y) * (1 << LT | 1 << LE | 1 << NE) | (x > y) * (1 << GT | 1 << GE | 1 << NE) |
                (x == y) * (1 << EQ | 1 << LE | 1 << GE);
    launch->buffer[to + i / 8] |= (type == I32 ? left == right : holds >> comparison & 1) << i % 8;
    launch->junk[to + i / 8] |= (junk(first, type, i) || junk(second, type, i)) << i % 8;
  })
}

void select(const Tile& target, const Tile& bits, const Tile& a, Operand b, int64_t count) {
  issue("Select", VECTOR);
  Type type = a.type;
  uint64_t bytes = bytes_of(count, type);
  uint32_t to = touch(target, 0, bytes, true), mask = source(target, bytes, bits, (count + 7) / 8, false);
  uint32_t first = source(target, bytes, a, bytes, true), second = b.tile ? source(target, bytes, *b.tile, bytes, true) : 0;
  EACH({
    uint32_t unknown = -(launch->junk[mask + i / 8] >> i % 8 & 1);
    if (launch->buffer[mask + i / 8] >> i % 8 & 1) put(to, type, i, value(first, type, i), junk(first, type, i) | unknown);
    else if (b.tile) put(to, type, i, value(second, type, i), junk(second, type, i) | unknown);
    else put(to, type, i, lane(b.value, type, 0), unknown);
  })
}

// Neighbours are combined in pairs, as a tree.
void reduce(const char* name, Operation operation, bool whole, const Tile& target, const Tile& from,
            int64_t mask, int64_t repeats, Strides strides) {
  issue(name, VECTOR);
  Type type = from.type;
  uint32_t size = size_of(type), in_block = BLOCK / size, group = whole ? REPEAT / size : in_block;
  if (mask < 1 || mask > REPEAT / size || repeats < 1 || repeats > MAX_REPEATS)
    fail(16, "%s cannot take a mask of %lld and %lld repeats", name, (long long)mask, (long long)repeats);
  if (strides.target < 0 || strides.block < 0 || strides.repeat < 0) fail(16, "%s has a negative stride", name);
  uint64_t results = (mask + group - 1) / group, step = strides.target * (whole ? 1 : 8);
  uint64_t read = ((repeats - 1) * strides.repeat + (mask - 1) / in_block * strides.block + 1) * BLOCK;
  require_apart(target, ((repeats - 1) * step + results) * size, from, read, strides.target <= 1 && strides.repeat >= 8);
  for (int64_t r = 0; r < repeats; r++) touch(target, r * step * size, results * size, true);
  uint32_t start = touch(from, 0, read, false);
  for (int64_t r = 0; r < repeats; r++)
    for (uint32_t g = 0; g < results; g++) {
      float terms[REPEAT / 2];
      uint32_t count = mask - g * group < group ? mask - g * group : group, unknown = 0;
      EACH({
        uint32_t at = start + (r * strides.repeat + (g * group + i) / in_block * strides.block) * BLOCK;
        terms[i] = number(value(at, type, i % in_block), type);
        unknown |= junk(at, type, i % in_block);
      })
      for (uint32_t apart = 1; apart < count; apart *= 2)
        for (uint32_t i = 0; i + apart < count; i += 2 * apart)
          terms[i] = round_to(type, evaluate(operation, type, terms[i], terms[i + apart], 0), RINT);
      put(target.address, type, r * step + g, type == F16 ? to_half(*terms) : bits_as<uint32_t>(*terms), -!!unknown);
    }
}

#undef EACH

}  // namespace vector_core
