// Launches, and the order of the four pipes: flags, barriers, and the hazards that they prevent.
#include <stdarg.h>
#include <stdio.h>

#include "core.h"

namespace vector_core {

thread_local Launch* launch;

static const char* const PIPE_NAMES[] = {"S", "V", "MTE2", "MTE3"};

void fail(int rule, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(launch->report->message, sizeof launch->report->message, format, arguments);
  va_end(arguments);
  launch->report->rule = rule;
  longjmp(launch->exit, 1);
}

Tile tile_at(uint32_t address, uint64_t bytes, Type type) {
  constexpr uint32_t MOST = (1 << 28) - 1;
  return {address, bytes < MOST ? uint32_t(bytes) : MOST, type};
}

void begin() { launch->begun = true; }
int64_t block_index() { return launch->core; }
int64_t block_count() { return launch->cores; }

static void learn(Clock& clock, const Clock& other) {
  for (int pipe = 0; pipe < PIPES; pipe++)
    if (clock.done[pipe] < other.done[pipe]) clock.done[pipe] = other.done[pipe];
}

static bool& flag(int from, int to, int id) {
  if (id < 0 || id >= FLAG_IDS) fail(25, "flag id %d is reserved, or does not exist", id);
  return launch->raised[from][to][id];
}

void set_flag(int from, int to, int id) {
  if (flag(from, to, id))
    fail(25, "flag %s_%s %d is set twice", PIPE_NAMES[from], PIPE_NAMES[to], id);
  flag(from, to, id) = true;
  Clock& carried = launch->flags[from][to][id] = launch->known[from];
  carried.done[from] = launch->issued.done[from];
}

void wait_flag(int from, int to, int id) {
  if (!flag(from, to, id))
    fail(25, "waits for ever for flag %s_%s %d, which is not set", PIPE_NAMES[from], PIPE_NAMES[to],
         id);
  flag(from, to, id) = false;
  learn(launch->known[to], launch->flags[from][to][id]);
  if (to != SCALAR) return;
  // The scalar unit issues every instruction, so all pipes wait with it.
  Clock waited = launch->known[SCALAR];
  waited.done[SCALAR] = 0;
  for (Clock& clock : launch->known) learn(clock, waited);
}

void barrier(int pipe) {
  if (pipe == SCALAR) fail(26, "the scalar pipe takes no barrier");
  if (pipe != PIPES) launch->known[pipe].done[pipe] = launch->issued.done[pipe];
  else
    for (Clock& clock : launch->known) clock = launch->issued;
}

void issue(const char* name, Pipe pipe) {
  Launch& l = *launch;
  if (!l.begun) fail(16, "%s comes before InitSocState", name);
  if (pipe == SCALAR) l.known[SCALAR].done[SCALAR] = l.issued.done[SCALAR];
  l.name = name;
  l.pipe = pipe;
  l.issued.done[pipe]++;
  l.report->instructions += pipe == VECTOR;
}

// Fails if an instruction of `other` that used these blocks may still be running.
static void require_finished(const uint32_t* times, uint32_t first, uint32_t end, int other,
                             const char* does, const char* did) {
  Launch& l = *launch;
  uint32_t done = l.known[l.pipe].done[other], last = l.issued.done[other] - (other == l.pipe),
           late = 0;
  if (done >= last) return;
  for (uint32_t block = first; block < end; block++)
    late |= (times[block] > done) & (times[block] <= last);
  if (!late) return;
  while (times[first] <= done || times[first] > last) first++;
  const char *theirs = PIPE_NAMES[other], *ours = PIPE_NAMES[l.pipe];
  if (other == l.pipe)
    fail(26, "%s %s address %u, which %s %s, with no PipeBarrier<PIPE_%s> between", l.name, does,
         first * BLOCK, theirs, did, ours);
  fail(24, "%s %s address %u, which %s %s, with no %s_%s flag between", l.name, does, first * BLOCK,
       theirs, did, theirs, ours);
}

// An instruction touches its target first: only the latest reader of a block is kept, and one that
// works in place would otherwise hide an earlier reader.
uint32_t touch(const Tile& tile, uint64_t start, uint64_t bytes, bool writes) {
  Launch& l = *launch;
  if (l.pipe != SCALAR && tile.address % BLOCK)
    fail(20, "%s has an operand at address %u, which is not a multiple of 32", l.name,
         tile.address);
  if (uint64_t(tile.address) + tile.size > USABLE)
    fail(19, "%s has a tensor of %u bytes at %u, past the buffer's %u", l.name, tile.size,
         tile.address, USABLE);
  if (start + bytes > (l.pipe == SCALAR ? tile.size : whole_blocks(tile.size)))
    fail(19, "%s reaches byte %llu of a tensor of %u bytes", l.name,
         (unsigned long long)(start + bytes), tile.size);
  uint32_t address = tile.address + start, first = address / BLOCK,
           end = whole_blocks(address + bytes) / BLOCK;
  for (int other = 0; other < PIPES; other++) {
    require_finished(l.written[other], first, end, other, writes ? "writes" : "reads", "wrote");
    if (writes) require_finished(l.read[other], first, end, other, "writes", "read");
  }
  uint32_t *times = (writes ? l.written : l.read)[l.pipe], now = l.issued.done[l.pipe];
  for (uint32_t block = first; block < end; block++) times[block] = now;
  if (writes && l.dirty < end * BLOCK) l.dirty = end * BLOCK;
  if (writes && l.pipe == VECTOR) l.report->vector_bytes += bytes;
  return address;
}

void require_no_junk(uint32_t address, uint32_t bytes, const char* use) {
  const uint8_t* junk = launch->junk + address;
  uint8_t any = 0;
  for (uint32_t i = 0; i < bytes; i++) any |= junk[i];
  if (!any) return;
  while (!*junk) junk++;
  fail(19, "%s %s junk from address %d: it comes from memory that nothing wrote", launch->name, use,
       int(junk - launch->junk));
}

void require_apart(const Tile& target, uint64_t written, const Tile& source, uint64_t read,
                   bool may_coincide) {
  if (may_coincide && target.address == source.address) return;
  if (target.address < source.address + read && source.address < target.address + written)
    fail(23, "%s writes at %u, which overlaps its source at %u", launch->name, target.address,
         source.address);
}

static void end_core() {
  for (int from = 0; from < PIPES; from++)
    for (int to = 0; to < PIPES; to++)
      for (int id = 0; id < FLAG_IDS; id++)
        if (flag(from, to, id))
          fail(25, "flag %s_%s %d is left set, and can hang the next kernel", PIPE_NAMES[from],
               PIPE_NAMES[to], id);
  for (int pipe = VECTOR; pipe < PIPES; pipe++)
    if (launch->known[SCALAR].done[pipe] < launch->issued.done[pipe])
      fail(16, "the kernel ends while %s is at work, with no PipeBarrier<PIPE_ALL>",
           PIPE_NAMES[pipe]);
  barrier(PIPES);
}

}  // namespace vector_core

using namespace vector_core;

// Gives 0, or -1 if the host has no memory for it. A broken rule is in the report.
extern "C" int vector_core_run(void (*entry)(const uint64_t*, char*), const uint64_t* words,
                               uint32_t cores, const Region* regions, int64_t region_count,
                               Report* report) {
  void* const memory = calloc(1, sizeof(Launch) + BLOCK);
  if (!memory) return -1;
  launch = reinterpret_cast<Launch*>(whole_blocks(uint64_t(memory)));
  launch->cores = cores;
  launch->regions = regions;
  launch->region_count = region_count;
  launch->report = report;
  launch->dirty = USABLE;
  if (!setjmp(launch->exit)) {
    for (; launch->core < cores; launch->core++) {
      memset(launch->junk, 0xFF, launch->dirty);
      launch->dirty = launch->begun = 0;
      entry(words, nullptr);
      end_core();
    }
    check_transfers();
  }
  free(launch->transfers);
  free(memory);
  return 0;
}
