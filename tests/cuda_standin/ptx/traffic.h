// Counts what a launch asks of memory, for the file that CUDA_STANDIN_TRAFFIC names.
#pragma once
#include <array>
#include <map>

#include "machine.h"

namespace ptx {

class Traffic {
public:
    // Null unless the variable is set.
    static std::unique_ptr<Traffic> if_wanted();

    void note_global(size_t bytes) { global_bytes += bytes; }
    void note_shared(uint32_t address, size_t bytes, const Op* op, const Thread& thread);
    // Joins a block's accesses into requests, once all its threads are at a barrier or have exited.
    void settle(const char* shared);
    void write(const Kernel& kernel) const;

private:
    struct Cost {
        Word requests, wavefronts;
    };
    // The words that each lane of a warp has used at one op, in order.
    using Words = std::array<std::vector<uint32_t>, WARP_SIZE>;

    Word global_bytes = 0;
    std::map<const char*, std::map<std::pair<const Op*, Word>, Words>> unsettled;
    std::map<const Op*, Cost> costs;
};

}  // namespace ptx
