// Reads the text of a module.
#include <cstring>

#include "syntax.h"

using std::string;

namespace ptx {
namespace {

class Parser {
public:
    explicit Parser(const string& text) : at(text.c_str()) { next(); }

    Unit unit() {
        Unit unit;
        while (!token.empty()) {
            if (take(".version") || take(".target")) {
                next();
            } else if (take(".address_size")) {
                expect("64");
            } else if (take(".visible") || take(".extern") || take(".weak")) {
                continue;
            } else if (token == ".entry" || token == ".func") {
                routine(unit);
            } else {
                declaration(unit.variables);
            }
        }
        return unit;
    }

private:
    const char *at, *start = nullptr;
    string token;

    void skip_blanks() {
        for (;;) {
            at += strspn(at, " \t\r\n");
            if (!strncmp(at, "//", 2)) {
                at += strcspn(at, "\n");
            } else if (!strncmp(at, "/*", 2) && strstr(at, "*/")) {
                at = strstr(at, "*/") + 2;
            } else {
                return;
            }
        }
    }

    // An opcode is one token with its modifiers, but each directive is its own.
    string next() {
        skip_blanks();
        start = at;
        auto is_letter = [](char c) { return isalnum(c) || c == '_' || c == '$' || c == '%'; };
        if (*at == '"') {
            at += 2 + strcspn(at + 1, "\"");
        } else if (is_letter(*at) || *at == '.') {
            for (at++; is_letter(*at) || (*at == '.' && *start != '.') || !strncmp(at, "::", 2); at++) at += *at == ':';
        } else if (*at) {
            at++;
        }
        string taken(start, at);
        token.swap(taken);
        return taken;
    }

    bool take(const char* wanted) { return token == wanted && (next(), true); }

    [[noreturn]] void refuse() const {
        throw Unknown{"`" + token + "` in `" + string(start, strcspn(start, "\n")) + "`"};
    }

    void expect(const char* wanted) {
        if (!take(wanted)) refuse();
    }

    string name() {
        if (!isalpha(token[0]) && token.find_first_of("_$%") != 0) refuse();
        return next();
    }

    Operand number() {
        Operand literal;
        bool is_negative = take("-");
        if (!isdigit(token[0])) refuse();
        char base = token[0] == '0' ? tolower(token[1]) : 0, *end;
        if (base == 'f' || base == 'd') {
            literal.float_bytes = base == 'f' ? 4 : 8;
            literal.number = strtoull(token.c_str() + 2, &end, 16);
        } else if (token.find('.') != string::npos) {
            double value = strtod(token.c_str(), &end);
            memcpy(&literal.number, &value, literal.float_bytes = 8);
        } else {
            literal.number = strtoull(token.c_str(), &end, 0);
            end += *end == 'U';
        }
        if (*end) refuse();
        next();
        if (is_negative && literal.float_bytes) literal.number ^= Word(1) << (8 * literal.float_bytes - 1);
        if (is_negative && !literal.float_bytes) literal.number = -literal.number;
        return literal;
    }

    std::vector<Operand> operands(const char* end) {
        std::vector<Operand> items;
        while (!take(end)) {
            if (!items.empty()) expect(",");
            items.push_back(operand());
        }
        return items;
    }

    Operand operand() {
        Operand first;
        if (token == "{" || token == "(") {
            first.items = operands(next() == "{" ? "}" : ")");
            first.is_list = true;
            return first;
        }
        if (take("[")) return first = operand(), expect("]"), first;
        if (token == "-" || isdigit(token[0])) return number();
        first.is_negated = take("!");
        first.name = name();
        // A global variable's generic address is its own.
        if (first.name == "generic" && take("(")) first.name = name(), expect(")");
        if (take("+")) first.number = number().number;
        if (!take("|")) return first;
        Operand pair;
        pair.items = {first, operand()};
        pair.is_list = true;
        return pair;
    }

    // All that comes before a variable's name.
    Variable space_and_type() {
        Variable variable{};
        for (const char* space : {".reg", ".param", ".local", ".shared", ".global", ".const"}) {
            if (token == space) variable.space = space + 1;
        }
        if (variable.space.empty()) refuse();
        for (next(); token[0] == '.';) {
            if (take(".align")) {
                number();
            } else if (take(".ptr")) {
                take(".global");
            } else {
                variable.type = type_named(token.substr(1));
                if (!variable.type.kind) refuse();
                next();
            }
        }
        return variable;
    }

    Variable named(Variable variable) {
        variable.name = name();
        variable.bytes = variable.type.bytes;
        if (take("[")) {
            variable.bytes *= token == "]" ? 0 : number().number;
            expect("]");
        }
        return variable;
    }

    void declaration(std::vector<Variable>& variables) {
        Variable common = space_and_type();
        do {
            Variable variable = named(common);
            if (take("=")) variable.initial = take("{") ? operands("}") : std::vector{operand()};
            if (!take("<")) {
                variables.push_back(variable);
                continue;
            }
            for (Word i = 0, count = number().number; i < count; i++) {
                variables.push_back(variable);
                variables.back().name += std::to_string(i);
            }
            expect(">");
        } while (take(","));
        expect(";");
    }

    std::vector<Variable> parameters() {
        std::vector<Variable> variables;
        if (!take("(")) return variables;
        while (!take(")")) {
            if (!variables.empty()) expect(",");
            if (token != ".param") refuse();
            variables.push_back(named(space_and_type()));
        }
        return variables;
    }

    void routine(Unit& unit) {
        Routine routine;
        routine.is_kernel = next() == ".entry";
        routine.results = parameters();
        routine.name = name();
        routine.parameters = parameters();
        // ptxas has applied these, and the driver has its figures.
        while (take(".maxntid") || take(".minnctapersm") || take(".maxnreg")) {
            do number();
            while (take(","));
        }
        take(".noreturn");
        if (take(";")) return;
        expect("{");
        routine.body = scope();
        unit.routines.push_back(std::move(routine));
    }

    Scope scope() {
        Scope inside;
        while (!take("}")) {
            if (take("{")) {
                inside.statements.emplace_back().scope = std::make_unique<Scope>(scope());
            } else if (take(".pragma")) {
                next(), expect(";");
            } else if (token[0] == '.') {
                declaration(inside.variables);
            } else {
                inside.statements.push_back(statement());
            }
        }
        return inside;
    }

    Statement statement() {
        Statement statement{};
        const char* first = start;
        if (take("@")) statement.guard = operand();
        string word = name();
        statement.name = word.substr(0, word.find('.'));
        if (take(":")) {
            statement.kind = take(".branchtargets") ? Statement::TARGETS : Statement::LABEL;
            if (statement.kind == Statement::TARGETS) statement.operands = operands(";");
            return statement;
        }
        for (size_t dot = word.find('.'); dot != string::npos;) {
            size_t from = dot + 1;
            dot = word.find('.', from);
            statement.modifiers.push_back(word.substr(from, dot - from));
        }
        statement.operands = operands(";");
        for (; *first != ';'; first++) {
            if (!isspace(*first) || !isspace(first[-1])) statement.text += isspace(*first) ? ' ' : *first;
        }
        return statement;
    }
};

}  // namespace

Type type_named(const string& name) {
    if (name == "pred") return {'p', 1};
    if (name.find_first_of("busf") != 0) return {};
    for (unsigned bytes : {1, 2, 4, 8}) {
        if (name.compare(1, string::npos, std::to_string(8 * bytes)) == 0) return {name[0], bytes};
    }
    return {};
}

Unit parse(const string& text) { return Parser(text).unit(); }

}  // namespace ptx
