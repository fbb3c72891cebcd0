// Lanes do not run in step here, so a request is each lane's nth use of one op since the last barrier. It takes as many
// wavefronts as the most different words that it wants from one bank. Each element of a vector is a request.
#include "traffic.h"

#include <algorithm>
#include <fstream>
#include <set>

namespace ptx {
namespace {

constexpr unsigned BANKS = 32, BANK_BYTES = 4;
const char* const PATH = getenv("CUDA_STANDIN_TRAFFIC");

}  // namespace

std::unique_ptr<Traffic> Traffic::if_wanted() { return PATH ? std::make_unique<Traffic>() : nullptr; }

void Traffic::note_shared(uint32_t address, size_t bytes, const Op* op, const Thread& thread) {
    const Word *index = thread.frame + THREAD_INDEX, *size = thread.frame + BLOCK_SIZE;
    Word number = index[0] + size[0] * (index[1] + size[1] * index[2]);
    // Elements of two words are served half a warp at a time, and their second words conflict as their first do.
    unsigned lanes = bytes > BANK_BYTES ? WARP_SIZE / 2 : WARP_SIZE;
    unsettled[thread.shared][{op, number / lanes}][number % lanes].push_back(address / BANK_BYTES);
}

void Traffic::settle(const char* shared) {
    for (const auto& [where, lanes] : unsettled[shared]) {
        for (size_t nth = 0;; nth++) {
            std::set<uint32_t> words;
            for (const auto& lane : lanes) {
                if (nth < lane.size()) words.insert(lane[nth]);
            }
            if (words.empty()) break;
            unsigned wanted[BANKS] = {};
            for (uint32_t word : words) wanted[word % BANKS]++;
            costs[where.first].requests++;
            costs[where.first].wavefronts += *std::max_element(wanted, wanted + BANKS);
        }
    }
    unsettled.erase(shared);
}

void Traffic::write(const Kernel& kernel) const {
    const Program& program = *kernel.program;
    std::ofstream file(PATH, std::ios::app);
    file << "global " << kernel.name << ' ' << global_bytes << '\n';
    for (const auto& [op, cost] : costs) {
        file << "shared " << kernel.name << ' ' << cost.requests << ' ' << cost.wavefronts << ' '
             << program.texts[program.origins[op - program.ops.data()]] << '\n';
    }
}

}  // namespace ptx
