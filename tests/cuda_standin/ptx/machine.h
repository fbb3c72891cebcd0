// The machine that runs decoded PTX. An instruction becomes a few ops, each of which calls the next.
#pragma once
#include <cstring>
#include <type_traits>

#include "ptx.h"

namespace ptx {

constexpr unsigned WARP_SIZE = 32;

// A thread's frame is an array of words. It starts with these slots, and goes on with the registers, the parameters and
// the local variables of every routine. The bits above a value's width are rubbish; a predicate is the lowest bit.
enum Slot : uint32_t {
    ZERO,
    THREAD_INDEX,
    BLOCK_INDEX = THREAD_INDEX + 3,
    BLOCK_SIZE = BLOCK_INDEX + 3,
    GRID_SIZE = BLOCK_SIZE + 3,
    LANE = GRID_SIZE + 3,
    LANES_BELOW,
    CARRY,
    // The lanes that a warp's instruction waits for, and whether a shuffle's source was in range.
    MEMBERS,
    IN_RANGE,
    DISCARDED,
    FIRST_TEMPORARY,
    FIRST_FREE = FIRST_TEMPORARY + 16,
};

// A register, a constant, or their sum.
struct Source {
    uint32_t slot = ZERO;
    Word constant = 0;

    Word operator()(const Word* frame) const { return frame[slot] + constant; }
};

struct Op;
struct Thread;
class Traffic;

// Runs ops until one jumps, and gives its target; or until the thread pauses, and gives null.
using Handler = const Op* (*)(const Op* op, Word* frame, Thread& thread);

struct Op {
    Handler run;
    uint32_t target;
    // What the handler needs besides, such as the length of a jump.
    int32_t detail;
    Source a, b, c;
};

// Each shared or local variable has a window of addresses to itself, so that no overrun lands in another.
constexpr unsigned WINDOW_BITS = 20;
struct Window {
    size_t offset, bytes;
};
// The first is empty, to catch null. The second shared one is the launch's dynamic memory.
constexpr size_t DYNAMIC_WINDOW = 1;

// Where the generic addresses of these spaces start. A module's variables are global, and 2^32 apart.
constexpr Word SHARED_BASE = Word(5) << 60, LOCAL_BASE = Word(6) << 60, MODULE_BASE = Word(7) << 60;

struct Program {
    std::vector<Op> ops;
    // The instruction that each op came from, as an index into `texts`.
    std::vector<uint32_t> origins;
    std::vector<std::string> texts;
    size_t entry, frame_words = FIRST_FREE, shared_bytes = 0;
    std::vector<Window> parameters, local_windows{1}, shared_windows{2};
    std::shared_ptr<std::vector<std::string>> module_variables;
};

// What the threads of a launch have in common.
struct Launch {
    const Program& program;
    const Device& device;
    std::vector<Window> shared_windows;
    // The allocations that were found last, by some bits of the address.
    Span recent[64];
    // Null unless it is counted.
    Traffic* traffic;
};

struct Thread {
    enum State { READY, AT_BARRIER, AT_WARP_INSTRUCTION, EXITED } state;
    // Where it goes on, or the op that it waits at.
    const Op* op;
    // How many more stores and backward jumps it makes before another thread gets a turn.
    unsigned steps;
    Word* frame;
    char* shared;
    Launch* launch;

    const Op* pause(State reason, const Op* at) { return state = reason, op = at, nullptr; }
};

[[noreturn]] void crash(Crash::Kind kind, const char* why, const Op* op, const Thread& thread);

// Where the host keeps `bytes` at a generic address.
char* locate_generic(Word address, size_t bytes, const Op* op, Thread& thread);

// `vprintf`, whose format and arguments are at the generic addresses `a` and `b`.
const Op* print(const Op* op, Word* frame, Thread& thread);

// Ends the barrier that all of a block's threads wait at.
void pass_barrier(Thread* threads, unsigned count);

// Ends each of a warp's instructions that all its members wait at, and gives the lanes that may go on.
uint32_t pass_warp_instructions(Thread* lanes, uint32_t waiting, uint32_t alive);

inline unsigned lowest(uint32_t lanes) { return __builtin_ctz(lanes); }

template <class T> T from_word(Word word) {
    T value;
    memcpy(&value, &word, sizeof value);
    return value;
}

// A signed integer is extended with its sign, as a load or a conversion into a wider register needs.
template <class T> Word to_word(T value) {
    if constexpr (std::is_floating_point_v<T>) {
        std::conditional_t<sizeof(T) == 4, uint32_t, Word> bits;
        memcpy(&bits, &value, sizeof bits);
        return bits;
    } else {
        return Word(value);
    }
}

#define HANDLER(...)                                                                                            \
    Handler([](const Op* op, [[maybe_unused]] Word* frame, [[maybe_unused]] Thread& thread) -> const Op* { \
        __VA_ARGS__;                                                                                            \
    })
#define NEXT return op[1].run(op + 1, frame, thread)

// The handler that sets its target to an expression of `a`, `b` and `c`, which are read as `T`.
#define COMPUTE(T, ...)                                                                             \
    HANDLER([[maybe_unused]] T a = from_word<T>(op->a(frame)); [[maybe_unused]] T b = from_word<T>(op->b(frame)); \
            [[maybe_unused]] T c = from_word<T>(op->c(frame)); frame[op->target] = to_word(__VA_ARGS__); NEXT)

}  // namespace ptx
