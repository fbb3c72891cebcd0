// Logic, shifts and bit fields.
#include "instruction.h"

namespace ptx {
namespace {

template <class T> constexpr unsigned BITS = 8 * sizeof(T);

Word low_bits(unsigned count) { return count < 64 ? ~(~Word(0) << count) : ~Word(0); }

// A count past the width shifts everything out.
Word shift_left(Word value, uint32_t count) { return count < 64 ? value << count : 0; }

template <class T> Word shift_right(T value, uint32_t count) {
    if constexpr (std::is_signed_v<T>) return int64_t(value) >> std::min(count, 63u);
    return count < 64 ? Word(value) >> count : 0;
}

unsigned length(Word value) { return value ? 64 - __builtin_clzll(value) : 0; }

template <class T> Word reverse(T value) {
    Word reversed = 0;
    for (unsigned i = 0; i < BITS<T>; i++) reversed = reversed << 1 | (value >> i & 1);
    return reversed;
}

template <class T> uint32_t find_bit(T value, bool as_shift) {
    unsigned found = length(std::is_signed_v<T> && int64_t(value) < 0 ? ~value : value);
    return found && as_shift ? BITS<T> - found : found - 1;
}

template <class T> Word extract(T value, uint8_t start, uint8_t count) {
    Word field = shift_right(value, start) & low_bits(count);
    bool is_negative = std::is_signed_v<T> && count && shift_right(value, start + count - 1) & 1;
    return is_negative ? field | ~low_bits(count) : field;
}

Word insert(Word field, Word base, uint8_t start, uint8_t count) {
    Word mask = shift_left(low_bits(count), start);
    return (base & ~mask) | (shift_left(field, start) & mask);
}

Word join(uint32_t low, uint32_t high) { return Word(high) << 32 | low; }

Word permute(Word bytes, uint32_t selectors) {
    Word result = 0;
    for (unsigned i = 0; i < 4; i++, selectors >>= 4) {
        int8_t byte = bytes >> 8 * (selectors & 7);
        result |= Word(uint8_t(selectors & 8 ? byte >> 7 : byte)) << 8 * i;
    }
    return result;
}

Word look_up(int table, Word a, Word b, Word c) {
    Word result = 0;
    for (int row = 0; row < 8; row++) {
        if (table >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    }
    return result;
}

void funnel_shift(Instruction& in) {
    bool is_right = in.take_one({"l", "r"}), wraps = in.take_one({"clamp", "wrap"});
    Source count = in.temporary(wraps ? COMPUTE(uint32_t, a & 31) : COMPUTE(uint32_t, a < 32 ? a : 32), in.source(3));
    Handler shift = is_right ? COMPUTE(uint32_t, join(a, b) >> c) : COMPUTE(uint32_t, join(a, b) << c >> 32);
    in.emit(shift, in.target(), in.source(1), in.source(2), count);
}

}  // namespace

bool decode_bits(Instruction& in) {
    if (!in.type_kind()) return false;
    Type type = in.take_type("busp");
    if (in.is("and")) {
        in.emit_plain(COMPUTE(Word, a & b), 2);
    } else if (in.is("or")) {
        in.emit_plain(COMPUTE(Word, a | b), 2);
    } else if (in.is("xor")) {
        in.emit_plain(COMPUTE(Word, a ^ b), 2);
    } else if (in.is("not")) {
        in.emit_plain(COMPUTE(Word, ~a), 1);
    } else if (in.is("lop3")) {
        in.emit_plain(COMPUTE(Word, look_up(op->detail, a, b, c)), 3, in.operand(4).number);
    } else if (in.is("shl")) {
        in.emit_plain(COMPUTE(Word, shift_left(a, b)), 2);
    } else if (in.is("shr")) {
        in.emit_plain(ON_INTEGERS(type, shift_right(a, op->b(frame))), 2);
    } else if (in.is("shf")) {
        funnel_shift(in);
    } else if (in.is("popc")) {
        in.emit_plain(ON_INTEGERS(type, __builtin_popcountll(a)), 1);
    } else if (in.is("clz")) {
        in.emit_plain(ON_INTEGERS(type, BITS<T> - length(a)), 1);
    } else if (in.is("brev")) {
        in.emit_plain(ON_INTEGERS(type, reverse(a)), 1);
    } else if (in.is("bfind")) {
        in.emit_plain(ON_INTEGERS(type, find_bit(a, op->detail)), 1, in.take("shiftamt"));
    } else if (in.is("bfe")) {
        in.emit_plain(ON_INTEGERS(type, extract(a, b, c)), 3);
    } else if (in.is("bfi")) {
        Source place = in.temporary(COMPUTE(uint8_t, a | b << 8), in.source(3), in.source(4));
        in.emit(COMPUTE(Word, insert(a, b, c, c >> 8)), in.target(), in.source(1), in.source(2), place);
    } else if (in.is("prmt")) {
        in.emit_plain(COMPUTE(uint32_t, permute(join(a, b), c)), 3);
    } else {
        return false;
    }
    return true;
}

}  // namespace ptx
