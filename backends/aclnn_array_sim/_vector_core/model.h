// What a kernel and the model of the vector core say to each other.
// It includes nothing, since every kernel pays for compiling it.
#pragma once

typedef __INT8_TYPE__ int8_t;
typedef __UINT8_TYPE__ uint8_t;
typedef __INT16_TYPE__ int16_t;
typedef __UINT16_TYPE__ uint16_t;
typedef __INT32_TYPE__ int32_t;
typedef __UINT32_TYPE__ uint32_t;
typedef __INT64_TYPE__ int64_t;
typedef __UINT64_TYPE__ uint64_t;

namespace vector_core {

enum Type : uint8_t { I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32 };
enum Pipe { SCALAR, VECTOR, LOADS, STORES, PIPES };
enum Operation {
  ADD, SUB, MUL, DIV, MAX, MIN, AND, OR, NOT, ABS, SQRT, EXP, LN, RECIPROCAL, RSQRT, RELU,
  SHIFT_LEFT, SHIFT_RIGHT, DUPLICATE, FUSED_MUL_ADD, MUL_ADD_DST,
};
enum Rounding { NONE, RINT, FLOOR, CEIL, AWAY, TRUNC, ODD };
enum Comparison { LT, GT, EQ, LE, GE, NE };

// A piece of the unified buffer, in bytes. It fits one register, which halves the time that a long
// kernel takes to compile.
struct Tile {
  uint32_t address, size : 28;
  Type type : 4;
};

// A size too large for its field stays too large for the buffer.
Tile tile_at(uint32_t address, uint64_t bytes, Type type);

// A second operand: a tile, or else the scalar that `value` points to.
struct Operand {
  const Tile* tile;
  const void* value;
};

struct Rows {
  uint32_t count, bytes, source_gap, target_gap;
};

struct Padding {
  bool fills;
  uint32_t left, right;
  const void* value;
};

// In 32-byte blocks, except that `target` counts a repeat's results.
struct Strides {
  int64_t target, block, repeat;
};

void begin();
int64_t block_index();
int64_t block_count();
void set_flag(int from, int to, int id);
void wait_flag(int from, int to, int id);
void barrier(int pipe);  // PIPES stands for all of them.
[[noreturn]] void fail(int rule, const char* format, ...);

void load(const Tile& target, const void* source, Rows rows, Padding padding);
void store(const void* target, const Tile& source, Rows rows);
void get_value(const Tile& tile, uint32_t index, void* value);
void set_value(const Tile& tile, uint32_t index, const void* value);
void get_global(const void* source, uint32_t bytes, void* value);

void compute(const char* name, Operation, const Tile& target, const Tile* a, Operand b,
             int64_t count);
void cast(const Tile& target, const Tile& source, int rounding, int64_t count);
void compare(const Tile& bits, const Tile& a, Operand b, int comparison, int64_t count);
void select(const Tile& target, const Tile& bits, const Tile& a, Operand b, int64_t count);
void gather(const Tile& target, const Tile& source, const Tile& offsets, uint32_t base,
            int64_t count);
uint64_t gather_mask(const Tile& target, const Tile& source, int pattern, int64_t repeats, Strides);
void broadcast(const Tile& target, const Tile& source, int64_t repeats, Strides);
void reduce(const char* name, Operation, bool whole, const Tile& target, const Tile& source,
            int64_t mask, int64_t repeats, Strides);

uint16_t to_half(float value);
float from_half(uint16_t bits);

}  // namespace vector_core
