// Instructions that work lane by lane (K28 to K32).
// It is built without contraction, so a product is always rounded before it is added.
#include "core.h"

namespace vector_core {

static float largest(float a, float b) {
  return a != a || a > b ? a
         : a == b        ? bits_as<float>(bits_as<uint32_t>(a) & bits_as<uint32_t>(b))
                         : b;
}
static float smallest(float a, float b) {
  return a != a || a < b ? a
         : a == b        ? bits_as<float>(bits_as<uint32_t>(a) | bits_as<uint32_t>(b))
                         : b;
}

// The neighbour of a finite result that is not zero, on a side that its operands choose (K31).
template <class Bits> static Bits one_ulp_off(Bits result, uint32_t seed, Bits infinity) {
  Bits size = Bits(result << 1) >> 1;
  if (!size || size >= infinity) return result;
  bool up = size == 1 ||
            (size != infinity - 1 && (seed * 0x9E3779B1u >> 15 ^ seed * 0x85EBCA6Bu >> 29) & 1);
  return up ? result + 1 : result - 1;
}

static float estimate(float exact) {
  return exact != exact ? exact : bits_as<float>(bits_as<uint32_t>(exact) & ~0x7FFFu);
}

float evaluate(Operation operation, Type type, float a, float b, float old) {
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

#define EACH(statement) \
  for (uint32_t i = 0; i < count; i++) statement

template <class T>
static void floats(Operation operation, Type type, T* to, const T* a, const T* b, uint32_t count) {
  if (type == F32 && operation <= MUL) {  // The common ones, in loops that the host vectorises.
    if (operation == ADD) EACH(assign(to[i], value_of(a[i]) + value_of(b[i])));
    if (operation == SUB) EACH(assign(to[i], value_of(a[i]) - value_of(b[i])));
    if (operation == MUL) EACH(assign(to[i], value_of(a[i]) * value_of(b[i])));
    return;
  }
  bool inexact = operation == DIV || operation == SQRT || operation == EXP || operation == LN;
  for (uint32_t i = 0; i < count; i++) {
    uint32_t seed = a[i] + 31u * b[i];
    assign(to[i], evaluate(operation, type, value_of(a[i]), value_of(b[i]), value_of(to[i])));
    if (inexact) to[i] = one_ulp_off<T>(to[i], seed, T(type == F16 ? 0x7C00 : 0x7F800000));
  }
}

// Unsigned lanes wrap, as the hardware's do.
template <class T, class Signed>
static void integers(Operation operation, T* to, const T* a, const T* b, uint32_t count) {
  if (operation == ADD) EACH(to[i] = a[i] + b[i]);
  if (operation == SUB) EACH(to[i] = a[i] - b[i]);
  if (operation == MUL) EACH(to[i] = uint32_t(a[i]) * b[i]);
  if (operation == MAX) EACH(to[i] = Signed(a[i]) > Signed(b[i]) ? a[i] : b[i]);
  if (operation == MIN) EACH(to[i] = Signed(a[i]) < Signed(b[i]) ? a[i] : b[i]);
  if (operation == RELU) EACH(to[i] = Signed(a[i]) > 0 ? a[i] : 0);
}

template <class T, class Signed>
static void shift(Operation operation, Type type, T* to, const T* a, T by, uint32_t count) {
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
template <class T, class Signed>
static void apply(Operation operation, Type type, Lanes<T> to, Lanes<T> a, Lanes<T> b,
                  uint32_t count) {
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
      EACH(to.junk[i] =
               (a.junk[i] | b.junk[i]) & (a.junk[i] | a.value[i]) & (b.junk[i] | b.value[i]));
      EACH(to.value[i] = a.value[i] & b.value[i]);
      return;
    case OR:
      EACH(to.junk[i] =
               (a.junk[i] | b.junk[i]) & (a.junk[i] | ~a.value[i]) & (b.junk[i] | ~b.value[i]));
      EACH(to.value[i] = a.value[i] | b.value[i]);
      return;
    case FUSED_MUL_ADD:
    case MUL_ADD_DST: EACH(to.junk[i] = a.junk[i] | b.junk[i] | to.junk[i] ? T(-1) : 0); break;
    default: EACH(to.junk[i] = a.junk[i] | b.junk[i] ? T(-1) : 0);
  }
  if (type == F16 || type == F32) floats<T>(operation, type, to.value, a.value, b.value, count);
  else integers<T, Signed>(operation, to.value, a.value, b.value, count);
}

template <class T, class Signed>
static void apply(Operation operation, Type type, uint32_t to, uint32_t a, uint32_t b,
                  const void* scalar, uint32_t count) {
  if (!scalar)
    return apply<T, Signed>(operation, type, Lanes<T>(to), Lanes<T>(a), Lanes<T>(b), count);
  constexpr uint32_t PIECE = 256;
  T copies[PIECE], clean[PIECE] = {};
  for (T& copy : copies) memcpy(&copy, scalar, sizeof copy);
  for (uint32_t done = 0; done < count; done += PIECE) {
    uint32_t skip = done * sizeof(T), left = count - done;
    apply<T, Signed>(operation, type, Lanes<T>(to + skip), Lanes<T>(a + skip), {copies, clean},
                     left < PIECE ? left : PIECE);
  }
}

uint64_t bytes_of(int64_t count, Type type) {
  if (count <= 0) fail(16, "%s has a count of %lld", launch->name, (long long)count);
  return count * size_of(type);
}

uint32_t read_source(const Tile& target, uint64_t written, const Tile& tile, uint64_t bytes,
                     bool may_coincide) {
  require_apart(target, written, tile, bytes, may_coincide);
  return touch(tile, 0, bytes, false);
}

void compute(const char* name, Operation operation, const Tile& target, const Tile* a, Operand b,
             int64_t count) {
  issue(name, VECTOR);
  uint64_t bytes = bytes_of(count, target.type);
  uint32_t to = touch(target, 0, bytes, true),
           first = a ? read_source(target, bytes, *a, bytes, true) : to;
  uint32_t second = b.tile ? read_source(target, bytes, *b.tile, bytes, true) : first;
  if (size_of(target.type) == 2)
    apply<uint16_t, int16_t>(operation, target.type, to, first, second, b.value, count);
  else apply<uint32_t, int32_t>(operation, target.type, to, first, second, b.value, count);
}

#undef EACH

}  // namespace vector_core
