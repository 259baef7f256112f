// The state of one launch. Cores run one after another, and each instruction runs as it is issued;
// clocks then tell whether the hardware would have been bound to that order.
#pragma once
#include <setjmp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

namespace vector_core {

constexpr uint32_t BLOCK = 32, REPEAT = 256, MAX_REPEATS = 255;
constexpr uint32_t USABLE = 188416;  // K19
constexpr int FLAG_IDS = 6;          // K25
// The kernel sees each array through a window of its own, so no stray address lands in another.
constexpr int WINDOW_BITS = 48;
constexpr uint64_t WINDOW_ORIGIN = uint64_t(1) << (WINDOW_BITS - 1);

// What one pointer argument may reach. Loads get junk from the `spare` bytes after it.
struct Region {
  uint8_t* host;
  int64_t size, spare, writable;
};

struct Report {
  int64_t instructions, vector_bytes, loaded, stored, rule;
  char message[400];
};

// For each pipe, how many of its instructions are known to have finished.
struct Clock {
  uint32_t done[PIPES];
};

// One row of a copy to or from global memory.
struct Transfer {
  const uint8_t *low, *high;
  uint32_t core, pipe, time, order;
  Clock after;
};

struct Launch {
  alignas(BLOCK) uint8_t buffer[USABLE];
  // A bit is set for each bit of the buffer that has no defined value.
  alignas(BLOCK) uint8_t junk[USABLE];
  // For each pipe and block, the last instruction that wrote it, and the last that read it.
  uint32_t written[PIPES][USABLE / BLOCK], read[PIPES][USABLE / BLOCK];
  Clock issued, known[PIPES], flags[PIPES][PIPES][FLAG_IDS];
  bool raised[PIPES][PIPES][FLAG_IDS], begun;
  // The instruction in hand.
  const char* name;
  Pipe pipe;
  uint32_t core, cores, dirty;
  const Region* regions;
  int64_t region_count;
  Transfer* transfers;
  size_t transfer_count, transfer_room;
  Report* report;
  jmp_buf exit;
};

extern thread_local Launch* launch;

inline uint32_t size_of(Type type) { return "\1\1\2\2\4\4\10\10\2\2\4"[type]; }
inline uint64_t whole_blocks(uint64_t bytes) { return (bytes + BLOCK - 1) / BLOCK * BLOCK; }

void issue(const char* name, Pipe pipe);
// The bytes of `count` lanes, which must be some.
uint64_t bytes_of(int64_t count, Type type);
// Checks that the instruction in hand may use these bytes of a tile now, and gives their address.
uint32_t touch(const Tile& tile, uint64_t start, uint64_t bytes, bool writes);
void require_no_junk(uint32_t address, uint32_t bytes, const char* use);
// Checks the target of a vector instruction against one source (K23).
void require_apart(const Tile& target, uint64_t written, const Tile& source, uint64_t read,
                   bool may_coincide);
// `require_apart`, and `touch` for a read.
uint32_t read_source(const Tile& target, uint64_t written, const Tile& tile, uint64_t bytes,
                     bool may_coincide);
void check_transfers();

float evaluate(Operation, Type, float a, float b, float old);
float round_to(Type type, long double value, int rounding);

template <class T> T* values_at(uint32_t address) {
  return reinterpret_cast<T*>(launch->buffer + address);
}
template <class T> T* junk_at(uint32_t address) {
  return reinterpret_cast<T*>(launch->junk + address);
}

template <class To, class From> To bits_as(From value) {
  To result;
  memcpy(&result, &value, sizeof result);
  return result;
}

}  // namespace vector_core
