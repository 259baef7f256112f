/* A CANN in miniature, for the real dynamic loader and the real C ABI: float32 on host memory.
 * -DRUNTIME, -DDESCRIPTORS and -DOPERATORS each build one library. */
#include <math.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct { int64_t dims[8], strides[8], offset; uint64_t rank; int dtype; void *data; } Tensor;
typedef struct { Tensor *self, *other, *out; int mode; } Executor;
extern int tiny_live, tiny_countdown;
void tiny_call(void);

#ifdef RUNTIME
/* Descriptors and executors that exist, and the calls left before Ctrl-C is pressed. */
int tiny_live, tiny_countdown;
void tiny_call(void) { if (tiny_countdown > 0 && --tiny_countdown == 0) raise(SIGINT); }

#ifdef NEEDS_DRIVER
void driver_start(void);
int aclInit(const char *config) { driver_start(); return 0; }
#else
int aclInit(const char *config) { return config ? 100000 : 0; }
#endif
static __thread void *context;
int aclFinalize(void) { return 0; }
const char *aclGetRecentErrMsg(void) { return NULL; }
const char *aclrtGetSocName(void) { return getenv("TINY_SOC") ? getenv("TINY_SOC") : "Ascend910B3"; }
int aclsysGetCANNVersion(int package, char *version) { strcpy(version, "8.1.tiny"); return package; }
int aclrtGetDeviceCount(uint32_t *count) { *count = !getenv("TINY_NO_CARD"); return 0; }
int aclrtSetDevice(int32_t device) { context = &tiny_live; return getenv("TINY_BUSY") ? 507033 : 0; }
int aclrtResetDevice(int32_t device) { return 0; }
int aclrtGetCurrentContext(void **out) { tiny_call(); *out = context; return context ? 0 : 107002; }
int aclrtSetCurrentContext(void *chosen) { context = chosen; return 0; }
int aclrtCreateStream(void **stream) { *stream = &tiny_countdown; return 0; }
int aclrtDestroyStream(void *stream) { return 0; }
int tiny_fault; /* Reported once, by the next wait. */
int aclrtSynchronizeStream(void *stream) {
  int fault = tiny_fault;
  tiny_call();
  tiny_fault = 0;
  return fault ? fault : stream == &tiny_countdown ? 0 : 107003;
}
int aclrtMalloc(void **out, size_t size, int policy) { tiny_call(); return posix_memalign(out, 64, size + 64); }
int aclrtMallocHost(void **out, size_t size) { return posix_memalign(out, 64, size); }
int aclrtFree(void *memory) { free(memory); return 0; }
int aclrtFreeHost(void *memory) { free(memory); return 0; }
int aclrtMemcpy(void *to, size_t room, const void *from, size_t count, int kind) {
  tiny_call();
  if (count > room) return 107000;
  memcpy(to, from, count);
  return 0;
}
int aclrtMemcpyAsync(void *to, size_t room, const void *from, size_t count, int kind, void *stream) {
  return stream == &tiny_countdown ? aclrtMemcpy(to, room, from, count, kind) : 107003;
}
#endif

#ifdef DESCRIPTORS
Tensor *aclCreateTensor(const int64_t *dims, uint64_t rank, int dtype, const int64_t *strides,
                        int64_t offset, int format, const int64_t *storage, uint64_t storage_rank,
                        void *data) {
  tiny_call();
  if (format != 2 || storage_rank != 1 || storage[0] <= offset) return NULL;
  Tensor *tensor = malloc(sizeof *tensor);
  *tensor = (Tensor){.offset = offset, .rank = rank, .dtype = dtype, .data = data};
  memcpy(tensor->dims, dims, rank * sizeof *dims);
  memcpy(tensor->strides, strides, rank * sizeof *strides);
  tiny_live++;
  return tensor;
}
int aclDestroyTensor(Tensor *tensor) { tiny_call(); tiny_live--; free(tensor); return 0; }
int aclDestroyAclOpExecutor(Executor *executor) { tiny_live--; free(executor); return 0; }
#endif

