// Comparisons, selection by their bits, and reductions.
#include "core.h"

namespace vector_core {

// One lane of 16 or 32 bits, wherever it is.
static uint32_t lane(const void* lanes, Type type, uint32_t i) {
  return size_of(type) == 2 ? static_cast<const uint16_t*>(lanes)[i]
                            : static_cast<const uint32_t*>(lanes)[i];
}
static float number(uint32_t bits, Type type) {
  return type == F16 ? from_half(bits) : bits_as<float>(bits);
}
static uint32_t value(uint32_t at, Type type, uint32_t i) {
  return lane(launch->buffer + at, type, i);
}
static uint32_t junk(uint32_t at, Type type, uint32_t i) {
  return lane(launch->junk + at, type, i);
}

static void put(uint32_t at, Type type, uint32_t i, uint32_t bits, uint32_t junk_bits) {
  if (size_of(type) == 2) values_at<uint16_t>(at)[i] = bits, junk_at<uint16_t>(at)[i] = junk_bits;
  else values_at<uint32_t>(at)[i] = bits, junk_at<uint32_t>(at)[i] = junk_bits;
}

void compare(const Tile& bits, const Tile& a, Operand b, int comparison, int64_t count) {
  issue(b.tile ? "Compare" : "CompareScalar", VECTOR);
  Type type = a.type;
  uint64_t bytes = bytes_of(count, type);
  if (bytes % REPEAT)
    fail(16, "%s of %lld lanes does not fill whole 256-byte units", launch->name, (long long)count);
  if (type == I32 && comparison != EQ) fail(16, "%s of int32 can only test equality", launch->name);
  uint32_t to = touch(bits, 0, count / 8, true),
           first = read_source(bits, count / 8, a, bytes, false);
  uint32_t second = b.tile ? read_source(bits, count / 8, *b.tile, bytes, false) : first;
  memset(launch->buffer + to, 0, count / 8);
  memset(launch->junk + to, 0, count / 8);
  for (uint32_t i = 0; i < count; i++) {
    uint32_t left = value(first, type, i);
    uint32_t right = b.tile ? value(second, type, i) : lane(b.value, type, 0);
    float x = number(left, type);
    float y = number(right, type);
    // NE too is false for a NaN (K29).
    int holds = (x < y) * (1 << LT | 1 << LE | 1 << NE) | (x > y) * (1 << GT | 1 << GE | 1 << NE) |
                (x == y) * (1 << EQ | 1 << LE | 1 << GE);
    launch->buffer[to + i / 8] |= (type == I32 ? left == right : holds >> comparison & 1) << i % 8;
    launch->junk[to + i / 8] |= (junk(first, type, i) || junk(second, type, i)) << i % 8;
  }
}

void select(const Tile& target, const Tile& bits, const Tile& a, Operand b, int64_t count) {
  issue("Select", VECTOR);
  Type type = a.type;
  uint64_t bytes = bytes_of(count, type);
  uint32_t to = touch(target, 0, bytes, true),
           mask = read_source(target, bytes, bits, (count + 7) / 8, false);
  uint32_t first = read_source(target, bytes, a, bytes, true),
           second = b.tile ? read_source(target, bytes, *b.tile, bytes, true) : 0;
  for (uint32_t i = 0; i < count; i++) {
    uint32_t unknown = -(launch->junk[mask + i / 8] >> i % 8 & 1);
    if (launch->buffer[mask + i / 8] >> i % 8 & 1)
      put(to, type, i, value(first, type, i), junk(first, type, i) | unknown);
    else if (b.tile) put(to, type, i, value(second, type, i), junk(second, type, i) | unknown);
    else put(to, type, i, lane(b.value, type, 0), unknown);
  }
}

// Neighbours are combined in pairs, as a tree.
void reduce(const char* name, Operation operation, bool whole, const Tile& target, const Tile& from,
            int64_t mask, int64_t repeats, Strides strides) {
  issue(name, VECTOR);
  Type type = from.type;
  uint32_t size = size_of(type), in_block = BLOCK / size, group = whole ? REPEAT / size : in_block;
  if (mask < 1 || mask > REPEAT / size || repeats < 1 || repeats > MAX_REPEATS)
    fail(16, "%s cannot take a mask of %lld and %lld repeats", name, (long long)mask,
         (long long)repeats);
  if (strides.target < 0 || strides.block < 0 || strides.repeat < 0)
    fail(16, "%s has a negative stride", name);
  uint64_t results = (mask + group - 1) / group, step = strides.target * (whole ? 1 : 8);
  uint64_t read =
      ((repeats - 1) * strides.repeat + (mask - 1) / in_block * strides.block + 1) * BLOCK;
  require_apart(target, ((repeats - 1) * step + results) * size, from, read,
                strides.target <= 1 && strides.repeat >= 8);
  for (int64_t r = 0; r < repeats; r++) touch(target, r * step * size, results * size, true);
  uint32_t start = touch(from, 0, read, false);
  for (int64_t r = 0; r < repeats; r++)
    for (uint32_t g = 0; g < results; g++) {
      float terms[REPEAT / 2];
      uint32_t count = mask - g * group < group ? mask - g * group : group, unknown = 0;
      for (uint32_t i = 0; i < count; i++) {
        uint32_t at =
            start + (r * strides.repeat + (g * group + i) / in_block * strides.block) * BLOCK;
        terms[i] = number(value(at, type, i % in_block), type);
        unknown |= junk(at, type, i % in_block);
      }
      for (uint32_t apart = 1; apart < count; apart *= 2)
        for (uint32_t i = 0; i + apart < count; i += 2 * apart)
          terms[i] = round_to(type, evaluate(operation, type, terms[i], terms[i + apart], 0), RINT);
      put(target.address, type, r * step + g,
          type == F16 ? to_half(*terms) : bits_as<uint32_t>(*terms), -!!unknown);
    }
}

}  // namespace vector_core
