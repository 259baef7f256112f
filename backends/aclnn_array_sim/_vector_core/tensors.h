// Ascend C's keywords, types, tensors and synchronisation. Kernels get it from kernel_operator.h.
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
enum event_t {
  EVENT_ID0,
  EVENT_ID1,
  EVENT_ID2,
  EVENT_ID3,
  EVENT_ID4,
  EVENT_ID5,
  EVENT_ID6,
  EVENT_ID7
};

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
#define TYPE(T, code)                   \
  template <> struct TypeOf<T> {        \
    static constexpr Type value = code; \
  };
TYPE(int8_t, I8)
TYPE(uint8_t, U8)
TYPE(int16_t, I16)
TYPE(uint16_t, U16)
TYPE(int32_t, I32)
TYPE(uint32_t, U32)
TYPE(int64_t, I64)
TYPE(uint64_t, U64)
TYPE(half, F16)
TYPE(bfloat16_t, BF16)
TYPE(float, F32)
#undef TYPE

constexpr int FLOATS = 1 << F16 | 1 << F32, NUMBERS = FLOATS | 1 << I16 | 1 << I32;
constexpr int BITS = 1 << I16 | 1 << U16, INTEGERS = BITS | 1 << I32 | 1 << U32;
constexpr int LANES = FLOATS | INTEGERS | 1 << BF16;
constexpr int MASKS = 1 << U8 | 1 << U16 | 1 << U32 | 1 << U64;

// How a launch passes one parameter: as a pointer that is Written or only Read, as an Integer of 8
// bytes, or not at all (K12).
template <class T> constexpr char passed_as = '?';
template <class T> constexpr char passed_as<T*> = 'W';
template <class T> constexpr char passed_as<const T*> = 'R';
template <> inline constexpr char passed_as<int64_t> = 'I';
template <> inline constexpr char passed_as<uint64_t> = 'I';

// With no words, it only describes the parameters.
template <class... T> void enter(void (*kernel)(T...), const uint64_t* words, char* parameters) {
  struct InOrder {
    InOrder(void (*f)(T...), T... arguments) { f(arguments...); }
  };
  if (words) InOrder{kernel, (T)*words++...};
  else ((*parameters++ = passed_as<T>), ...);
}

}  // namespace vector_core

namespace AscendC {

#define VC ::vector_core

// The vendor's headers leave these short names in the namespace, so a kernel that has
// `using namespace AscendC` cannot give them to anything global of its own.
extern const struct Taken f1, f2, f3, f05, f07, f15, f58, fn1, fn2, fn3, fn05, i2, i4, i6, i7, i16,
    t0, t01, t4, t5, t12;

enum class TPosition { VECIN, VECOUT, VECCALC };
enum class RoundMode : uint8_t {
  CAST_NONE,
  CAST_RINT,
  CAST_FLOOR,
  CAST_CEIL,
  CAST_ROUND,
  CAST_TRUNC,
  CAST_ODD
};
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_TENSOR_SCALAR_MODE = 1, VSEL_TENSOR_TENSOR_MODE };
enum class ReduceOrder : uint8_t { ORDER_ONLY_VALUE = 2 };
// Each digit is a pipe.
enum class HardEvent : uint8_t {
  S_V = 0x01,
  S_MTE2 = 0x02,
  S_MTE3 = 0x03,
  V_S = 0x10,
  V_MTE2 = 0x12,
  V_MTE3 = 0x13,
  MTE2_S = 0x20,
  MTE2_V = 0x21,
  MTE2_MTE3 = 0x23,
  MTE3_S = 0x30,
  MTE3_V = 0x31,
  MTE3_MTE2 = 0x32,
};

inline void InitSocState() { VC::begin(); }
inline int64_t GetBlockIdx() { return VC::block_index(); }
inline int64_t GetBlockNum() { return VC::block_count(); }
template <HardEvent event> void SetFlag(int32_t id) {
  VC::set_flag(int(event) >> 4, int(event) & 3, id);
}
template <HardEvent event> void WaitFlag(int32_t id) {
  VC::wait_flag(int(event) >> 4, int(event) & 3, id);
}
template <pipe_t pipe> void PipeBarrier() { VC::barrier(pipe); }

template <class T> struct LocalTensor {
  LocalTensor() : tile_{0, 0, VC::TypeOf<T>::value} {}
  LocalTensor(TPosition, uint32_t address, uint32_t elements)
      : tile_(VC::tile_at(address, elements * sizeof(T), VC::TypeOf<T>::value)) {}
  LocalTensor operator[](uint32_t offset) const {
    if (offset > GetSize()) VC::fail(19, "an offset of %u is past the end of its tensor", offset);
    return {TPosition::VECCALC, uint32_t(tile_.address + offset * sizeof(T)), GetSize() - offset};
  }
  template <class U> LocalTensor<U> ReinterpretCast() const {
    return {TPosition::VECCALC, tile_.address, uint32_t(tile_.size / sizeof(U))};
  }
  uint32_t GetSize() const { return tile_.size / sizeof(T); }
  T GetValue(uint32_t index) const {
    T value;
    VC::get_value(tile_, index, &value);
    return value;
  }
  template <class S> void SetValue(uint32_t index, S given) const {
    T value = static_cast<T>(given);
    VC::set_value(tile_, index, &value);
  }
  VC::Tile tile_;
};

template <class T> struct GlobalTensor {
  void SetGlobalBuffer(T* buffer, uint64_t = 0) { start_ = buffer; }
  GlobalTensor operator[](uint64_t offset) const {
    GlobalTensor g;
    g.start_ = start_ + offset;
    return g;
  }
  T GetValue(uint64_t offset) const {
    T value;
    VC::get_global(start_ + offset, sizeof(T), &value);
    return value;
  }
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

}  // namespace AscendC
