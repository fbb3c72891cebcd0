// `cvt`. Every float is first made a `double`, which holds it exactly, so that nothing is rounded twice.
#include <limits>

#include "floats.h"

namespace ptx {
namespace {

constexpr uint16_t HALF_SIGN = 0x8000, HALF_INFINITY = 0x7c00, HALF_NAN = 0x7fff;

double from_half(uint16_t half) {
    int exponent = half >> 10 & 31, fraction = half & 1023;
    if (exponent == 31 && fraction) return canonical(NAN);
    double size =
        exponent == 31 ? INFINITY : std::ldexp(exponent ? fraction + 1024 : fraction, std::max(exponent, 1) - 25);
    return half & HALF_SIGN ? -size : size;
}

// Rounds in the current mode.
uint16_t to_half(double x) {
    if (x != x) return HALF_NAN;
    uint16_t sign = std::signbit(x) ? HALF_SIGN : 0;
    if (std::isinf(x)) return sign | HALF_INFINITY;
    // Whatever overflows rounds as this does, to the largest finite value or past it.
    if (std::fabs(x) > 65535) x = std::copysign(65535, x);
    int exponent = std::max(std::ilogb(x), -14);
    return sign | (((exponent + 14) << 10) + int(std::fabs(std::nearbyint(std::ldexp(x, 10 - exponent)))));
}

template <class T, class From> T clamped(From value) {
    constexpr T LEAST = std::numeric_limits<T>::min(), GREATEST = std::numeric_limits<T>::max();
    return value <= From(LEAST) ? LEAST : value >= From(GREATEST) ? GREATEST : T(value);
}

Handler extend(Type type) { return ON_INTEGERS(type, a); }

void between_integers(Instruction& in, Type to, Type from) {
    if (in.take("sat")) {
        Source value = in.temporary(extend(from), in.source(1));
        Handler clamp =
            ON_INTEGERS(to, clamped<T, __int128>(op->detail ? int64_t(op->a(frame)) : __int128(op->a(frame))));
        in.emit(clamp, in.target(), value, {}, {}, from.kind == 's');
    } else if (to.bytes > from.bytes && to.bytes < 8) {
        in.emit(extend(to), in.target(), in.temporary(extend(from), in.source(1)));
    } else {
        in.emit_plain(extend(to.bytes > from.bytes ? from : to), 1);
    }
}

Source as_double(Instruction& in, Type from, Source value, bool flushes) {
    if (from.kind != 'f') return in.temporary(ON_INTEGERS(from, double(a)), value);
    if (from.bytes == 2) return in.temporary(COMPUTE(uint16_t, from_half(a)), value);
    return from.bytes == 8 ? value : in.temporary(COMPUTE(float, double(a)), flushes ? flush(in, value) : value);
}

Source round_to_whole(Instruction& in, Source value) {
    const Handler ROUNDINGS[] = {COMPUTE(double, std::nearbyint(a)), COMPUTE(double, std::trunc(a)),
                                 COMPUTE(double, std::floor(a)), COMPUTE(double, std::ceil(a))};
    int rounding = in.take_any({"rni", "rzi", "rmi", "rpi"});
    return rounding < 0 ? value : in.temporary(ROUNDINGS[rounding], value);
}

void to_integer(Instruction& in, Type to, Type from) {
    in.take("sat");
    Source whole = round_to_whole(in, as_double(in, from, in.source(1), in.take("ftz")));
    Word for_nan = from.bytes == 8 || to.bytes == 8 ? Word(1) << (8 * to.bytes - 1) : 0;
    Handler convert = for_integer(to, [](auto zero) {
        using T = decltype(zero);
        return COMPUTE(double, a == a ? clamped<T>(a) : T(op->b.constant));
    });
    in.emit(convert, in.target(), whole, constant(for_nan));
}

void to_float(Instruction& in, Type to, Type from) {
    bool flushes = in.take("ftz"), saturates = in.take("sat");
    int mode = take_rounding(in);
    uint32_t target = in.target();
    if (from.kind != 'f' && to.bytes > 2) {
        emit_rounded(in, mode, to.bytes == 4 ? ON_INTEGERS(from, float(a)) : ON_INTEGERS(from, double(a)), target,
                     in.source(1));
        if (saturates) in.emit(ON_FLOATS(to, saturated(a)), target, {target});
        return;
    }
    Source value = round_to_whole(in, as_double(in, from, in.source(1), flushes));
    if (saturates) value = in.temporary(COMPUTE(double, saturated(a)), value);
    Handler narrow = to.bytes == 2     ? COMPUTE(double, to_half(a))
                     : to.bytes == 8   ? COMPUTE(Word, a)
                     : from.bytes == 4 ? COMPUTE(double, canonical(float(a)))
                                       : COMPUTE(double, float(a));
    emit_rounded(in, mode, narrow, target, value);
    if (flushes && to.bytes == 4) in.copy(target, flush(in, {target}));
}

}  // namespace

bool decode_conversion(Instruction& in) {
    if (!in.is("cvt")) return false;
    if (in.take("f16x2")) {
        if (take_float_type(in).bytes != 4) in.refuse("the type");
        Handler both = COMPUTE(float, Word(to_half(a)) << 16 | to_half(b));
        return emit_rounded(in, take_rounding(in), both, in.target(), in.source(1), in.source(2)), true;
    }
    Type to = in.take_type("usf"), from = in.take_type("usf");
    (to.kind == 'f' ? to_float : from.kind == 'f' ? to_integer : between_integers)(in, to, from);
    return true;
}

}  // namespace ptx
