// Copies between global memory and the buffer, scalar access, and races in global memory.
#include "core.h"

namespace vector_core {

constexpr uint32_t MAX_ROWS = 4095, MAX_ROW_BYTES = 2097151;  // K21

static void note(const uint8_t* low, uint64_t bytes) {
  Launch& l = *launch;
  if (l.transfer_count == l.transfer_room) {
    l.transfer_room = 2 * l.transfer_room + 1024;
    l.transfers = static_cast<Transfer*>(realloc(l.transfers, l.transfer_room * sizeof(Transfer)));
    if (!l.transfers) fail(21, "the kernel copies more rows than the host has memory to follow");
  }
  uint32_t order = l.transfer_count++;
  l.transfers[order] = {low,   low + bytes,    l.core, uint32_t(l.pipe), l.issued.done[l.pipe],
                        order, l.known[l.pipe]};
}

// The host's address for a row. `valid` becomes the number of its bytes that are inside the array.
static uint8_t* locate(uint64_t address, int64_t bytes, int64_t& valid) {
  bool writes = launch->pipe == STORES;
  const char* verb = writes ? "stores" : "loads";
  uint64_t argument = (address >> WINDOW_BITS) - 1;
  if (argument >= uint64_t(launch->region_count) || !launch->regions[argument].host)
    fail(21, "%s %s through an address that is in no argument", launch->name, verb);
  const Region& region = launch->regions[argument];
  long long start = address % (uint64_t(1) << WINDOW_BITS) - WINDOW_ORIGIN;
  if (start < 0 || start + bytes > region.size + (writes ? 0 : region.spare))
    fail(21, "%s %s bytes %lld to %lld of argument %d, past the end of its %lld", launch->name,
         verb, start, start + (long long)bytes, int(argument), (long long)region.size);
  if (writes && !region.writable)
    fail(21, "%s stores through argument %d, which is const", launch->name, int(argument));
  valid = start > region.size ? 0 : start + bytes > region.size ? region.size - start : bytes;
  if (valid) note(region.host + start, valid);
  (writes ? launch->report->stored : launch->report->loaded) += bytes;
  return region.host + start;
}

static void check_rows(const Rows& rows, Type type) {
  if (!rows.count || rows.count > MAX_ROWS || !rows.bytes || rows.bytes > MAX_ROW_BYTES)
    fail(21, "DataCopyPad cannot copy %u rows of %u bytes", rows.count, rows.bytes);
  if (rows.bytes % size_of(type))
    fail(21, "DataCopyPad has a row of %u bytes, which splits an element", rows.bytes);
}

void load(const Tile& target, const void* source, Rows rows, Padding padding) {
  issue("DataCopyPad", LOADS);
  check_rows(rows, target.type);
  uint32_t size = size_of(target.type), left = padding.left * size, right = padding.right * size;
  if (left > BLOCK || right > BLOCK) fail(21, "DataCopyPad pads a row with over 32 bytes");
  uint64_t row = whole_blocks(left + rows.bytes + right);
  for (uint64_t i = 0; i < rows.count; i++) {
    uint32_t at = touch(target, i * (row + uint64_t(rows.target_gap) * BLOCK), row, true);
    int64_t valid;
    const uint8_t* from =
        locate(uint64_t(source) + i * (uint64_t(rows.bytes) + rows.source_gap), rows.bytes, valid);
    memset(launch->junk + at, 0xFF, row);
    // With no padding asked for on either side, the rest of the last block is dummy data.
    if (padding.fills && (left || right))
      for (uint32_t byte = 0; byte < row; byte += size)
        if (byte < left || byte >= left + rows.bytes) {
          memcpy(launch->buffer + at + byte, padding.value, size);
          memset(launch->junk + at + byte, 0, size);
        }
    memcpy(launch->buffer + at + left, from, valid);
    memset(launch->junk + at + left, 0, valid);
  }
}

void store(const void* target, const Tile& source, Rows rows) {
  issue("DataCopyPad", STORES);
  check_rows(rows, source.type);
  for (uint64_t i = 0; i < rows.count; i++) {
    uint32_t at = touch(source, i * (whole_blocks(rows.bytes) + uint64_t(rows.source_gap) * BLOCK),
                        rows.bytes, false);
    int64_t valid;
    uint8_t* to =
        locate(uint64_t(target) + i * (uint64_t(rows.bytes) + rows.target_gap), rows.bytes, valid);
    require_no_junk(at, rows.bytes, "stores");
    memcpy(to, launch->buffer + at, rows.bytes);
  }
}

void get_value(const Tile& tile, uint32_t index, void* value) {
  issue("GetValue", SCALAR);
  uint32_t size = size_of(tile.type), at = touch(tile, uint64_t(index) * size, size, false);
  require_no_junk(at, size, "reads");
  memcpy(value, launch->buffer + at, size);
}

void set_value(const Tile& tile, uint32_t index, const void* value) {
  issue("SetValue", SCALAR);
  uint32_t size = size_of(tile.type), at = touch(tile, uint64_t(index) * size, size, true);
  memcpy(launch->buffer + at, value, size);
  memset(launch->junk + at, 0, size);
}

void get_global(const void* source, uint32_t bytes, void* value) {
  issue("GetValue", SCALAR);
  int64_t valid;
  const uint8_t* from = locate(uint64_t(source), bytes, valid);
  if (valid < bytes) fail(21, "GetValue reads junk past the end of an array");
  memcpy(value, from, bytes);
}

static void check_pair(const Transfer& a, const Transfer& b) {
  if (a.core != b.core)
    fail(27, "cores %u and %u use the same global memory, and one of them stores to it", a.core,
         b.core);
  const Transfer &earlier = a.order < b.order ? a : b, &later = a.order < b.order ? b : a;
  if (earlier.pipe == STORES && later.pipe == SCALAR)
    fail(22,
         "GetValue reads global memory that this kernel stored, through a cache that may be stale");
  if (later.after.done[earlier.pipe] < earlier.time)
    fail(earlier.pipe == later.pipe ? 26 : 24,
         "a %s follows a %s of the same global memory, with nothing to order them",
         later.pipe == STORES ? "store" : "load", earlier.pipe == STORES ? "store" : "load");
}

static int by_start(const void* a, const void* b) {
  const uint8_t *x = static_cast<const Transfer*>(a)->low,
                *y = static_cast<const Transfer*>(b)->low;
  return (x > y) - (x < y);
}

// Finds every store that overlaps another transfer.
void check_transfers() {
  Transfer* all = launch->transfers;
  size_t count = launch->transfer_count, stores = 0;
  ptrdiff_t longest = 0;
  for (size_t i = 0; i < count; i++)
    if (all[i].pipe == STORES) {
      Transfer found = all[i];
      all[i] = all[stores];
      all[stores++] = found;
      if (longest < found.high - found.low) longest = found.high - found.low;
    }
  if (stores) qsort(all, stores, sizeof *all, by_start);
  for (size_t i = 0; i < count; i++) {
    size_t first = 0;
    for (size_t end = stores; first < end;) {
      size_t middle = (first + end) / 2;
      if (all[middle].low + longest <= all[i].low) first = middle + 1;
      else end = middle;
    }
    for (size_t j = first; j < stores && j < i && all[j].low < all[i].high; j++)
      if (all[i].low < all[j].high) check_pair(all[i], all[j]);
  }
}

}  // namespace vector_core
