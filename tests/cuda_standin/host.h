// What the driver's stand-in and NVRTC's shim share.
#pragma once
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>
#include <string>

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace standin {

// The shim hands out text in place of a cubin or PTX:
//
//     stand-in (cubin | ptx) ARCH NVRTC_VERSION KERNELS
//     NAME REGISTERS SHARED_BYTES STACK_BYTES LAUNCH_BOUND      (a line for each kernel)
//     the PTX, and a zero byte
constexpr char IMAGE_MAGIC[] = "stand-in";

// The folder above this library's.
inline std::string home() {
    Dl_info info;
    dladdr(IMAGE_MAGIC, &info);
    char resolved[PATH_MAX];
    std::string path = realpath(info.dli_fname, resolved);
    return path.substr(0, path.rfind('/')) + "/..";
}

inline void trace(const char* call, const char* detail = "") {
    static const char* path = getenv("CUDA_STANDIN_TRACE");
    static int file = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
    if (file < 0) return;
    std::string line = std::string(call) + detail + '\n';
    if (write(file, line.data(), line.size()) < 0) abort();
}

}  // namespace standin
