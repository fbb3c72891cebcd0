#include "linker.h"

#include <utility>

using std::string;

namespace ptx {
namespace {

// `detail` is how far it goes. Only a loop can keep the other threads waiting.
template <bool when> const Op* jump_if(const Op* op, Word* frame, Thread& thread) {
    if ((op->a(frame) & 1) != when) NEXT;
    if (op->detail <= 0 && thread.steps-- == 0) return thread.pause(Thread::READY, op + op->detail);
    return op + op->detail;
}

const Op* copy_in_frame(const Op* op, Word* frame, Thread& thread) {
    char* bytes = reinterpret_cast<char*>(frame);
    memcpy(bytes + op->a.constant, bytes + op->b.constant, op->detail);
    NEXT;
}

const Handler EXIT = HANDLER(return thread.pause(Thread::EXITED, op));

const Operand& callee_of(const Statement& call) { return call.operands[call.operands[0].is_list]; }

Word module_address(const Unit& unit, const Variable& variable) {
    return MODULE_BASE + (Word(&variable - unit.variables.data()) << 32);
}

bool special_register(const string& name, Instruction& user, Source& value) {
    const std::map<string, uint32_t> vectors = {
        {"%tid.", THREAD_INDEX}, {"%ctaid.", BLOCK_INDEX}, {"%ntid.", BLOCK_SIZE}, {"%nctaid.", GRID_SIZE}};
    auto vector = vectors.find(name.substr(0, name.size() - 1));
    if (vector != vectors.end() && name.back() >= 'x') return value = {vector->second + name.back() - 'x'}, true;
    if (name == "WARP_SZ") return value = constant(WARP_SIZE), true;
    if (name == "%laneid") return value = {LANE}, true;
    if (name == "%lanemask_lt") return value = {LANES_BELOW}, true;
    if (name == "%lanemask_le") return value = user.temporary(COMPUTE(Word, 2 * a + 1), {LANES_BELOW}), true;
    return false;
}

string initial_bytes(const Unit& unit, const Variable& variable) {
    string bytes(variable.bytes, '\0');
    size_t at = 0;
    for (const Operand& element : variable.initial) {
        Word value = element.number;
        bool is_known = element.name.empty() && !element.is_list;
        for (const Variable& other : unit.variables) {
            if (other.name == element.name) value += module_address(unit, other), is_known = true;
        }
        if (!is_known || at == bytes.size() || (element.float_bytes && element.float_bytes != variable.type.bytes)) {
            throw Unknown{"the initial value of `" + variable.name + "`"};
        }
        memcpy(&bytes[at], &value, variable.type.bytes);
        at += variable.type.bytes;
    }
    return bytes;
}

}  // namespace

Linker::Linker(const Unit& unit, const Routine& kernel) : unit(unit), scopes(1) {
    declare(unit.variables);
    const Callee& linked = link(kernel);
    program.entry = linked.entry;
    program.parameters = linked.parameters;
    for (auto [at, label] : jumps) program.ops[at].detail = label_places[label] - at;
}

void Linker::emit(const Op& op) {
    program.ops.push_back(op);
    program.origins.push_back(program.texts.size() - 1);
}

void Linker::declare(const std::vector<Variable>& variables) {
    for (const Variable& variable : variables) scopes.back().symbols[variable.name] = {&variable, false, {}};
}

Source Linker::place(const Variable& variable) {
    auto add = [&](std::vector<Window>& windows, size_t offset) {
        if (variable.bytes >> WINDOW_BITS) throw Unknown{"a variable as large as `" + variable.name + "`"};
        windows.push_back({offset, variable.bytes});
        return constant((windows.size() - 1) << WINDOW_BITS);
    };
    if (variable.space == "reg") return {uint32_t(program.frame_words++)};
    if (variable.space == "shared") {
        if (!variable.bytes) return constant(DYNAMIC_WINDOW << WINDOW_BITS);
        return add(program.shared_windows, std::exchange(program.shared_bytes, program.shared_bytes + variable.bytes));
    }
    if (variable.space == "local" || variable.space == "param") {
        size_t end = program.frame_words + (variable.bytes + 7) / 8;
        return add(program.local_windows, 8 * std::exchange(program.frame_words, end));
    }
    for (const Variable& each : unit.variables) {
        if (&each == &variable) return constant(module_address(unit, variable));
    }
    throw Unknown{"the global variable `" + variable.name + "` inside a routine"};
}

Source Linker::value_of(const string& name, Instruction& user) {
    for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
        auto found = scope->symbols.find(name);
        if (found == scope->symbols.end()) continue;
        Symbol& symbol = found->second;
        if (!std::exchange(symbol.is_placed, true)) symbol.value = place(*symbol.variable);
        return symbol.value;
    }
    Source value;
    if (!special_register(name, user, value)) user.refuse("`" + name + "`");
    return value;
}

