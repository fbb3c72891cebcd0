// Arithmetic on `f32` and `f64`. An approximate instruction gives the nearest value, where hardware may be further off.
#include "floats.h"

#include <cfenv>

namespace ptx {
namespace {

struct Operation {
    Handler handler;
    size_t sources;
};

#define ARITHMETIC(sources, ...) Operation{ON_FLOATS(type, canonical(__VA_ARGS__)), sources}
#define APPROXIMATION(...) Operation{COMPUTE(float, canonical(float(__VA_ARGS__))), 1}

// A NaN loses to a number, and -0 is less than +0.
template <class T> T least(T a, T b) { return b != b || a < b || (a == b && std::signbit(a)) ? a : b; }
template <class T> T greatest(T a, T b) { return b != b || a > b || (a == b && !std::signbit(a)) ? a : b; }

// `rcp` and `rsqrt` with `.approx.ftz.f64` read and write only the upper word.
double upper_word(double x) {
    return from_word<double>((x == x ? to_word(flushed(x)) : ~Word(0) >> 1) >> 32 << 32);
}

// `div.approx` takes the reciprocal of a large divisor for zero. It scales a subnormal one up, which `fmodf` relies on.
float quotient(float a, float b) {
    float scale = std::fabs(b) < 0x1p-126f ? 0x1p24f : 1;
    return a * scale * flushed(1 / (b * scale));
}

// The classes that each test accepts. Zero counts as normal.
bool is_of_class(int test, int found) {
    switch (test) {
        case 0: return found != FP_INFINITE && found != FP_NAN;
        case 1: return found == FP_INFINITE;
        case 2: return found != FP_NAN;
        case 3: return found == FP_NAN;
        case 4: return found == FP_NORMAL || found == FP_ZERO;
        default: return found == FP_SUBNORMAL;
    }
}

Operation approximate(Instruction& in, Type type) {
    if (type.bytes == 8) {
        if (in.is("rcp") && in.take("ftz")) return {COMPUTE(double, upper_word(1 / upper_word(a))), 1};
        if (!in.is("rsqrt")) return {};
        if (in.take("ftz")) return {COMPUTE(double, upper_word(1 / std::sqrt(upper_word(a)))), 1};
        return {COMPUTE(double, double(1 / sqrtl(a))), 1};
    }
    if (in.is("div")) return {COMPUTE(float, canonical(quotient(a, b))), 2};
    if (in.is("rcp")) return APPROXIMATION(1 / a);
    if (in.is("sqrt")) return APPROXIMATION(std::sqrt(a));
    if (in.is("rsqrt")) return APPROXIMATION(1 / std::sqrt(double(a)));
    if (in.is("sin")) return APPROXIMATION(std::sin(double(a)));
    if (in.is("cos")) return APPROXIMATION(std::cos(double(a)));
    if (in.is("tanh")) return APPROXIMATION(std::tanh(double(a)));
    if (in.is("lg2")) return APPROXIMATION(std::log2(double(a)));
    if (in.is("ex2")) return APPROXIMATION(std::exp2(double(a)));
    return {};
}

Operation exact(Instruction& in, Type type) {
    if (in.is("add")) return ARITHMETIC(2, a + b);
    if (in.is("sub")) return ARITHMETIC(2, a - b);
    if (in.is("mul")) return ARITHMETIC(2, a * b);
    if (in.is("fma") || in.is("mad")) return ARITHMETIC(3, std::fma(a, b, c));
    if (in.is("div")) return in.take("full"), ARITHMETIC(2, a / b);
    if (in.is("rcp")) return ARITHMETIC(1, 1 / a);
    if (in.is("sqrt")) return ARITHMETIC(1, std::sqrt(a));
    if (in.is("neg")) return ARITHMETIC(1, -a);
    if (in.is("abs")) return ARITHMETIC(1, a == a ? std::fabs(a) : a);
    if (in.is("copysign")) return {ON_FLOATS(type, std::copysign(b, a)), 2};
    if ((in.is("min") || in.is("max")) && in.take("NaN")) {
        return in.is("min") ? ARITHMETIC(2, std::isunordered(a, b) ? a + b : least(a, b))
                            : ARITHMETIC(2, std::isunordered(a, b) ? a + b : greatest(a, b));
    }
    if (in.is("min")) return ARITHMETIC(2, least(a, b));
    if (in.is("max")) return ARITHMETIC(2, greatest(a, b));
    return {};
}

}  // namespace

Type take_float_type(Instruction& in) {
    Type type = in.take_type("f");
    if (type.bytes < 4) in.refuse("the type");
    return type;
}

Source flush(Instruction& in, Source value) { return in.temporary(COMPUTE(float, flushed(a)), value); }

int take_rounding(Instruction& in) {
    constexpr int MODES[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    return MODES[std::max(0, in.take_any({"rn", "rz", "rm", "rp"}))];
}

void emit_rounded(Instruction& in, int mode, Handler handler, uint32_t target, Source a, Source b, Source c) {
    Handler set_mode = HANDLER(fesetround(op->detail); NEXT);
    if (mode != FE_TONEAREST) in.emit(set_mode, DISCARDED, {}, {}, {}, mode);
    in.emit(handler, target, a, b, c);
    if (mode != FE_TONEAREST) in.emit(set_mode, DISCARDED, {}, {}, {}, FE_TONEAREST);
}

bool decode_float(Instruction& in) {
    Type type = take_float_type(in);
    if (in.is("testp")) {
        int test = in.take_one({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
        return in.emit_plain(ON_FLOATS(type, is_of_class(op->detail, std::fpclassify(a))), 1, test), true;
    }
    Operation operation = in.take("approx") ? approximate(in, type) : exact(in, type);
    if (!operation.handler) return false;
    bool flushes = type.bytes == 4 && in.take("ftz");
    Source sources[3];
    for (size_t i = 0; i < operation.sources; i++) {
        sources[i] = flushes ? flush(in, in.source(i + 1)) : in.source(i + 1);
    }
    uint32_t target = in.target();
    emit_rounded(in, take_rounding(in), operation.handler, target, sources[0], sources[1], sources[2]);
    if (flushes) in.copy(target, flush(in, {target}));
    if (in.take("sat")) in.emit(ON_FLOATS(type, saturated(a)), target, {target});
    return true;
}

}  // namespace ptx
