// Integer arithmetic, with its carry chains.
#include <algorithm>

#include "instruction.h"

namespace ptx {
namespace {

using Wide = unsigned __int128;

template <class T> Word high_half(T a, T b) { return Wide(a) * Wide(b) >> 8 * sizeof(T); }

// Hardware gives some value here, so NVRTC may move a division ahead of the test that guards it. A result that is used shows.
template <class T> Word divided(T a, T b, bool is_remainder) {
    bool overflows = std::is_signed_v<T> && sizeof(T) >= 4 && b == T(-1) && a == T(Word(1) << (8 * sizeof(T) - 1));
    if (b == 0 || overflows) return 0x5A5A5A5A5A5A5A5A;
    return is_remainder ? a % b : a / b;
}

// `detail` says whether the carry, or the borrow, is kept.
template <class T> Word carrying(Wide result, const Op* op, Word* frame) {
    if (op->detail) frame[CARRY] = result >> 8 * sizeof(T) & 1;
    return result;
}

void add_or_subtract(Instruction& in, Type type, bool subtracts, Source a, Source b) {
    bool takes_carry = in.is("addc") || in.is("subc") || in.is("madc"), gives_carry = in.take("cc");
    if (takes_carry || gives_carry) {
        type.kind = 'u';
        Handler handler = subtracts ? ON_INTEGERS(type, carrying<T>(Wide(a) - b - (c & 1), op, frame))
                                    : ON_INTEGERS(type, carrying<T>(Wide(a) + b + (c & 1), op, frame));
        in.emit(handler, in.target(), a, b, {takes_carry ? CARRY : ZERO}, gives_carry);
    } else if (in.take("sat")) {
        Handler handler = COMPUTE(int32_t, std::clamp<int64_t>(a + int64_t(b) * c, INT32_MIN, INT32_MAX));
        in.emit(handler, in.target(), a, b, constant(subtracts ? -1 : 1));
    } else {
        in.emit(subtracts ? COMPUTE(Word, a - b) : COMPUTE(Word, a + b), in.target(), a, b);
    }
}

Handler take_product(Instruction& in, Type type) {
    switch (in.take_one({"lo", "hi", "wide"})) {
        case 0: return COMPUTE(Word, a * b);
        case 1: return ON_INTEGERS(type, high_half(a, b));
        default: return ON_INTEGERS(type, Word(a) * Word(b));
    }
}

}  // namespace

bool decode_integer(Instruction& in) {
    auto take_type = [&] { return in.take_type("us"); };
    if (in.is("add") || in.is("addc") || in.is("sub") || in.is("subc")) {
        add_or_subtract(in, take_type(), in.is("sub") || in.is("subc"), in.source(1), in.source(2));
    } else if (in.is("mul")) {
        in.emit_plain(take_product(in, take_type()), 2);
    } else if (in.is("mad") || in.is("madc")) {
        Type type = take_type();
        add_or_subtract(in, type, false, in.temporary(take_product(in, type), in.source(1), in.source(2)),
                        in.source(3));
    } else if (in.is("div")) {
        in.emit_plain(ON_INTEGERS(take_type(), divided(a, b, false)), 2);
    } else if (in.is("rem")) {
        in.emit_plain(ON_INTEGERS(take_type(), divided(a, b, true)), 2);
    } else if (in.is("min")) {
        in.emit_plain(ON_INTEGERS(take_type(), a < b ? a : b), 2);
    } else if (in.is("max")) {
        in.emit_plain(ON_INTEGERS(take_type(), a > b ? a : b), 2);
    } else if (in.is("abs")) {
        in.emit_plain(ON_INTEGERS(take_type(), a > 0 ? Word(a) : -Word(a)), 1);
    } else if (in.is("neg")) {
        take_type();
        in.emit_plain(COMPUTE(Word, -a), 1);
    } else {
        return false;
    }
    return true;
}

}  // namespace ptx
