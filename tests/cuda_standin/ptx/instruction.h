// One instruction on its way to becoming ops. Each family of instructions takes the modifiers and operands that it
// knows, and the instruction is refused if any is left.
#pragma once
#include <initializer_list>

#include "machine.h"
#include "syntax.h"

namespace ptx {

class Linker;

class Instruction {
public:
    Instruction(Linker& linker, const Statement& statement);

    bool is(const char* opcode) const { return statement.name == opcode; }
    [[noreturn]] void refuse(const std::string& what) const;
    void refuse_what_is_left() const;

    bool take(const char* modifier);
    // The place in the list of the one that it has, or -1.
    int take_any(std::initializer_list<const char*> modifiers);
    int take_one(std::initializer_list<const char*> modifiers);
    // The kind of its next type, or zero.
    char type_kind() const;
    // `kinds` has the letters of those that are allowed.
    Type take_type(const char* kinds);

    bool has_operand(size_t index) const { return index < statement.operands.size(); }
    const Operand& operand(size_t index);
    // The elements of a vector or a pair, or else just the operand.
    std::vector<Operand> elements(size_t index);
    Source source(const Operand& operand);
    Source source(size_t index) { return source(operand(index)); }
    uint32_t target(const Operand& operand);
    uint32_t target(size_t index = 0) { return target(operand(index)); }

    void emit(Handler handler, uint32_t target, Source a = {}, Source b = {}, Source c = {}, int detail = 0);
    // Emits an op whose result lasts until the end of the instruction.
    Source temporary(Handler handler, Source a, Source b = {}, Source c = {}, int detail = 0);
    // Emits an op with the first operand as its target, and the next `count` as its sources.
    void emit_plain(Handler handler, size_t count, int detail = 0);
    void copy(uint32_t target, Source source);

private:
    Linker& linker;
    const Statement& statement;
    std::vector<std::string> modifiers;
    Type last_type{};
    size_t operands_taken = 0;
    uint32_t next_temporary = FIRST_TEMPORARY;
};

inline Source constant(Word value) { return {ZERO, value}; }

// Each is false if the instruction is not of its family.
bool decode_move(Instruction&);
bool decode_integer(Instruction&);
bool decode_bits(Instruction&);
bool decode_float(Instruction&);
bool decode_comparison(Instruction&);
bool decode_conversion(Instruction&);
bool decode_access(Instruction&);
bool decode_collective(Instruction&);

// Calls `make` with a zero of the C++ type. Bits count as unsigned.
template <class Make> Handler for_integer(Type type, Make make) {
    bool is_signed = type.kind == 's';
    switch (type.bytes) {
        case 1: return is_signed ? make(int8_t()) : make(uint8_t());
        case 2: return is_signed ? make(int16_t()) : make(uint16_t());
        case 4: return is_signed ? make(int32_t()) : make(uint32_t());
        default: return is_signed ? make(int64_t()) : make(uint64_t());
    }
}

// `COMPUTE`, with `T` as the C++ type of a PTX one.
#define ON_INTEGERS(type, ...) \
    for_integer(type, [](auto zero) { using T = decltype(zero); return COMPUTE(T, __VA_ARGS__); })
#define ON_FLOATS(type, ...) ((type).bytes == 4 ? COMPUTE(float, __VA_ARGS__) : COMPUTE(double, __VA_ARGS__))

}  // namespace ptx
