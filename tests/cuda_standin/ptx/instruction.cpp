#include "instruction.h"

#include "linker.h"

using std::string;

namespace ptx {

Instruction::Instruction(Linker& linker, const Statement& statement)
    : linker(linker), statement(statement), modifiers(statement.modifiers) {}

void Instruction::refuse(const string& what) const { throw Unknown{what + " in `" + statement.text + "`"}; }

void Instruction::refuse_what_is_left() const {
    if (!modifiers.empty()) refuse("the modifier `." + modifiers[0] + "`");
    if (has_operand(operands_taken)) refuse("the last operand");
}

bool Instruction::take(const char* modifier) {
    for (auto each = modifiers.begin(); each != modifiers.end(); ++each) {
        if (*each == modifier) return modifiers.erase(each), true;
    }
    return false;
}

int Instruction::take_any(std::initializer_list<const char*> choices) {
    for (const char* const& choice : choices) {
        if (take(choice)) return &choice - choices.begin();
    }
    return -1;
}

int Instruction::take_one(std::initializer_list<const char*> choices) {
    int place = take_any(choices);
    return place < 0 ? (refuse("the form"), 0) : place;
}

char Instruction::type_kind() const {
    for (const string& modifier : modifiers) {
        if (char kind = type_named(modifier).kind) return kind;
    }
    return 0;
}

Type Instruction::take_type(const char* kinds) {
    for (auto each = modifiers.begin(); each != modifiers.end(); ++each) {
        last_type = type_named(*each);
        if (!last_type.kind) continue;
        if (!strchr(kinds, last_type.kind)) break;
        return modifiers.erase(each), last_type;
    }
    refuse("the type");
}

const Operand& Instruction::operand(size_t index) {
    if (!has_operand(index)) refuse("the form");
    operands_taken = std::max(operands_taken, index + 1);
    return statement.operands[index];
}

std::vector<Operand> Instruction::elements(size_t index) {
    const Operand& whole = operand(index);
    return whole.is_list ? whole.items : std::vector{whole};
}

Source Instruction::source(const Operand& operand) {
    if (operand.is_list) refuse("a list");
    if (operand.float_bytes && last_type.kind == 'f' && operand.float_bytes != last_type.bytes) {
        if (last_type.bytes == 2) refuse("the constant");
        Word bits = operand.number;
        return constant(last_type.bytes == 4 ? to_word<float>(from_word<double>(bits))
                                             : to_word<double>(from_word<float>(bits)));
    }
    Source value = operand.name.empty() ? Source{} : linker.value_of(operand.name, *this);
    value.constant += operand.number;
    return operand.is_negated ? temporary(COMPUTE(Word, ~a), value) : value;
}

uint32_t Instruction::target(const Operand& operand) { return operand.name == "_" ? DISCARDED : source(operand).slot; }

void Instruction::emit(Handler handler, uint32_t target, Source a, Source b, Source c, int detail) {
    linker.emit({handler, target, detail, a, b, c});
}

Source Instruction::temporary(Handler handler, Source a, Source b, Source c, int detail) {
    if (next_temporary == FIRST_FREE) refuse("so many steps");
    emit(handler, next_temporary, a, b, c, detail);
    return {next_temporary++};
}

void Instruction::emit_plain(Handler handler, size_t count, int detail) {
    Source sources[3];
    for (size_t i = 0; i < count; i++) sources[i] = source(i + 1);
    emit(handler, target(), sources[0], sources[1], sources[2], detail);
}

void Instruction::copy(uint32_t target, Source source) { emit(COMPUTE(Word, a), target, source); }

}  // namespace ptx
