// Runs a grid, one thread at a time. Blocks, warps and lanes take turns of random lengths in a random order, all drawn
// from the seed and the launch, so that a failure happens again when its test is run alone.
#include <cfenv>
#include <numeric>

#include "traffic.h"

namespace ptx {
namespace {

// SplitMix64.
struct Random {
    Word state;

    Word next() {
        Word bits = state += 0x9e3779b97f4a7c15;
        bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
        return bits ^ bits >> 31;
    }

    Word below(Word limit) { return static_cast<unsigned __int128>(next()) * limit >> 64; }

    // Removes one of the first `count` items, and gives it.
    template <class T> T draw(T* items, unsigned count) {
        std::swap(items[below(count)], items[count - 1]);
        return items[count - 1];
    }
};

Word volume(Dim size) { return Word(size.x) * size.y * size.z; }

void set_size(Word* slots, Dim size) { slots[0] = size.x, slots[1] = size.y, slots[2] = size.z; }

Dim position(Word index, Dim size) {
    return {unsigned(index % size.x), unsigned(index / size.x % size.y), unsigned(index / size.x / size.y)};
}

// The room for one block at a time.
class Block {
public:
    Block(Launch& launch, const Grid& grid, Random& random)
        : program(launch.program), random(random), threads(volume(grid.threads)),
          warps((threads.size() + WARP_SIZE - 1) / WARP_SIZE), frames(new Word[threads.size() * program.frame_words]),
          shared(program.shared_bytes + grid.dynamic_shared_bytes) {
        for (unsigned i = 0; i < threads.size(); i++) {
            Word* frame = &frames[i * program.frame_words];
            threads[i] = {Thread::EXITED, nullptr, 0, frame, shared.data(), &launch};
            memset(frame, RUBBISH, sizeof(Word) * std::min(program.frame_words, MOST_RUBBISH_WORDS));
            frame[ZERO] = 0;
            set_size(frame + THREAD_INDEX, position(i, grid.threads));
            set_size(frame + BLOCK_SIZE, grid.threads);
            set_size(frame + GRID_SIZE, grid.blocks);
            frame[LANE] = i % WARP_SIZE;
            frame[LANES_BELOW] = (Word(1) << frame[LANE]) - 1;
            for (size_t k = 0; k < grid.arguments.size(); k++) {
                grid.arguments[k].copy(reinterpret_cast<char*>(frame) + program.parameters[k].offset,
                                       std::string::npos);
            }
        }
    }

    void start(Dim index) {
        std::fill(shared.begin(), shared.end(), RUBBISH);
        for (unsigned i = 0; i < threads.size(); i++) {
            set_size(threads[i].frame + BLOCK_INDEX, index);
            threads[i].pause(Thread::READY, &program.ops[program.entry]);
            Warp& warp = warps[i / WARP_SIZE];
            warp.ready = warp.alive |= 1u << i % WARP_SIZE;
        }
    }

    // Gives each warp a turn. False once every thread has exited.
    bool take_turn() {
        unsigned order[WARP_SIZE];
        std::iota(order, order + warps.size(), 0);
        uint32_t ready = 0, alive = 0;
        for (unsigned left = warps.size(); left > 0; left--) {
            unsigned index = random.draw(order, left);
            run_warp(warps[index], &threads[index * WARP_SIZE]);
            ready |= warps[index].ready;
            alive |= warps[index].alive;
        }
        if (Traffic* traffic = threads[0].launch->traffic; traffic && !ready) traffic->settle(shared.data());
        if (alive && !ready) {
            pass_barrier(threads.data(), threads.size());
            for (Warp& warp : warps) warp.ready = warp.alive;
        }
        return alive;
    }

private:
    // Large private arrays would take too long to fill.
    static constexpr size_t MOST_RUBBISH_WORDS = 4096;
    static constexpr unsigned LONG_TURN = 256;

    // Each is a set of lanes. Those that are alive, and neither ready nor waiting for the warp, are at a barrier.
    struct Warp {
        uint32_t alive, ready, waiting;
    };

    const Program& program;
    Random& random;
    std::vector<Thread> threads;
    std::vector<Warp> warps;
    std::unique_ptr<Word[]> frames;
    std::vector<char> shared;

    // Short turns show a lost update, and long ones a missing barrier.
    void run_thread(Thread& thread) {
        Word bits = random.next();
        thread.steps = bits % 4 ? LONG_TURN : __builtin_ctz(bits / 4 | LONG_TURN);
        for (const Op* op = thread.op; op;) op = op->run(op, thread.frame, thread);
    }