Window Linker::parameter(const string& name, Instruction& user) {
    Source address = name.empty() ? Source{} : value_of(name, user);
    if (!address.constant) user.refuse("an argument that is no `.param`");
    return window_of(address);
}

void Linker::link_callees(const Scope& scope) {
    for (const Statement& statement : scope.statements) {
        if (statement.scope) link_callees(*statement.scope);
        if (statement.name != "call") continue;
        for (const Routine& routine : unit.routines) {
            if (routine.name == callee_of(statement).name) link(routine);
        }
    }
}

const Linker::Callee& Linker::link(const Routine& routine) {
    bool is_new = !callees.count(routine.name);
    Callee& callee = callees[routine.name];
    if (callee.is_linked) return callee;
    if (!is_new) throw Unknown{"the recursion of `" + routine.name + "`"};
    link_callees(routine.body);

    scopes.emplace_back();
    auto place_all = [&](const std::vector<Variable>& variables, std::vector<Window>& windows) {
        for (const Variable& variable : variables) {
            Source address = place(variable);
            scopes.back().symbols[variable.name] = {&variable, true, address};
            windows.push_back(window_of(address));
        }
    };
    place_all(routine.results, callee.results);
    place_all(routine.parameters, callee.parameters);
    callee.entry = program.ops.size();
    callee.return_slot = program.frame_words++;
    current = routine.is_kernel ? nullptr : &callee;
    decode(routine.body);
    Statement end{};
    end.name = end.text = "ret";
    decode(end);
    scopes.pop_back();
    callee.is_linked = true;
    return callee;
}

void Linker::decode(const Scope& scope) {
    Names& names = scopes.emplace_back();
    declare(scope.variables);
    for (const Statement& statement : scope.statements) {
        if (statement.kind == Statement::TARGETS) names.tables[statement.name] = &statement;
        if (statement.kind != Statement::LABEL) continue;
        names.labels[statement.name] = label_places.size();
        label_places.emplace_back();
    }
    for (const Statement& statement : scope.statements) {
        if (statement.scope) {
            decode(*statement.scope);
        } else if (statement.kind == Statement::LABEL) {
            label_places[names.labels[statement.name]] = program.ops.size();
        } else if (statement.kind == Statement::INSTRUCTION) {
            decode(statement);
        }
    }
    scopes.pop_back();
}

void Linker::decode(const Statement& statement) {
    program.texts.push_back(statement.text);
    Instruction in(*this, statement);
    const Operand& guard = statement.guard;
    bool is_guarded = !guard.name.empty();
    Source condition = is_guarded ? value_of(guard.name, in) : constant(1);
    if (in.is("bra")) {
        in.take("uni");
        jump(guard.is_negated ? jump_if<false> : jump_if<true>, condition, in.operand(0).name, in);
    } else {
        size_t skip = program.ops.size();
        if (is_guarded) in.emit(guard.is_negated ? jump_if<true> : jump_if<false>, DISCARDED, condition);
        bool is_known = decode_move(in) || decode_access(in) || decode_comparison(in) || decode_conversion(in) ||
                        decode_collective(in) || decode_control(in) ||
                        (in.type_kind() == 'f' ? decode_float(in) : decode_integer(in) || decode_bits(in));
        if (!is_known) in.refuse("the instruction");
        if (is_guarded) program.ops[skip].detail = program.ops.size() - skip;
    }
    in.refuse_what_is_left();
}

