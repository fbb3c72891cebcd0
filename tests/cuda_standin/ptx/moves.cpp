// Moves, selections and comparisons, which are alike for every type.
#include "floats.h"

namespace ptx {
namespace {

void pack(Instruction& in, Type type) {
    auto parts = in.elements(1);
    int bits = 8 * type.bytes / parts.size();
    Source whole = in.source(parts.back());
    for (size_t i = parts.size() - 1; i-- > 0;) {
        Handler append = COMPUTE(Word, a << op->detail | (b & ~(~Word(0) << op->detail)));
        whole = in.temporary(append, whole, in.source(parts[i]), {}, bits);
    }
    in.copy(in.target(), whole);
}

void unpack(Instruction& in, Type type) {
    auto parts = in.elements(0);
    for (size_t i = 0; i < parts.size(); i++) {
        in.emit(COMPUTE(Word, a >> b), in.target(parts[i]), in.source(1), constant(i * 8 * type.bytes / parts.size()));
    }
}

// A comparison is the set of the outcomes for which it holds.
enum Outcome { UNORDERED = 1 << 0, LESS = 1 << 1, EQUAL = 1 << 2, GREATER = 1 << 4 };

template <class T>
bool holds(int outcomes, T a, T b) {
    return outcomes >> ((a < b) | (a == b) << 1 | (a > b) << 2) & 1;
}

int take_comparison(Instruction& in) {
    constexpr int ORDERED[] = {LESS, LESS | EQUAL, GREATER, GREATER | EQUAL, EQUAL, LESS | GREATER};
    if (int at = in.take_any({"lt", "le", "gt", "ge", "eq", "ne"}); at >= 0) return ORDERED[at];
    if (int at = in.take_any({"lo", "ls", "hi", "hs"}); at >= 0) return ORDERED[at];
    if (int at = in.take_any({"ltu", "leu", "gtu", "geu", "equ", "neu"}); at >= 0) return ORDERED[at] | UNORDERED;
    return in.take_one({"num", "nan"}) ? UNORDERED : LESS | EQUAL | GREATER;
}

}  // namespace

bool decode_move(Instruction& in) {
    if (in.is("selp")) return in.take_type("busf"), in.emit_plain(COMPUTE(Word, c & 1 ? a : b), 3), true;
    if (!in.is("mov")) return false;
    Type type = in.take_type("busfp");
    if (in.operand(0).is_list) {
        unpack(in, type);
    } else if (in.operand(1).is_list) {
        pack(in, type);
    } else {
        in.copy(in.target(), in.source(1));
    }
    return true;
}

bool decode_comparison(Instruction& in) {
    if (!in.is("setp")) return false;
    int outcomes = take_comparison(in), joined = in.take_any({"and", "or", "xor"});
    Type type = in.type_kind() == 'f' ? take_float_type(in) : in.take_type("bus");
    Source a = in.source(1), b = in.source(2);
    if (in.take("ftz")) a = flush(in, a), b = flush(in, b);
    Handler compare =
        type.kind == 'f' ? ON_FLOATS(type, holds(op->detail, a, b)) : ON_INTEGERS(type, holds(op->detail, a, b));
    auto targets = in.elements(0);
    if (joined < 0 && targets.size() == 1) return in.emit(compare, in.target(), a, b, {}, outcomes), true;

    // A second target gets the opposite comparison, joined in the same way.
    const Handler JOINS[] = {COMPUTE(Word, a & b), COMPUTE(Word, a | b), COMPUTE(Word, a ^ b)};
    Source other = joined < 0 ? constant(1) : in.temporary(COMPUTE(Word, a), in.source(3));
    for (const Operand& target : targets) {
        in.emit(JOINS[std::max(joined, 0)], in.target(target), in.temporary(compare, a, b, {}, outcomes), other);
        outcomes = ~outcomes;
    }
    return true;
}

}  // namespace ptx
