// Conversions between dtypes, in each rounding mode that the A2 has for the pair.
#include "core.h"

namespace vector_core {

// `long double` holds every int64 on x86-64 and AArch64 Linux, so a value is rounded only once.
static long double whole(long double value, int rounding) {
  switch (rounding) {
    case FLOOR: return __builtin_floorl(value);
    case CEIL: return __builtin_ceill(value);
    case AWAY: return __builtin_roundl(value);
    case TRUNC: return __builtin_truncl(value);
    case ODD: {
      long double below = __builtin_floorl(value);
      return below == value || __builtin_fmodl(below, 2) != 0 ? below : below + 1;
    }
    default: return __builtin_rintl(value);
  }
}

float round_to(Type type, long double value, int rounding) {
  if (type == F32 && rounding <= RINT) return float(value);
  if (value == 0 || value - value != 0) return float(value);
  int digits = type == F16    ? 11
               : type == BF16 ? 8
                              : 24,
      lowest = type == F16 ? -13 : -125, exponent;
  __builtin_frexpl(value, &exponent);
  int last = (exponent < lowest ? lowest : exponent) - digits;
  long double result = __builtin_ldexpl(whole(__builtin_ldexpl(value, -last), rounding), last);
  long double most = type == F16 ? 65504 : type == BF16 ? 0x1.FEp127L : 0x1.FFFFFEp127L;
  if (__builtin_fabsl(result) > most) {
    bool inwards = rounding == TRUNC || rounding == ODD || rounding == (value > 0 ? FLOOR : CEIL);
    result = inwards ? most : __builtin_infl();
  }
  return __builtin_copysignl(result, value);
}

float from_half(uint16_t bits) {
  uint32_t size = bits & 0x7FFF, sign = uint32_t(bits & 0x8000) << 16;
  if (size >= 0x7C00) return bits_as<float>(sign | 0x7F800000 | size << 13);
  return bits_as<float>(sign | size << 13) * 0x1p112f;
}

uint16_t to_half(float value) {
  uint32_t bits = bits_as<uint32_t>(value), size = bits & 0x7FFFFFFF, sign = bits >> 16 & 0x8000;
  if (size > 0x7F800000) return sign | 0x7FFF;
  if (size >= 0x477FF000) return sign | 0x7C00;
  // Adding a half leaves the last place of a subnormal result in the sum's last place.
  if (size < 0x38800000)
    return sign | (bits_as<uint32_t>(bits_as<float>(size) + 0.5f) - 0x3F000000);
  return sign | (size - 0x38000000 + 0xFFF + (size >> 13 & 1)) >> 13;
}

// The rounding modes of a pair, as bits.
static int modes_of(Type from, Type to) {
  constexpr int PLAIN = 1 << NONE,
                FIVE = 1 << RINT | 1 << FLOOR | 1 << CEIL | 1 << AWAY | 1 << TRUNC;
  switch (from) {
    case F32:
      return to == F16 ? PLAIN | FIVE | 1 << ODD
             : to == F32 || to == BF16 || to == I16 || to == I32 || to == I64 ? FIVE
                                                                              : 0;
    case F16:
      return to == F32                ? PLAIN
             : to == I8 || to == U8   ? PLAIN | FIVE
             : to == I16 || to == I32 ? FIVE
                                      : 0;
    case BF16: return to == F32 ? PLAIN : to == I32 ? FIVE : 0;
    case I8:
    case U8: return to == F16 ? PLAIN : 0;
    case I16: return to == F16 ? PLAIN | FIVE : to == F32 ? PLAIN : 0;
    case I32: return to == F32 ? PLAIN | FIVE : to == I16 || to == I64 ? PLAIN : 0;
    case I64: return to == F32 ? FIVE : to == I32 ? PLAIN : 0;
    default: return 0;
  }
}

static long double fetch(Type type, uint32_t at, uint32_t i) {
  switch (type) {
    case I8: return values_at<int8_t>(at)[i];
    case U8: return values_at<uint8_t>(at)[i];
    case I16: return values_at<int16_t>(at)[i];
    case I32: return values_at<int32_t>(at)[i];
    case I64: return values_at<int64_t>(at)[i];
    case F16: return from_half(values_at<uint16_t>(at)[i]);
    case BF16: return bits_as<float>(uint32_t(values_at<uint16_t>(at)[i]) << 16);
    default: return values_at<float>(at)[i];
  }
}

// Integers saturate, and NaN gives 0 (K28).
static uint64_t converted(long double value, Type from, Type to, int rounding) {
  if (to == F32 && from == F32)
    return bits_as<uint32_t>(float(whole(value, rounding)) + 0.0f);  // K29
  if (to == F16) return to_half(rounding <= RINT ? float(value) : round_to(to, value, rounding));
  if (to == BF16 && value != value) return 0x7FFF;
  if (to >= BF16) return bits_as<uint32_t>(round_to(to, value, rounding)) >> (to == BF16 ? 16 : 0);
  if (value != value) return 0;
  int64_t most = to == U8 ? 255 : ~uint64_t(0) >> (65 - 8 * size_of(to)),
          least = to == U8 ? 0 : -most - 1;
  value = whole(value, rounding);
  return value >= most ? most : value <= least ? least : int64_t(value);
}

// The two casts that integer-lane arithmetic is full of.
static bool cast_quickly(Type from, Type to, uint32_t source, uint32_t target, int rounding,
                         uint32_t count) {
  if (from == I32 && to == F32 && rounding <= RINT) {
    for (uint32_t i = 0; i < count; i++)
      values_at<float>(target)[i] = values_at<int32_t>(source)[i];
  } else if (from == F32 && to == I32 && rounding == TRUNC) {
    for (uint32_t i = 0; i < count; i++) {
      float x = values_at<float>(source)[i];
      values_at<int32_t>(target)[i] =
          __builtin_fabsf(x) < 0x1p31f ? int32_t(x) : converted(x, from, to, rounding);
    }
  } else return false;
  uint32_t *spoiled = junk_at<uint32_t>(target), *junk = junk_at<uint32_t>(source);
  for (uint32_t i = 0; i < count; i++) spoiled[i] = junk[i] ? ~0u : 0;
  return true;
}

void cast(const Tile& target, const Tile& source, int rounding, int64_t count) {
  static const char* const TYPES[] = {"int8",  "uint8",  "int16", "uint16",   "int32", "uint32",
                                      "int64", "uint64", "half",  "bfloat16", "float"};
  static const char* const MODES[] = {"NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD"};
  issue("Cast", VECTOR);
  Type from = source.type, to = target.type;
  if (!(modes_of(from, to) >> rounding & 1))
    fail(16, "Cast lacks %s to %s with CAST_%s on the A2", TYPES[from], TYPES[to], MODES[rounding]);
  uint32_t to_size = size_of(to), from_size = size_of(from);
  require_apart(target, bytes_of(count, to), source, bytes_of(count, from), to_size == from_size);
  uint32_t out = touch(target, 0, count * to_size, true),
           in = touch(source, 0, count * from_size, false);
  if (cast_quickly(from, to, in, out, rounding, count)) return;
  uint8_t *values = launch->buffer, *junk = launch->junk;
  for (uint32_t i = 0; i < count; i++) {
    uint64_t bits = converted(fetch(from, in, i), from, to, rounding);
    uint8_t unknown = 0;
    for (uint32_t byte = 0; byte < from_size; byte++) unknown |= junk[in + i * from_size + byte];
    for (uint32_t byte = 0; byte < to_size; byte++) {
      values[out + i * to_size + byte] = bits >> 8 * byte;
      junk[out + i * to_size + byte] = unknown ? 0xFF : 0;
    }
  }
}

}  // namespace vector_core
