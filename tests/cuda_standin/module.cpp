// Loads an image, and runs its kernels.
#include <cstring>

#include "standin.h"

namespace standin {

Result load_module(const char* image, int device_arch, int driver_version, Module& module) {
    char kind[8];
    int arch, version, count, read;
    if (strncmp(image, IMAGE_MAGIC, strlen(IMAGE_MAGIC)) != 0 ||
        sscanf(image, "%*s %7s %d %d %d%n", kind, &arch, &version, &count, &read) != 4) {
        return refuse(INVALID_IMAGE, "the image did not come from the stand-in's NVRTC");
    }
    bool is_cubin = strcmp(kind, "cubin") == 0;
    if (arch > device_arch || (is_cubin && arch / 10 != device_arch / 10)) {
        return refuse(NO_BINARY_FOR_GPU, "the image is for another architecture");
    }
    // A cubin runs on any driver of its major version, but PTX needs a driver that knows its NVRTC.
    if (is_cubin && version / 1000 > driver_version / 1000) return refuse(INVALID_IMAGE, "the cubin is too new");
    if (!is_cubin && version > driver_version) return refuse(UNSUPPORTED_PTX_VERSION, "the PTX is too new");

    for (image += read; count > 0; count--, image += read) {
        Function function{};
        image += strspn(image, "\n");
        function.name.assign(image, strcspn(image, " "));
        sscanf(image, "%*s %u %u %u %u%n", &function.registers, &function.shared_bytes, &function.stack_bytes,
               &function.launch_bound, &read);
        function.max_dynamic_shared_bytes = DEFAULT_SHARED_BYTES - function.shared_bytes;
        module.functions.push_back(function);
    }
    try {
        for (const ptx::Kernel& kernel : ptx::load(image)) {
            for (Function& function : module.functions) {
                if (function.name == kernel.name) function.kernel = kernel;
            }
        }
    } catch (const ptx::Unknown& unknown) {
        return refuse(INVALID_PTX, "tests/cuda_standin/ptx does not know " + unknown.what);
    }
    return SUCCESS;
}

Result execute(const Function& function, const Grid& grid, const ptx::Device& device) {
    try {
        return ptx::run(function.kernel, grid, device), SUCCESS;
    } catch (const ptx::Crash& crash) {
        constexpr Result RESULTS[] = {ILLEGAL_ADDRESS, MISALIGNED_ADDRESS, LAUNCH_FAILED};
        return refuse(RESULTS[crash.kind], function.name + ": " + crash.why);
    }
}

}  // namespace standin
