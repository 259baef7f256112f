// Instructions that move lanes inside the buffer. Junk moves with them.
#include "core.h"

namespace vector_core {

static void move_lane(Launch& l, uint32_t to, uint32_t from, uint32_t size) {
  if (size == 2) memmove(l.buffer + to, l.buffer + from, 2), memmove(l.junk + to, l.junk + from, 2);
  else memmove(l.buffer + to, l.buffer + from, 4), memmove(l.junk + to, l.junk + from, 4);
}

void gather(const Tile& target, const Tile& source, const Tile& offsets, uint32_t base,
            int64_t count) {
  issue("Gather", VECTOR);
  uint32_t size = size_of(target.type);
  uint64_t bytes = bytes_of(count, target.type), low = ~uint64_t(0), high = 0, odd = base;
  if (bytes / REPEAT > MAX_REPEATS)
    fail(16, "Gather of %lld lanes is over 255 repeats", (long long)count);
  require_apart(target, bytes, offsets, 4 * count, false);
  uint32_t to = touch(target, 0, bytes, true), list = touch(offsets, 0, 4 * count, false);
  require_no_junk(list, 4 * count, "takes as an offset");
  const uint32_t* offset = values_at<uint32_t>(list);
  for (int64_t i = 0; i < count; i++) {
    odd |= offset[i];
    if (offset[i] < low) low = offset[i];
    if (offset[i] > high) high = offset[i];
  }
  if (odd % size)
    fail(20, "Gather has an offset that is not a multiple of its %u-byte lanes", size);
  // All that lies between its first lane and its last counts as read.
  Tile spanned = {touch(source, base + low, high - low + size, false), 0, source.type};
  require_apart(target, bytes, spanned, high - low + size, false);
  Launch& l = *launch;
  for (int64_t i = 0; i < count; i++)
    move_lane(l, to + i * size, source.address + base + offset[i], size);
}

// Patterns 1 and 2 keep one lane of two, 3 to 6 one of four, and 7 all.
uint64_t gather_mask(const Tile& target, const Tile& source, int pattern, int64_t repeats,
                     Strides strides) {
  issue("GatherMask", VECTOR);
  if (pattern < 1 || pattern > 7 || repeats < 1)
    fail(16, "GatherMask cannot take pattern %d and %lld repeats", pattern, (long long)repeats);
  uint32_t size = size_of(target.type), every = pattern < 3 ? 2 : pattern < 7 ? 4 : 1;
  uint32_t first = pattern < 3 ? pattern - 1 : (pattern - 3) % 4;
  uint64_t bytes = repeats * REPEAT / every,
           read = ((repeats - 1) * strides.repeat + 7 * strides.block + 1) * BLOCK;
  require_apart(target, bytes, source, read, strides.block == 1 && strides.repeat == 8);
  uint32_t to = touch(target, 0, bytes, true), from = touch(source, 0, read, false);
  Launch& l = *launch;
  for (int64_t r = 0; r < repeats; r++)
    for (uint32_t byte = first * size; byte < REPEAT; byte += every * size, to += size)
      move_lane(l, to,
                from + (r * strides.repeat + byte / BLOCK * strides.block) * BLOCK + byte % BLOCK,
                size);
  return bytes / size;
}

// Each repeat takes 8 lanes, and fills a block with each.
void broadcast(const Tile& target, const Tile& source, int64_t repeats, Strides strides) {
  issue("Brcb", VECTOR);
  uint32_t size = size_of(target.type);
  uint64_t bytes = bytes_of(8 * repeats, source.type);
  require_apart(target, ((repeats - 1) * strides.repeat + 7 * strides.block + 1) * BLOCK, source,
                bytes, false);
  uint32_t from = touch(source, 0, bytes, false);
  for (int64_t i = 0; i < 8 * repeats; i++) {
    uint32_t to =
        touch(target, (i / 8 * strides.repeat + i % 8 * strides.block) * BLOCK, BLOCK, true);
    for (uint32_t byte = 0; byte < BLOCK; byte += size)
      move_lane(*launch, to + byte, from + i * size, size);
  }
}

}  // namespace vector_core
