// Runs a block's threads as fibers. Each runs alone as far as its next barrier. Blocks, warps and
// lanes come in a scattered order, so a race or a missing barrier gives a wrong answer.
#undef _FORTIFY_SOURCE  // It forbids a jump to another stack.
#include <setjmp.h>
#include <string.h>
#include <ucontext.h>

#include <numeric>

struct Index { unsigned x; } threadIdx, blockIdx, gridDim;
struct Range { const char *start, *end; };
struct Launch { unsigned blocks, threads, count, guard_count; const Range* guards; };

namespace {
constexpr unsigned MAX_THREADS = 1024, WARP = 32, STACK_BYTES = 64 << 10;

struct Barrier { unsigned members, arrived, round; int votes, verdict; };
// ucontext only starts a fiber: its switch is a system call, and a jump is not.
struct Fiber { jmp_buf place; bool started, done; const Barrier* awaited; unsigned round; };

Fiber fibers[MAX_THREADS];
alignas(16) char stacks[MAX_THREADS][STACK_BYTES];
jmp_buf scheduler;
Barrier block, warps[MAX_THREADS / WARP];
unsigned long long exchanged[MAX_THREADS];
void (*body)(void*);
void* body_data;
const char* fault;
const Launch* running;

void yield() {
  if (!_setjmp(fibers[threadIdx.x].place)) _longjmp(scheduler, 1);
}

void fiber_main() {
  for (;;) {
    body(body_data);
    fibers[threadIdx.x].done = true;
    yield();
  }
}

void resume(unsigned thread) {
  threadIdx.x = thread;
  if (_setjmp(scheduler)) return;
  if (fibers[thread].started) _longjmp(fibers[thread].place, 1);
  fibers[thread].started = true;
  ucontext_t start;
  getcontext(&start);
  start.uc_stack.ss_sp = stacks[thread];
  start.uc_stack.ss_size = STACK_BYTES;
  makecontext(&start, fiber_main, 0);
  setcontext(&start);
}

int wait_at(Barrier& barrier, int vote) {
  Fiber& self = fibers[threadIdx.x];
  self.awaited = &barrier;
  self.round = barrier.round;
  barrier.votes |= vote;
  if (++barrier.arrived == barrier.members) {
    barrier = {barrier.members, 0, barrier.round + 1, 0, barrier.votes};
  }
  yield();
  self.awaited = nullptr;
  return barrier.verdict;
}

bool can_run(const Fiber& fiber) {
  return !fiber.done && (!fiber.awaited || fiber.awaited->round != fiber.round);
}

// Visits [0, count) so that, of the pairs at one distance, some come in each order.
struct Scattered {
  unsigned long count, stride;
  explicit Scattered(unsigned count) : count(count), stride(count * 0.618 + 0.5) {
    while (std::gcd(stride, this->count) > 1) ++stride;
  }
  unsigned operator[](unsigned i) const { return (i * stride + count / 2) % count; }
};

// A warp goes as far as it can before the next one starts, so warps really do drift apart.
bool run_block(unsigned threads, bool backwards) {
  block = {threads};
  for (Barrier& warp : warps) warp = {WARP};
  for (unsigned i = 0; i < threads; ++i) fibers[i].done = false, fibers[i].awaited = nullptr;
  const Scattered warp_order(threads / WARP), lane_order(WARP);
  for (unsigned left = threads; left;) {
    bool moved = false;
    for (unsigned warp = 0; warp < threads / WARP; ++warp) {
      for (bool again = true; again;) {
        again = false;
        for (unsigned lane = 0; lane < WARP; ++lane) {
          const unsigned i = warp_order[warp] * WARP + lane_order[lane];
          const unsigned thread = backwards ? threads - 1 - i : i;
          if (!can_run(fibers[thread])) continue;
          resume(thread);
          left -= fibers[thread].done;
          moved = again = true;
        }
      }
    }
    if (!moved) return false;
  }
  return true;
}
}  // namespace

void __syncthreads() { wait_at(block, 0); }
int __syncthreads_or(int vote) { return wait_at(block, vote != 0); }
void __syncwarp() { wait_at(warps[threadIdx.x / WARP], 0); }

unsigned long long exchange_in_warp(unsigned long long bits, int reach) {
  exchanged[threadIdx.x] = bits;
  __syncwarp();
  bits = exchanged[threadIdx.x ^ reach];
  __syncwarp();
  return bits;
}

const char* run_grid(const Launch& launch, void (*thread)(void*), void* data, char* shared, char* end) {
  if (launch.threads > MAX_THREADS || launch.threads % WARP) return "a block that is not whole warps";
  running = &launch, body = thread, body_data = data, fault = nullptr, gridDim.x = launch.blocks;
  const Scattered block_order(launch.blocks);
  for (unsigned i = 0; i < launch.blocks; ++i) {
    blockIdx.x = block_order[i];
    if (shared) memset(shared, 0xA5, end - shared);
    if (!run_block(launch.threads, blockIdx.x % 2)) {
      for (Fiber& fiber : fibers) fiber.started = false;
      fault = "a barrier that some threads never reach";
      break;
    }
  }
  running = nullptr;
  return fault;
}

// Called by code compiled with -fsanitize. NVRTC optimises as if none of these happened.
#define UNDEFINED(what, text) extern "C" void __ubsan_handle_##what() { fault = text; }
UNDEFINED(add_overflow, "a signed overflow") UNDEFINED(sub_overflow, "a signed overflow")
UNDEFINED(mul_overflow, "a signed overflow") UNDEFINED(negate_overflow, "a signed overflow")
UNDEFINED(divrem_overflow, "an undefined division") UNDEFINED(shift_out_of_bounds, "an undefined shift")
UNDEFINED(type_mismatch_v1, "a misaligned address") UNDEFINED(out_of_bounds, "an index out of bounds")

// Called by code compiled with -fsanitize=kernel-address.
extern "C" void __asan_loadN_noabort(const char* start, unsigned long size) {
  if (!running || (unsigned long)(start - stacks[0]) < sizeof stacks) return;
  for (const Range* guard = running->guards; guard < running->guards + running->guard_count; ++guard) {
    if (start < guard->end && guard->start < start + size) fault = "a read outside an allocation";
  }
}
#define LOAD(size) extern "C" void __asan_load##size##_noabort(const char* start) { __asan_loadN_noabort(start, size); }
LOAD(1) LOAD(2) LOAD(4) LOAD(8) LOAD(16)

template <class To, class From> static To same_bits(From x) { To y; memcpy(&y, &x, sizeof y); return y; }
float half_to_float(unsigned short bits) { return same_bits<_Float16>(bits); }
unsigned short half_bits(float x) { return same_bits<unsigned short>(_Float16(x)); }
unsigned short half_bits(double x) { return same_bits<unsigned short>(_Float16(x)); }
