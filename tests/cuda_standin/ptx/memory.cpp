// Loads, stores, atomics and the conversion of addresses. Every access is checked to the byte, and none is cached.
#include "floats.h"
#include "traffic.h"

namespace ptx {
namespace {

// Constants are kept with the global variables, and parameters with the local ones.
enum Space { GENERIC, GLOBAL, SHARED, LOCAL };

Space take_space(Instruction& in) {
    if (in.take_any({"global", "const"}) >= 0) return GLOBAL;
    if (in.take_any({"shared", "shared::cta"}) >= 0) return SHARED;
    return in.take_any({"local", "param", "param::entry", "param::func"}) >= 0 ? LOCAL : GENERIC;
}

// One thread runs at a time and sees every store at once, which is as strong as any of these asks.
void take_ordering(Instruction& in) {
    in.take_any({"weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "sc"});
    in.take_any({"cta", "gpu", "gl", "sys"});
}

Space space_of(Word generic) {
    return generic >> 60 == SHARED_BASE >> 60 ? SHARED : generic >> 60 == LOCAL_BASE >> 60 ? LOCAL : GLOBAL;
}

bool covers(const Span& span, Word address, size_t bytes) {
    return address - span.start < span.size && address - span.start + bytes <= span.size;
}

[[gnu::noinline]] Span find(Word address, size_t bytes, const Op* op, const Thread& thread) {
    auto& variables = *thread.launch->program.module_variables;
    Word index = (address - MODULE_BASE) >> 32;
    Span span = index < variables.size() ? Span{address >> 32 << 32, variables[index].size(), variables[index].data()}
                                         : thread.launch->device.find(address);
    if (!covers(span, address, bytes)) {
        crash(Crash::ILLEGAL_ADDRESS, "an address that is not this device's memory", op, thread);
    }
    return span;
}

template <Space space>
[[gnu::always_inline]] inline char* locate(Word address, size_t bytes, const Op* op, Thread& thread) {
    Launch& launch = *thread.launch;
    if constexpr (space == GENERIC) {
        return locate_generic(address, bytes, op, thread);
    } else if constexpr (space == GLOBAL) {
        Span& span = launch.recent[(address >> 16) % std::size(launch.recent)];
        if (!covers(span, address, bytes)) span = find(address, bytes, op, thread);
        if (launch.traffic) launch.traffic->note_global(bytes);
        return span.bytes + (address - span.start);
    } else {
        const auto& windows = space == SHARED ? launch.shared_windows : launch.program.local_windows;
        Word index = (space == SHARED ? uint32_t(address) : address) >> WINDOW_BITS,
             offset = address % (1 << WINDOW_BITS);
        if (index >= windows.size() || offset + bytes > windows[index].bytes) {
            const char* why =
                space == SHARED ? "an address outside its shared array" : "an address outside its local array";
            crash(Crash::ILLEGAL_ADDRESS, why, op, thread);
        }
        if (space == SHARED && launch.traffic) launch.traffic->note_shared(address, bytes, op, thread);
        return (space == SHARED ? thread.shared : reinterpret_cast<char*>(thread.frame)) + windows[index].offset +
               offset;
    }
}

// The address is `a`, and must be a multiple of `detail`.
template <Space space, class T>
[[gnu::always_inline]] inline char* accessed(const Op* op, Word* frame, Thread& thread) {
    Word address = op->a(frame);
    if (address & (op->detail - 1)) crash(Crash::MISALIGNED_ADDRESS, "a misaligned address", op, thread);
    return locate<space>(address, sizeof(T), op, thread);
}

template <class T> T read(const char* bytes) {
    T value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

template <class T> void write(char* bytes, T value) { memcpy(bytes, &value, sizeof value); }

template <Space space, class T> const Op* load(const Op* op, Word* frame, Thread& thread) {
    frame[op->target] = to_word(read<T>(accessed<space, T>(op, frame, thread)));
    NEXT;
}

// A turn may end just before a store, which is where an update gets lost.
template <Space space, class T> const Op* store(const Op* op, Word* frame, Thread& thread) {
    if (space != LOCAL && thread.steps-- == 0) return thread.pause(Thread::READY, op);
    write(accessed<space, T>(op, frame, thread), T(op->b(frame)));
    NEXT;
}

template <Space space> Handler access(Type type, bool loads) {
    return for_integer(type, [=](auto zero) -> Handler {
        return loads ? load<space, decltype(zero)> : store<space, std::make_unsigned_t<decltype(zero)>>;
    });
}

void load_or_store(Instruction& in, bool loads) {
    take_ordering(in);
    in.take_any({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
    in.take("nc");
    in.take_any({"v2", "v4", "v8"});
    Space space = take_space(in);
    Type type = in.take_type("busf");
    Handler (*const BY_SPACE[])(Type, bool) = {access<GENERIC>, access<GLOBAL>, access<SHARED>, access<LOCAL>};
    Handler handler = BY_SPACE[space](type, loads);
    auto values = in.elements(loads ? 0 : 1);
    Source address = in.source(loads ? 1 : 0);
    // An element may be loaded into the address's own register.
    if (loads && values.size() > 1) address = in.temporary(COMPUTE(Word, a), address);
    int alignment = type.bytes * values.size();
    for (const Operand& value : values) {
        in.emit(handler, loads ? in.target(value) : DISCARDED, address, loads ? Source{} : in.source(value), {},
                alignment);
        address.constant += type.bytes;
        alignment = type.bytes;
    }
}

Source to_generic(Instruction& in, Space space, Source address) {
    if (space == SHARED) return in.temporary(COMPUTE(uint32_t, SHARED_BASE + a), address);
    return {address.slot, address.constant + (space == LOCAL ? LOCAL_BASE : 0)};
}

// The handler that replaces `old` with an expression of it, `b` and `c`.
#define UPDATE(T, ...)                                                                                     \
    HANDLER(if (thread.steps-- == 0) return thread.pause(Thread::READY, op);                               \
            char* bytes = accessed<GENERIC, T>(op, frame, thread); T old = read<T>(bytes);                 \
            T b = from_word<T>(op->b(frame)); [[maybe_unused]] T c = from_word<T>(op->c(frame));           \
            write<T>(bytes, __VA_ARGS__); frame[op->target] = to_word(old); NEXT)
#define UPDATE_INTEGER(...)            \
    for_integer(type, [](auto zero) {  \
        using T = decltype(zero);      \
        return UPDATE(T, __VA_ARGS__); \
    })

// On global memory the sum of `f32` flushes subnormals, whatever the options.
float atomic_sum(float old, float b, Word address) {
    return canonical(space_of(address) == GLOBAL ? flushed(flushed(old) + flushed(b)) : old + b);
}

Handler take_update(Instruction& in, Type type) {
    if (type.kind == 'f') {
        in.take_one({"add"});
        return type.bytes == 4 ? UPDATE(float, atomic_sum(old, b, op->a(frame))) : UPDATE(double, old + b);
    }
    switch (in.take_one({"add", "and", "or", "xor", "min", "max", "exch", "cas", "inc", "dec"})) {
        case 0: return UPDATE_INTEGER(Word(old) + Word(b));
        case 1: return UPDATE_INTEGER(old & b);
        case 2: return UPDATE_INTEGER(old | b);
        case 3: return UPDATE_INTEGER(old ^ b);
        case 4: return UPDATE_INTEGER(old < b ? old : b);
        case 5: return UPDATE_INTEGER(old > b ? old : b);
        case 6: return UPDATE_INTEGER(b);
        case 7: return UPDATE_INTEGER(old == b ? c : old);
        case 8: return UPDATE(uint32_t, old >= b ? 0 : old + 1);
        default: return UPDATE(uint32_t, old == 0 || old > b ? b : old - 1);
    }
}

void atomic(Instruction& in, bool returns) {
    take_ordering(in);
    Type type = in.type_kind() == 'f' ? take_float_type(in) : in.take_type("bus");
    Source address = to_generic(in, take_space(in), in.source(returns));
    Source replacement = in.has_operand(returns + 2) ? in.source(returns + 2) : Source{};
    in.emit(take_update(in, type), returns ? in.target() : DISCARDED, address, in.source(returns + 1), replacement,
            type.bytes);
}

void convert_address(Instruction& in) {
    if (in.take_type("u").bytes != 8) in.refuse("the type");
    Space space = take_space(in);
    Source address = in.source(1);
    if (!in.take("to")) return in.copy(in.target(), to_generic(in, space, address));
    address.constant -= space == SHARED ? SHARED_BASE : space == LOCAL ? LOCAL_BASE : 0;
    in.copy(in.target(), address);
}

}  // namespace

char* locate_generic(Word address, size_t bytes, const Op* op, Thread& thread) {
    switch (space_of(address)) {
        case SHARED: return locate<SHARED>(address - SHARED_BASE, bytes, op, thread);
        case LOCAL: return locate<LOCAL>(address - LOCAL_BASE, bytes, op, thread);
        default: return locate<GLOBAL>(address, bytes, op, thread);
    }
}

bool decode_access(Instruction& in) {
    if (in.is("ld") || in.is("ldu") || in.is("st")) {
        load_or_store(in, !in.is("st"));
    } else if (in.is("atom") || in.is("red")) {
        atomic(in, in.is("atom"));
    } else if (in.is("cvta")) {
        convert_address(in);
    } else if (in.is("isspacep")) {
        in.emit_plain(COMPUTE(Word, space_of(a) == op->detail), 1, 1 + in.take_one({"global", "shared", "local"}));
    } else if (in.is("membar") || in.is("fence")) {
        take_ordering(in);
    } else {
        return false;
    }
    return true;
}

}  // namespace ptx
