// A module of PTX as it is written.
#pragma once
#include "ptx.h"

namespace ptx {

// A name plus a number, either of which may be absent, or else a list.
struct Operand {
    std::string name;
    Word number = 0;
    // 4 or 8 if the number is the bits of a float.
    unsigned float_bytes = 0;
    bool is_negated = false;
    // `{a, b}`, `(a, b)` or `a|b`.
    bool is_list = false;
    std::vector<Operand> items;
};

struct Type {
    // The first letter of its name: `b`, `u`, `s`, `f`, or `p` for a predicate. It is zero if this is no type.
    char kind;
    unsigned bytes;
};

Type type_named(const std::string& name);

struct Variable {
    std::string space, name;
    Type type;
    // Zero for an array of no stated length.
    size_t bytes;
    std::vector<Operand> initial;
};

struct Statement {
    enum Kind { INSTRUCTION, LABEL, TARGETS } kind;
    // The opcode or the label.
    std::string name;
    std::vector<std::string> modifiers;
    Operand guard;
    std::vector<Operand> operands;
    // For messages.
    std::string text;
    // If it is not null, the statement is only this.
    std::unique_ptr<struct Scope> scope;
};

struct Scope {
    std::vector<Variable> variables;
    std::vector<Statement> statements;
};

struct Routine {
    std::string name;
    bool is_kernel;
    std::vector<Variable> results, parameters;
    Scope body;
};

struct Unit {
    std::vector<Variable> variables;
    // Only those with bodies.
    std::vector<Routine> routines;
};

Unit parse(const std::string& text);

}  // namespace ptx