void Linker::jump(Handler handler, Source condition, const string& label, Instruction& user) {
    for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
        if (!scope->labels.count(label)) continue;
        jumps.emplace_back(program.ops.size(), scope->labels[label]);
        return user.emit(handler, DISCARDED, condition);
    }
    user.refuse("the label");
}

bool Linker::decode_control(Instruction& in) {
    if (in.is("call")) {
        call(in);
    } else if (in.is("ret") && current) {
        in.take("uni");
        in.emit(HANDLER(return reinterpret_cast<const Op*>(op->a(frame))), DISCARDED, {current->return_slot});
    } else if (in.is("ret") || in.is("exit")) {
        in.take("uni");
        in.emit(EXIT, DISCARDED);
    } else if (in.is("trap")) {
        in.emit(HANDLER(crash(Crash::FAILED, "a trap", op, thread)), DISCARDED);
    } else if (in.is("brx") && in.take("idx")) {
        in.take("uni");
        const Statement* table = nullptr;
        for (Names& names : scopes) {
            if (names.tables.count(in.operand(1).name)) table = names.tables[in.operand(1).name];
        }
        if (!table) in.refuse("the table");
        Handler choose = HANDLER(
            uint32_t index = op->a(frame);
            if (index >= op->b.constant) crash(Crash::FAILED, "a jump past the end of its table", op, thread);
            return op + 1 + index);
        in.emit(choose, DISCARDED, in.source(0), constant(table->operands.size()));
        for (const Operand& label : table->operands) jump(jump_if<true>, constant(1), label.name, in);
    } else {
        return false;
    }
    return true;
}

void Linker::call(Instruction& in) {
    in.take("uni");
    size_t name_at = in.operand(0).is_list;
    auto windows_of = [&](size_t index) {
        std::vector<Window> windows;
        for (const Operand& each : in.elements(index)) windows.push_back(parameter(each.name, in));
        return windows;
    };
    const string& name = in.operand(name_at).name;
    auto results = name_at ? windows_of(0) : std::vector<Window>();
    auto arguments = in.has_operand(name_at + 1) ? windows_of(name_at + 1) : std::vector<Window>();
    if (name == "vprintf") {
        auto slot = [](Window window) { return uint32_t(window.offset / 8); };
        return in.emit(print, slot(results.at(0)), {slot(arguments.at(0))}, {slot(arguments.at(1))});
    }
    if (!callees.count(name)) in.refuse("the routine `" + name + "`");
    const Callee& callee = callees[name];
    auto copy = [&](const std::vector<Window>& to, const std::vector<Window>& from) {
        for (size_t i = 0; i < to.size(); i++) {
            size_t bytes = std::min(to[i].bytes, from.at(i).bytes);
            in.emit(copy_in_frame, DISCARDED, constant(to[i].offset), constant(from[i].offset), {}, bytes);
        }
    };
    copy(callee.parameters, arguments);
    Handler enter = HANDLER(frame[op->target] = reinterpret_cast<Word>(op + 1); return op + op->detail);
    in.emit(enter, callee.return_slot, {}, {}, {}, callee.entry - program.ops.size());
    copy(results, callee.results);
}

std::vector<Kernel> load(const string& text) {
    Unit unit = parse(text);
    auto variables = std::make_shared<std::vector<string>>();
    for (const Variable& variable : unit.variables) variables->push_back(initial_bytes(unit, variable));
    std::vector<Kernel> kernels;
    for (const Routine& routine : unit.routines) {
        if (!routine.is_kernel) continue;
        auto program = std::make_shared<Program>(std::move(Linker(unit, routine).program));
        program->module_variables = variables;
        Kernel& kernel = kernels.emplace_back(Kernel{routine.name, {}, program});
        for (Window parameter : program->parameters) kernel.parameter_bytes.push_back(parameter.bytes);
    }
    return kernels;
}

}  // namespace ptx
