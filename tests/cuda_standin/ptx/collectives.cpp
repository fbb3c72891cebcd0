// The instructions that threads run together: a block's barriers, and a warp's shuffles and votes.
// A thread only pauses at one. Its result is worked out when all have come.
#include "instruction.h"

namespace ptx {
namespace {

// An op's `detail`.
enum Collective { SYNC, ALL, ANY, COUNT, UNIFORM, BALLOT, ACTIVE, UP, DOWN, BUTTERFLY, INDEX };

const Handler WAIT_FOR_BLOCK = HANDLER(return thread.pause(Thread::AT_BARRIER, op));
const Handler WAIT_FOR_WARP = HANDLER(return thread.pause(Thread::AT_WARP_INSTRUCTION, op));

void barrier(Instruction& in) {
    in.take("cta");
    // Without it, threads may meet at different instructions.
    if (in.is("barrier")) in.take_one({"aligned"});
    if (!in.take_one({"sync", "red"})) return in.source(0), in.emit(WAIT_FOR_BLOCK, DISCARDED, {}, {}, {}, SYNC);
    int reduction = ALL + in.take_one({"and", "or", "popc"});
    in.take_type("pu");
    in.emit(WAIT_FOR_BLOCK, in.target(), in.source(2), {}, {}, reduction);
}

void shuffle(Instruction& in) {
    int mode = UP + in.take_one({"up", "down", "bfly", "idx"});
    in.take_type("b");
    auto targets = in.elements(0);
    in.copy(MEMBERS, in.source(4));
    in.emit(WAIT_FOR_WARP, in.target(targets[0]), in.source(1), in.source(2), in.source(3), mode);
    if (targets.size() > 1) in.copy(in.target(targets[1]), {IN_RANGE});
}

void vote(Instruction& in) {
    constexpr int MODES[] = {ALL, ANY, UNIFORM, BALLOT};
    int mode = MODES[in.take_one({"all", "any", "uni", "ballot"})];
    in.take_type("pb");
    in.copy(MEMBERS, in.source(2));
    in.emit(WAIT_FOR_WARP, in.target(), in.source(1), {}, {}, mode);
}

Word first_operand(const Thread& thread) { return thread.op->a(thread.frame); }

void go_on(Thread& thread, Word result) {
    thread.frame[thread.op->target] = result;
    thread.pause(Thread::READY, thread.op + 1);
}

// Reading a lane that takes no part is allowed, and gives an unpredictable value.
Word shuffled(Thread* lanes, int lane, uint32_t group) {
    Thread& thread = lanes[lane];
    int b = thread.op->b(thread.frame) & 31, c = thread.op->c(thread.frame), segment = c >> 8 & 31;
    int first = lane & segment, limit = first | (c & 31 & ~segment), mode = thread.op->detail;
    int from = mode == UP ? lane - b : mode == DOWN ? lane + b : mode == BUTTERFLY ? lane ^ b : first | (b & ~segment);
    bool in_range = mode == UP ? from >= limit : from <= limit;
    thread.frame[IN_RANGE] = in_range;
    if (!in_range) from = lane;
    return group >> from & 1 ? first_operand(lanes[from]) : RUBBISH * 0x01010101u;
}

void finish(Thread* lanes, uint32_t group) {
    uint32_t votes = 0;
    for (uint32_t left = group; left; left &= left - 1) {
        votes |= (first_operand(lanes[lowest(left)]) & 1) << lowest(left);
    }
    Word results[WARP_SIZE];
    for (uint32_t left = group; left; left &= left - 1) {
        Word& result = results[lowest(left)];
        switch (lanes[lowest(left)].op->detail) {
            case SYNC:
            case ACTIVE: result = group; break;
            case ALL: result = votes == group; break;
            case ANY: result = votes != 0; break;
            case UNIFORM: result = votes == 0 || votes == group; break;
            case BALLOT: result = votes; break;
            default: result = shuffled(lanes, lowest(left), group);
        }
    }
    for (uint32_t left = group; left; left &= left - 1) go_on(lanes[lowest(left)], results[lowest(left)]);
}

// Lanes may meet at different instructions of one kind. Those that are active together are at the same one.
bool meet(const Thread& one, const Thread& other) {
    if (one.op->detail == ACTIVE) return one.op == other.op;
    return one.op->detail == other.op->detail && uint32_t(one.frame[MEMBERS]) == uint32_t(other.frame[MEMBERS]);
}

}  // namespace

bool decode_collective(Instruction& in) {
    if (in.is("bar") && in.take("warp")) {
        in.take_one({"sync"});
        in.copy(MEMBERS, in.source(0));
        in.emit(WAIT_FOR_WARP, DISCARDED, {}, {}, {}, SYNC);
    } else if (in.is("bar") || in.is("barrier")) {
        barrier(in);
    } else if (in.is("shfl") && in.take("sync")) {
        shuffle(in);
    } else if (in.is("vote") && in.take("sync")) {
        vote(in);
    } else if (in.is("activemask")) {
        in.take_type("b");
        in.emit_plain(WAIT_FOR_WARP, 0, ACTIVE);
    } else {
        return false;
    }
    return true;
}

void pass_barrier(Thread* threads, unsigned count) {
    const Thread* waiting = threads;
    while (waiting->state != Thread::AT_BARRIER) waiting++;
    const Op* op = waiting->op;
    unsigned votes = 0;
    for (unsigned i = 0; i < count; i++) {
        if (threads[i].op != op) crash(Crash::FAILED, "only some threads of a block reached a barrier", op, *waiting);
        votes += first_operand(threads[i]) & 1;
    }
    Word result = op->detail == ALL ? votes == count : op->detail == ANY ? votes != 0 : votes;
    for (unsigned i = 0; i < count; i++) go_on(threads[i], result);
}

uint32_t pass_warp_instructions(Thread* lanes, uint32_t waiting, uint32_t alive) {
    uint32_t passed = 0;
    while (waiting) {
        const Thread& first = lanes[lowest(waiting)];
        uint32_t group = 0;
        for (uint32_t left = waiting; left; left &= left - 1) {
            group |= uint32_t(meet(first, lanes[lowest(left)])) << lowest(left);
        }
        waiting &= ~group;
        uint32_t members = first.op->detail == ACTIVE ? group : first.frame[MEMBERS] & alive;
        if (uint32_t outside = group & ~members) {
            const Thread& stranger = lanes[lowest(outside)];
            crash(Crash::FAILED, "a lane is not in its own mask", stranger.op, stranger);
        }
        if (group == members) finish(lanes, group), passed |= group;
    }
    return passed;
}

}  // namespace ptx
