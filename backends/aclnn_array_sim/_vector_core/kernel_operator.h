// The part of Ascend C that the simulator runs. Each call goes straight to the model.
// A dtype that an instruction lacks is a compile error.
#pragma once
#include "model.h"

#define __global__
#define __aicore__
#define __vector__
#define __gm__
#define GM_ADDR uint8_t*
#define KERNEL_TASK_TYPE_DEFAULT(kind) static_assert(kind == KERNEL_TYPE_AIV_ONLY, "K15")

enum KernelMetaType { KERNEL_TYPE_AIV_ONLY, KERNEL_TYPE_AIC_ONLY };
enum pipe_t { PIPE_S, PIPE_V, PIPE_MTE2, PIPE_MTE3, PIPE_ALL };
enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

struct half {
  half() = default;
  half(float value) : bits_(vector_core::to_half(value)) {}
  explicit operator float() const { return vector_core::from_half(bits_); }
 private:
  uint16_t bits_;
};

// The scalar unit cannot convert to it.
struct bfloat16_t {
 private:
  uint16_t bits_;
};

namespace vector_core {

template <class T> struct TypeOf;
#define TYPE(T, code) template <> struct TypeOf<T> { static constexpr Type value = code; };
TYPE(int8_t, I8) TYPE(uint8_t, U8) TYPE(int16_t, I16) TYPE(uint16_t, U16) TYPE(int32_t, I32)
TYPE(uint32_t, U32) TYPE(int64_t, I64) TYPE(uint64_t, U64) TYPE(half, F16) TYPE(bfloat16_t, BF16)
TYPE(float, F32)
#undef TYPE

constexpr int FLOATS = 1 << F16 | 1 << F32, NUMBERS = FLOATS | 1 << I16 | 1 << I32;
constexpr int BITS = 1 << I16 | 1 << U16, INTEGERS = BITS | 1 << I32 | 1 << U32;
constexpr int LANES = FLOATS | INTEGERS | 1 << BF16;
constexpr int MASKS = 1 << U8 | 1 << U16 | 1 << U32 | 1 << U64;

// How a launch passes one parameter: a pointer that is Written or only Read, an Integer, or not (K12).
template <class T> constexpr char passed_as = '?';
template <class T> constexpr char passed_as<T*> = 'W';
template <class T> constexpr char passed_as<const T*> = 'R';
template <> inline constexpr char passed_as<int64_t> = 'I';
template <> inline constexpr char passed_as<uint64_t> = 'I';

// With no words, it only describes the parameters.
template <class... T> void enter(void (*kernel)(T...), const uint64_t* words, char* parameters) {
  struct InOrder { InOrder(void (*f)(T...), T... arguments) { f(arguments...); } };
  if (words) InOrder{kernel, (T)*words++...};
  else ((*parameters++ = passed_as<T>), ...);
}

}  // namespace vector_core

