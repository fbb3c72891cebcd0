// The modifiers that arithmetic on floats shares with conversions and comparisons. Each becomes an op of its own.
#pragma once
#include <cmath>

#include "instruction.h"

namespace ptx {

template <class T> T flushed(T x) { return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(T(0), x) : x; }

// The hardware's `f32` arithmetic keeps neither the sign nor the payload of a NaN.
inline float canonical(float x) { return x == x ? x : from_word<float>(0x7fffffff); }
inline double canonical(double x) { return x; }

template <class T> T saturated(T x) { return x > 1 ? 1 : x > 0 ? x : 0; }

// `.f32` or `.f64`.
Type take_float_type(Instruction& in);

// `.ftz`, for an `f32`.
Source flush(Instruction& in, Source value);

// The mode of <cfenv> that `.rn`, `.rz`, `.rm` or `.rp` names. The first is the default.
int take_rounding(Instruction& in);

// Emits an op that rounds in that mode.
void emit_rounded(Instruction& in, int mode, Handler handler, uint32_t target, Source a, Source b = {}, Source c = {});

}  // namespace ptx
