// What the calls of the driver's stand-in share with its modules.
#pragma once
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "host.h"
#include "ptx/ptx.h"

namespace standin {

using ptx::Dim;
using ptx::Grid;
using ptx::RUBBISH;

#define STANDIN_ERRORS(X)                                                                                          \
    X(INVALID_VALUE, 1) X(OUT_OF_MEMORY, 2) X(NOT_INITIALIZED, 3) X(STUB_LIBRARY, 34) X(NO_DEVICE, 100)            \
    X(INVALID_DEVICE, 101) X(INVALID_IMAGE, 200) X(INVALID_CONTEXT, 201) X(NO_BINARY_FOR_GPU, 209)                 \
    X(UNSUPPORTED_PTX_VERSION, 222) X(INVALID_HANDLE, 400) X(NOT_FOUND, 500) X(ILLEGAL_ADDRESS, 700)               \
    X(LAUNCH_OUT_OF_RESOURCES, 701) X(MISALIGNED_ADDRESS, 716) X(LAUNCH_FAILED, 719) X(SYSTEM_DRIVER_MISMATCH, 803) \
    X(INVALID_PTX, 218) X(NOT_READY, 600) X(NOT_SUPPORTED, 801) X(STREAM_CAPTURE_UNSUPPORTED, 900)                 \
    X(STREAM_CAPTURE_INVALIDATED, 901) X(UNKNOWN, 999)

enum Result : int {
    SUCCESS = 0,
#define X(name, code) name = code,
    STANDIN_ERRORS(X)
#undef X
};

constexpr size_t PAGE = 64 << 10;
constexpr unsigned MAX_THREADS = 1024;
constexpr unsigned MAX_STACK_BYTES = 512 << 10;
constexpr unsigned MAX_SHARED_BYTES = 227 << 10;
constexpr unsigned DEFAULT_SHARED_BYTES = 48 << 10;

// The real driver gives only the code. A test that fails is easier to mend with the reason.
inline Result refuse(Result result, const std::string& why) {
    fprintf(stderr, "CUDA stand-in: %s\n", why.c_str());
    return result;
}

struct Function {
    std::string name;
    unsigned registers, shared_bytes, stack_bytes, launch_bound;
    unsigned max_dynamic_shared_bytes;
    ptx::Kernel kernel;
};

struct Module {
    std::vector<Function> functions;
};

// Checks an image against the device, and decodes its PTX.
Result load_module(const char* image, int device_arch, int driver_version, Module& module);

// Runs every thread.
Result execute(const Function& function, const Grid& grid, const ptx::Device& device);

}  // namespace standin