namespace AscendC {

#define VC ::vector_core
#define TAKES(T, types, name) \
  static_assert((types) >> VC::TypeOf<T>::value & 1, #name " lacks this dtype on the A2")

enum class TPosition { VECIN, VECOUT, VECCALC };
enum class RoundMode : uint8_t { CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD };
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_TENSOR_SCALAR_MODE = 1, VSEL_TENSOR_TENSOR_MODE };
enum class ReduceOrder : uint8_t { ORDER_ONLY_VALUE = 2 };
// Each digit is a pipe.
enum class HardEvent : uint8_t {
  S_V = 0x01, S_MTE2 = 0x02, S_MTE3 = 0x03, V_S = 0x10, V_MTE2 = 0x12, V_MTE3 = 0x13,
  MTE2_S = 0x20, MTE2_V = 0x21, MTE2_MTE3 = 0x23, MTE3_S = 0x30, MTE3_V = 0x31, MTE3_MTE2 = 0x32,
};

inline void InitSocState() { VC::begin(); }
inline int64_t GetBlockIdx() { return VC::block_index(); }
inline int64_t GetBlockNum() { return VC::block_count(); }
template <HardEvent event> void SetFlag(int32_t id) { VC::set_flag(int(event) >> 4, int(event) & 3, id); }
template <HardEvent event> void WaitFlag(int32_t id) { VC::wait_flag(int(event) >> 4, int(event) & 3, id); }
template <pipe_t pipe> void PipeBarrier() { VC::barrier(pipe); }

template <class T> struct LocalTensor {
  LocalTensor() : tile_{0, 0, VC::TypeOf<T>::value} {}
  LocalTensor(TPosition, uint32_t address, uint32_t elements)
      : tile_{address, uint32_t(elements * sizeof(T)), VC::TypeOf<T>::value} {}
  LocalTensor operator[](uint32_t offset) const {
    if (offset > GetSize()) VC::fail(19, "an offset of %u is past the end of its tensor", offset);
    return {TPosition::VECCALC, uint32_t(tile_.address + offset * sizeof(T)), GetSize() - offset};
  }
  template <class U> LocalTensor<U> ReinterpretCast() const {
    return {TPosition::VECCALC, tile_.address, uint32_t(tile_.size / sizeof(U))};
  }
  uint32_t GetSize() const { return tile_.size / sizeof(T); }
  T GetValue(uint32_t index) const { T value; VC::get_value(tile_, index, &value); return value; }
  template <class S> void SetValue(uint32_t index, S given) const {
    T value = static_cast<T>(given);
    VC::set_value(tile_, index, &value);
  }
  VC::Tile tile_;
};

template <class T> struct GlobalTensor {
  void SetGlobalBuffer(T* buffer, uint64_t = 0) { start_ = buffer; }
  GlobalTensor operator[](uint64_t offset) const { GlobalTensor g; g.start_ = start_ + offset; return g; }
  T GetValue(uint64_t offset) const { T value; VC::get_global(start_ + offset, sizeof(T), &value); return value; }
  void SetValue(uint64_t, T) { VC::fail(22, "a scalar store to global memory stays in the cache"); }
  T* start_ = nullptr;
};

struct DataCopyExtParams {
  DataCopyExtParams() {}
  DataCopyExtParams(uint16_t count, uint32_t bytes, uint32_t source, uint32_t target, uint32_t)
      : blockCount(count), blockLen(bytes), srcStride(source), dstStride(target) {}
  uint16_t blockCount = 1;
  uint32_t blockLen = 0, srcStride = 0, dstStride = 0;
};

template <class T> struct DataCopyPadExtParams {
  DataCopyPadExtParams() {}
  DataCopyPadExtParams(bool fills, uint8_t left, uint8_t right, T value)
      : isPad(fills), leftPadding(left), rightPadding(right), paddingValue(value) {}
  bool isPad = false;
  uint8_t leftPadding = 0, rightPadding = 0;
  T paddingValue = T();
};

struct GatherMaskParams {
  GatherMaskParams(uint8_t block, uint16_t repeats, uint16_t repeat, uint8_t)
      : src0BlockStride(block), repeatTimes(repeats), src0RepeatStride(repeat) {}
  uint8_t src0BlockStride;
  uint16_t repeatTimes, src0RepeatStride;
};

struct BrcbRepeatParams {
  BrcbRepeatParams(uint16_t block, uint16_t repeat) : dstBlkStride(block), dstRepStride(repeat) {}
  uint16_t dstBlkStride, dstRepStride;
};

#define LOCAL(T) const LocalTensor<T>&

template <class T>
void DataCopyPad(LOCAL(T) to, const GlobalTensor<T>& from, const DataCopyExtParams& r, const DataCopyPadExtParams<T>& p) {
  VC::load(to.tile_, from.start_, {r.blockCount, r.blockLen, r.srcStride, r.dstStride},
           {p.isPad, p.leftPadding, p.rightPadding, &p.paddingValue});
}
template <class T> void DataCopyPad(const GlobalTensor<T>& to, LOCAL(T) from, const DataCopyExtParams& r) {
  VC::store(to.start_, from.tile_, {r.blockCount, r.blockLen, r.srcStride, r.dstStride});
}

#define UNARY(name, operation, types)                                      \
  template <class T> void name(LOCAL(T) to, LOCAL(T) a, int32_t count) {   \
    TAKES(T, VC::types, name);                                             \
    VC::compute(#name, VC::operation, to.tile_, &a.tile_, {}, count);      \
  }
#define BINARY(name, operation, types)                                                 \
  template <class T> void name(LOCAL(T) to, LOCAL(T) a, LOCAL(T) b, int32_t count) {   \
    TAKES(T, VC::types, name);                                                         \
    VC::compute(#name, VC::operation, to.tile_, &a.tile_, {&b.tile_, nullptr}, count); \
  }
#define WITH_SCALAR(name, operation, types)                                       \
  template <class T> void name(LOCAL(T) to, LOCAL(T) a, T b, int32_t count) {     \
    TAKES(T, VC::types, name);                                                    \
    VC::compute(#name, VC::operation, to.tile_, &a.tile_, {nullptr, &b}, count);  \
  }

BINARY(Add, ADD, NUMBERS) BINARY(Sub, SUB, NUMBERS) BINARY(Mul, MUL, NUMBERS) BINARY(Div, DIV, FLOATS)
BINARY(Max, MAX, NUMBERS) BINARY(Min, MIN, NUMBERS) BINARY(And, AND, BITS) BINARY(Or, OR, BITS)
BINARY(FusedMulAdd, FUSED_MUL_ADD, FLOATS) BINARY(MulAddDst, MUL_ADD_DST, FLOATS)
UNARY(Not, NOT, BITS) UNARY(Abs, ABS, FLOATS) UNARY(Sqrt, SQRT, FLOATS) UNARY(Exp, EXP, FLOATS)
UNARY(Ln, LN, FLOATS) UNARY(Reciprocal, RECIPROCAL, FLOATS) UNARY(Rsqrt, RSQRT, FLOATS)
UNARY(Relu, RELU, FLOATS | 1 << VC::I32)
WITH_SCALAR(Adds, ADD, NUMBERS) WITH_SCALAR(Muls, MUL, NUMBERS) WITH_SCALAR(Maxs, MAX, NUMBERS)
WITH_SCALAR(Mins, MIN, NUMBERS) WITH_SCALAR(Axpy, MUL_ADD_DST, FLOATS)
WITH_SCALAR(ShiftLeft, SHIFT_LEFT, INTEGERS) WITH_SCALAR(ShiftRight, SHIFT_RIGHT, INTEGERS)

template <class T> void Duplicate(LOCAL(T) to, T value, int32_t count) {
  TAKES(T, VC::LANES, Duplicate);
  VC::compute("Duplicate", VC::DUPLICATE, to.tile_, nullptr, {nullptr, &value}, count);
}
template <class T, class U> void Cast(LOCAL(T) to, LOCAL(U) from, RoundMode mode, uint32_t count) {
  VC::cast(to.tile_, from.tile_, int(mode), count);
}
template <class T, class U> void Compare(LOCAL(U) bits, LOCAL(T) a, LOCAL(T) b, CMPMODE mode, uint32_t count) {
  TAKES(T, VC::FLOATS | 1 << VC::I32, Compare);
  TAKES(U, 1 << VC::U8, Compare);
  VC::compare(bits.tile_, a.tile_, {&b.tile_, nullptr}, int(mode), count);
}
template <class T, class U> void CompareScalar(LOCAL(U) bits, LOCAL(T) a, T b, CMPMODE mode, uint32_t count) {
  TAKES(T, VC::FLOATS | 1 << VC::I32, CompareScalar);
  TAKES(U, 1 << VC::U8, CompareScalar);
  VC::compare(bits.tile_, a.tile_, {nullptr, &b}, int(mode), count);
}
template <class T, class U>
void Select(LOCAL(T) to, LOCAL(U) bits, LOCAL(T) a, LOCAL(T) b, SELMODE mode, uint32_t count) {
  TAKES(T, VC::FLOATS, Select);
  TAKES(U, VC::MASKS, Select);
  if (mode != SELMODE::VSEL_TENSOR_TENSOR_MODE) VC::fail(18, "Select of two tensors has the wrong mode");
  VC::select(to.tile_, bits.tile_, a.tile_, {&b.tile_, nullptr}, count);
}
template <class T, class U> void Select(LOCAL(T) to, LOCAL(U) bits, LOCAL(T) a, T b, SELMODE mode, uint32_t count) {
  TAKES(T, VC::FLOATS, Select);
  TAKES(U, VC::MASKS, Select);
  if (mode != SELMODE::VSEL_TENSOR_SCALAR_MODE) VC::fail(18, "Select of a scalar has the wrong mode");
  VC::select(to.tile_, bits.tile_, a.tile_, {nullptr, &b}, count);
}
template <class T> void Gather(LOCAL(T) to, LOCAL(T) from, LOCAL(uint32_t) offsets, uint32_t base, uint32_t count) {
  TAKES(T, VC::LANES, Gather);
  VC::gather(to.tile_, from.tile_, offsets.tile_, base, count);
}
template <class T>
void GatherMask(LOCAL(T) to, LOCAL(T) from, uint8_t pattern, bool counts, uint32_t mask, const GatherMaskParams& p, uint64_t& kept) {
  TAKES(T, VC::LANES, GatherMask);
  if (counts || mask) VC::fail(16, "GatherMask is modelled only in whole repeats, with a mask of 0");
  kept = VC::gather_mask(to.tile_, from.tile_, pattern, p.repeatTimes, {0, p.src0BlockStride, p.src0RepeatStride});
}
template <class T> void Brcb(LOCAL(T) to, LOCAL(T) from, uint8_t repeats, const BrcbRepeatParams& p) {
  TAKES(T, VC::LANES, Brcb);
  VC::broadcast(to.tile_, from.tile_, repeats, {0, p.dstBlkStride, p.dstRepStride});
}

// The two families take `mask` and `repeats` in opposite orders.
#define REDUCTION(name, operation, whole, first, second, ...)                                     \
  template <class T> void name(LOCAL(T) to, LOCAL(T) from, int32_t first, int32_t second,         \
                               int32_t target, int32_t block, int32_t repeat __VA_ARGS__) {       \
    TAKES(T, VC::FLOATS, name);                                                                   \
    VC::reduce(#name, VC::operation, whole, to.tile_, from.tile_, mask, repeats, {target, block, repeat}); \
  }
REDUCTION(BlockReduceSum, ADD, false, repeats, mask, ) REDUCTION(WholeReduceSum, ADD, true, mask, repeats, )
REDUCTION(BlockReduceMax, MAX, false, repeats, mask, ) REDUCTION(WholeReduceMax, MAX, true, mask, repeats, , ReduceOrder)
REDUCTION(BlockReduceMin, MIN, false, repeats, mask, ) REDUCTION(WholeReduceMin, MIN, true, mask, repeats, , ReduceOrder)

#undef REDUCTION
#undef WITH_SCALAR
#undef BINARY
#undef UNARY
#undef LOCAL
#undef TAKES
#undef VC

}  // namespace AscendC

// Whether the scalar unit has it is not known.
#pragma GCC poison double