    void run_warp(Warp& warp, Thread* lanes) {
        for (Word rounds = 1 + random.below(2); rounds > 0 && warp.ready; rounds--) {
            unsigned order[WARP_SIZE], count = 0;
            for (uint32_t left = warp.ready; left; left &= left - 1) order[count++] = lowest(left);
            for (; count > 0; count--) {
                unsigned lane = random.draw(order, count);
                run_thread(lanes[lane]);
                Thread::State state = lanes[lane].state;
                if (state != Thread::READY) warp.ready &= ~(1u << lane);
                if (state == Thread::EXITED) warp.alive &= ~(1u << lane);
                if (state == Thread::AT_WARP_INSTRUCTION) warp.waiting |= 1u << lane;
            }
            if (!warp.waiting) continue;
            uint32_t passed = pass_warp_instructions(lanes, warp.waiting, warp.alive);
            warp.waiting &= ~passed;
            warp.ready |= passed;
            if (!warp.ready) {
                const Thread& stuck = lanes[lowest(warp.waiting)];
                crash(Crash::FAILED, "only some lanes of a mask reached a warp's instruction", stuck.op, stuck);
            }
        }
    }
};

// Visits each number below `count` once, in steps of a size that shares no factor with it.
class Walk {
public:
    Walk(Word count, Random& random) : count(count), left(count), at(random.below(count)) {
        do step = random.below(count);
        while (std::gcd(step, count) != 1);
    }

    bool is_done() const { return left == 0; }
    Word next() { return left--, at = (at + step) % count; }

private:
    Word count, left, at, step;
};

void run_blocks(Launch& launch, const Grid& grid, Random& random) {
    // Few blocks at once stay in the processor's cache. More join when none ends, as they may be waiting for another.
    constexpr size_t USUAL_BLOCKS = 2, PATIENCE = 64;
    size_t most_blocks = launch.device.resident_threads / std::max<Word>(volume(grid.threads), WARP_SIZE);
    Walk walk(volume(grid.blocks), random);
    std::vector<std::unique_ptr<Block>> running;
    for (size_t turns = 0; !walk.is_done() || !running.empty();) {
        if (!walk.is_done() && running.size() < std::min(USUAL_BLOCKS + turns / PATIENCE, most_blocks)) {
            running.push_back(std::make_unique<Block>(launch, grid, random));
            running.back()->start(position(walk.next(), grid.blocks));
            continue;
        }
        auto chosen = running.begin() + random.below(running.size());
        if ((*chosen)->take_turn()) {
            turns++;
        } else if (turns = 0; walk.is_done()) {
            running.erase(chosen);
        } else {
            (*chosen)->start(position(walk.next(), grid.blocks));
        }
    }
}

// The caller may have set another rounding mode, or the flushing of subnormals.
struct DefaultFloats {
    fenv_t callers;

    DefaultFloats() { fegetenv(&callers), fesetenv(FE_DFL_ENV); }
    ~DefaultFloats() { fesetenv(&callers); }
};

}  // namespace

void crash(Crash::Kind kind, const char* why, const Op* op, const Thread& thread) {
    auto index = [&](Slot first) {
        const Word* slots = thread.frame + first;
        return "(" + std::to_string(slots[0]) + ", " + std::to_string(slots[1]) + ", " + std::to_string(slots[2]) + ")";
    };
    const Program& program = thread.launch->program;
    const std::string& text = program.texts[program.origins[op - program.ops.data()]];
    throw Crash{kind,
                why + (", at `" + text + "` in thread " + index(THREAD_INDEX) + " of block " + index(BLOCK_INDEX))};
}

void run(const Kernel& kernel, const Grid& grid, const Device& device) {
    const Program& program = *kernel.program;
    std::unique_ptr<Traffic> traffic = Traffic::if_wanted();
    Launch launch{program, device, program.shared_windows, {}, traffic.get()};
    launch.shared_windows[DYNAMIC_WINDOW] = {program.shared_bytes, grid.dynamic_shared_bytes};
    Random random{device.seed};
    for (Word trait : {Word(program.ops.size()), volume(grid.blocks), volume(grid.threads)}) {
        random.state = random.next() + trait;
    }
    DefaultFloats floats;
    run_blocks(launch, grid, random);
    if (traffic) traffic->write(kernel);
}

}  // namespace ptx
