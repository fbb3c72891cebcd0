// What the driver's stand-in needs from the executor of PTX.
#pragma once
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace ptx {

using Word = uint64_t;

constexpr int RUBBISH = 0xa5;

// Thrown for PTX that the executor does not know.
struct Unknown {
    std::string what;
};

// Thrown when a kernel does what ends a context, or what has no defined result.
struct Crash {
    enum Kind { ILLEGAL_ADDRESS, MISALIGNED_ADDRESS, FAILED } kind;
    std::string why;
};

struct Program;

struct Kernel {
    std::string name;
    std::vector<size_t> parameter_bytes;
    std::shared_ptr<const Program> program;
};

// Every kernel of a module. The text has passed ptxas, so it is taken to be valid.
std::vector<Kernel> load(const std::string& text);

struct Dim {
    unsigned x, y, z;
};

struct Grid {
    Dim blocks, threads;
    unsigned dynamic_shared_bytes;
    // The bytes of each.
    std::vector<std::string> arguments;
};

// A range of global addresses, and where the host keeps it.
struct Span {
    Word start, size;
    char* bytes;
};

struct Device {
    // The allocation that holds an address, if there is one. Otherwise any other, or an empty span.
    std::function<Span(Word)> find;
    unsigned resident_threads;
    Word seed;
};

void run(const Kernel& kernel, const Grid& grid, const Device& device);

}  // namespace ptx
