// Makes one program of a kernel and the routines that it calls: it places their names and joins their jumps.
#pragma once
#include <deque>
#include <map>
#include <unordered_map>

#include "instruction.h"

namespace ptx {

class Linker {
public:
    Linker(const Unit& unit, const Routine& kernel);

    Program program;

    // A register's value, or a variable's address in its own space.
    Source value_of(const std::string& name, Instruction& user);
    void emit(const Op& op);

private:
    // A variable gets its place when it is first used.
    struct Symbol {
        const Variable* variable;
        bool is_placed;
        Source value;
    };

    struct Names {
        std::unordered_map<std::string, Symbol> symbols;
        // Each gives an index into `label_places`.
        std::map<std::string, size_t> labels;
        std::map<std::string, const Statement*> tables;
    };

    // Nothing recurses, so each routine has one place for its parameters, and one for where it returns to.
    struct Callee {
        bool is_linked;
        size_t entry;
        uint32_t return_slot;
        std::vector<Window> results, parameters;
    };

    const Unit& unit;
    std::deque<Names> scopes;
    std::map<std::string, Callee> callees;
    std::vector<size_t> label_places;
    // The op that jumps, and its label.
    std::vector<std::pair<size_t, size_t>> jumps;
    // Null in the kernel.
    const Callee* current = nullptr;

    Source place(const Variable& variable);
    Window parameter(const std::string& name, Instruction& user);
    Window window_of(Source address) const { return program.local_windows[address.constant >> WINDOW_BITS]; }
    void declare(const std::vector<Variable>& variables);
    const Callee& link(const Routine& routine);
    void link_callees(const Scope& scope);
    void decode(const Scope& scope);
    void decode(const Statement& statement);
    bool decode_control(Instruction& instruction);
    void call(Instruction& instruction);
    void jump(Handler handler, Source condition, const std::string& label, Instruction& user);
};

}  // namespace ptx