#ifdef OPERATORS
static int64_t size_of(const Tensor *t) {
  int64_t size = 1;
  for (uint64_t axis = 0; axis < t->rank; axis++) size *= t->dims[axis];
  return size;
}

/* Where element `index` of `frame` lies in `t`, which broadcasts to it. */
static int64_t place(const Tensor *t, const Tensor *frame, int64_t index) {
  int64_t position = t->offset;
  for (int axis = frame->rank - 1, own = t->rank - 1; own >= 0; axis--, own--) {
    position += index % frame->dims[axis] % t->dims[own] * t->strides[own];
    index /= frame->dims[axis];
  }
  return position;
}
#define AT(type, t, frame, index) ((type *)(t)->data)[place(t, frame, index)]

static int plan(Tensor *self, Tensor *other, int mode, Tensor *out, uint64_t *workspace, Executor **e) {
  tiny_call();
  if (self->dtype != 0) return 161002;
  *e = malloc(sizeof **e);
  **e = (Executor){self, other, out, mode};
  *workspace = 256;
  tiny_live++;
  return 0;
}

#define PHASE_2(name, body)                                                         \
  int name(void *workspace, uint64_t size, Executor *e, void *stream) {             \
    Tensor *x = e->self, *y = e->other, *out = e->out;                              \
    tiny_call();                                                                    \
    memset(workspace, 0xA5, size);                                                  \
    body;                                                                           \
    tiny_live--;                                                                    \
    free(e);                                                                        \
    return stream == &tiny_countdown ? 0 : 107003;                                  \
  }

static void divide(Tensor *x, Tensor *y, int mode, Tensor *out) {
  for (int64_t i = 0; i < size_of(out); i++) {
    float quotient = AT(float, x, out, i) / AT(float, y, out, i);
    AT(float, out, out, i) = mode == 2 ? floorf(quotient) : mode ? truncf(quotient) : quotient;
  }
}
int aclnnDivModGetWorkspaceSize(Tensor *x, Tensor *y, int mode, Tensor *out, uint64_t *w, Executor **e) {
  return plan(x, y, mode, out, w, e);
}
PHASE_2(aclnnDivMod, divide(x, y, e->mode, out))
int aclnnInplaceDivModGetWorkspaceSize(Tensor *x, Tensor *y, int mode, uint64_t *w, Executor **e) {
  return plan(x, y, mode, x, w, e);
}
PHASE_2(aclnnInplaceDivMod, divide(x, y, e->mode, out))

int aclnnTraceGetWorkspaceSize(Tensor *x, Tensor *out, uint64_t *w, Executor **e) {
  return plan(x, NULL, 0, out, w, e);
}
PHASE_2(aclnnTrace, {
  float total = 0;
  for (int64_t i = 0; i < x->dims[0] && i < x->dims[1]; i++) total += AT(float, x, x, i * x->dims[1] + i);
  AT(float, out, out, 0) = total;
})

int aclnnIsPosInfGetWorkspaceSize(Tensor *x, Tensor *out, uint64_t *w, Executor **e) {
  return plan(x, NULL, 0, out, w, e);
}
/* With TINY_WRONG it forgets the sign. */
PHASE_2(aclnnIsPosInf, for (int64_t i = 0; i < size_of(out); i++) {
  float value = AT(float, x, out, i);
  AT(bool, out, out, i) = isinf(value) && (value > 0 || getenv("TINY_WRONG"));
})

int aclnnEqualGetWorkspaceSize(Tensor *x, Tensor *y, Tensor *out, uint64_t *w, Executor **e) {
  return plan(x, y, 0, out, w, e);
}
PHASE_2(aclnnEqual, {
  bool same = true;
  for (int64_t i = 0; i < size_of(x); i++) same &= AT(float, x, x, i) == AT(float, y, x, i);
  AT(bool, out, out, 0) = same;
})
#endif
