// The part of Ascend C that the simulator runs. Each call goes straight to the model.
// A dtype that an instruction lacks is a compile error.
#pragma once
#include "tensors.h"

namespace AscendC {

#define TAKES(T, types, name) \
  static_assert((types) >> VC::TypeOf<T>::value & 1, #name " lacks this dtype on the A2")
#define LOCAL(T) LocalTensor<T>

template <class T>
void DataCopyPad(LOCAL(T) to, const GlobalTensor<T>& from, const DataCopyExtParams& r,
                 const DataCopyPadExtParams<T>& p) {
  VC::load(to.tile_, from.start_, {r.blockCount, r.blockLen, r.srcStride, r.dstStride},
           {p.isPad, p.leftPadding, p.rightPadding, &p.paddingValue});
}
template <class T>
void DataCopyPad(const GlobalTensor<T>& to, LOCAL(T) from, const DataCopyExtParams& r) {
  VC::store(to.start_, from.tile_, {r.blockCount, r.blockLen, r.srcStride, r.dstStride});
}

#define UNARY(name, operation, types)                                    \
  template <class T> void name(LOCAL(T) to, LOCAL(T) a, int32_t count) { \
    TAKES(T, VC::types, name);                                           \
    VC::compute(#name, VC::operation, to.tile_, &a.tile_, {}, count);    \
  }
#define BINARY(name, operation, types)                                                 \
  template <class T> void name(LOCAL(T) to, LOCAL(T) a, LOCAL(T) b, int32_t count) {   \
    TAKES(T, VC::types, name);                                                         \
    VC::compute(#name, VC::operation, to.tile_, &a.tile_, {&b.tile_, nullptr}, count); \
  }
#define WITH_SCALAR(name, operation, types)                                      \
  template <class T> void name(LOCAL(T) to, LOCAL(T) a, T b, int32_t count) {    \
    TAKES(T, VC::types, name);                                                   \
    VC::compute(#name, VC::operation, to.tile_, &a.tile_, {nullptr, &b}, count); \
  }

BINARY(Add, ADD, NUMBERS)
BINARY(Sub, SUB, NUMBERS)
BINARY(Mul, MUL, NUMBERS)
BINARY(Div, DIV, FLOATS)
BINARY(Max, MAX, NUMBERS)
BINARY(Min, MIN, NUMBERS)
BINARY(And, AND, BITS)
BINARY(Or, OR, BITS)
BINARY(FusedMulAdd, FUSED_MUL_ADD, FLOATS)
BINARY(MulAddDst, MUL_ADD_DST, FLOATS)
UNARY(Not, NOT, BITS)
UNARY(Abs, ABS, FLOATS)
UNARY(Sqrt, SQRT, FLOATS)
UNARY(Exp, EXP, FLOATS)
UNARY(Ln, LN, FLOATS)
UNARY(Reciprocal, RECIPROCAL, FLOATS)
UNARY(Rsqrt, RSQRT, FLOATS)
UNARY(Relu, RELU, FLOATS | 1 << VC::I32)
WITH_SCALAR(Adds, ADD, NUMBERS)
WITH_SCALAR(Muls, MUL, NUMBERS)
WITH_SCALAR(Maxs, MAX, NUMBERS)
WITH_SCALAR(Mins, MIN, NUMBERS)
WITH_SCALAR(Axpy, MUL_ADD_DST, FLOATS)
WITH_SCALAR(ShiftLeft, SHIFT_LEFT, INTEGERS)
WITH_SCALAR(ShiftRight, SHIFT_RIGHT, INTEGERS)

template <class T> void Duplicate(LOCAL(T) to, T value, int32_t count) {
  TAKES(T, VC::LANES, Duplicate);
  VC::compute("Duplicate", VC::DUPLICATE, to.tile_, nullptr, {nullptr, &value}, count);
}
template <class T, class U> void Cast(LOCAL(T) to, LOCAL(U) from, RoundMode mode, uint32_t count) {
  VC::cast(to.tile_, from.tile_, int(mode), count);
}
template <class T, class U>
void Compare(LOCAL(U) bits, LOCAL(T) a, LOCAL(T) b, CMPMODE mode, uint32_t count) {
  TAKES(T, VC::FLOATS | 1 << VC::I32, Compare);
  TAKES(U, 1 << VC::U8, Compare);
  VC::compare(bits.tile_, a.tile_, {&b.tile_, nullptr}, int(mode), count);
}
template <class T, class U>
void CompareScalar(LOCAL(U) bits, LOCAL(T) a, T b, CMPMODE mode, uint32_t count) {
  TAKES(T, VC::FLOATS | 1 << VC::I32, CompareScalar);
  TAKES(U, 1 << VC::U8, CompareScalar);
  VC::compare(bits.tile_, a.tile_, {nullptr, &b}, int(mode), count);
}
template <class T, class U>
void Select(LOCAL(T) to, LOCAL(U) bits, LOCAL(T) a, LOCAL(T) b, SELMODE mode, uint32_t count) {
  TAKES(T, VC::FLOATS, Select);
  TAKES(U, VC::MASKS, Select);
  if (mode != SELMODE::VSEL_TENSOR_TENSOR_MODE)
    VC::fail(18, "Select of two tensors has the wrong mode");
  VC::select(to.tile_, bits.tile_, a.tile_, {&b.tile_, nullptr}, count);
}
template <class T, class U>
void Select(LOCAL(T) to, LOCAL(U) bits, LOCAL(T) a, T b, SELMODE mode, uint32_t count) {
  TAKES(T, VC::FLOATS, Select);
  TAKES(U, VC::MASKS, Select);
  if (mode != SELMODE::VSEL_TENSOR_SCALAR_MODE)
    VC::fail(18, "Select of a scalar has the wrong mode");
  VC::select(to.tile_, bits.tile_, a.tile_, {nullptr, &b}, count);
}
template <class T>
void Gather(LOCAL(T) to, LOCAL(T) from, LOCAL(uint32_t) offsets, uint32_t base, uint32_t count) {
  TAKES(T, VC::LANES, Gather);
  VC::gather(to.tile_, from.tile_, offsets.tile_, base, count);
}
template <class T>
void GatherMask(LOCAL(T) to, LOCAL(T) from, uint8_t pattern, bool counts, uint32_t mask,
                const GatherMaskParams& p, uint64_t& kept) {
  TAKES(T, VC::LANES, GatherMask);
  if (counts || mask)
    VC::fail(16, "GatherMask is modelled only in whole repeats, with a mask of 0");
  kept = VC::gather_mask(to.tile_, from.tile_, pattern, p.repeatTimes,
                         {0, p.src0BlockStride, p.src0RepeatStride});
}
template <class T>
void Brcb(LOCAL(T) to, LOCAL(T) from, uint8_t repeats, const BrcbRepeatParams& p) {
  TAKES(T, VC::LANES, Brcb);
  VC::broadcast(to.tile_, from.tile_, repeats, {0, p.dstBlkStride, p.dstRepStride});
}

// The two families take `mask` and `repeats` in opposite orders.
#define REDUCTION(name, operation, whole, first, second, ...)                          \
  template <class T>                                                                   \
  void name(LOCAL(T) to, LOCAL(T) from, int32_t first, int32_t second, int32_t target, \
            int32_t block, int32_t repeat __VA_ARGS__) {                               \
    TAKES(T, VC::FLOATS, name);                                                        \
    VC::reduce(#name, VC::operation, whole, to.tile_, from.tile_, mask, repeats,       \
               {target, block, repeat});                                               \
  }
REDUCTION(BlockReduceSum, ADD, false, repeats, mask, )
REDUCTION(WholeReduceSum, ADD, true, mask, repeats, )
REDUCTION(BlockReduceMax, MAX, false, repeats, mask, )
REDUCTION(WholeReduceMax, MAX, true, mask, repeats, , ReduceOrder)
REDUCTION(BlockReduceMin, MIN, false, repeats, mask, )
REDUCTION(WholeReduceMin, MIN, true, mask, repeats, , ReduceOrder)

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
