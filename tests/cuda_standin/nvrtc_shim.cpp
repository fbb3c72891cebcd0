// Compiles with the real NVRTC, and hands out its PTX and what ptxas said of it as the image.
#include <glob.h>

#include <cstdio>
#include <cstring>
#include <vector>

#include "host.h"

using std::string;

namespace {

constexpr int ERROR_INVALID_PROGRAM = 4;

void* open_real() {
    string folder = standin::home() + "/nvrtc" + std::to_string(MAJOR);
    glob_t builtins;
    if (glob((folder + "/libnvrtc-builtins.so.*").c_str(), 0, nullptr, &builtins) == 0) {
        dlopen(builtins.gl_pathv[builtins.gl_pathc - 1], RTLD_LAZY);
        globfree(&builtins);
    }
    void* library = dlopen((folder + "/libnvrtc.so." + std::to_string(MAJOR)).c_str(), RTLD_LAZY);
    if (!library) {
        fprintf(stderr, "CUDA stand-in: %s\n", dlerror());
        abort();
    }
    return library;
}

void* real_library() {
    static void* library = open_real();
    return library;
}

template <class Result = int, class... A> Result real(const string& name, A... arguments) {
    return reinterpret_cast<Result (*)(A...)>(dlsym(real_library(), name.c_str()))(arguments...);
}

string text_of(void* program, const string& what) {
    size_t size = 0;
    real("nvrtcGet" + what + "Size", program, &size);
    string text(size, '\0');
    real("nvrtcGet" + what, program, text.data());
    return text;
}

struct Program {
    string source, name, log, cubin, ptx;
};

int compile(const Program& program, std::vector<const char*> options, string& log, string& ptx) {
    void* handle;
    const char *source = program.source.c_str(), *name = program.name.c_str();
    if (int error = real("nvrtcCreateProgram", &handle, source, name, 0, nullptr, nullptr)) return error;
    // NVRTC's own cache lives in a part of the driver that has no documents.
    options.push_back("--no-cache");
    int error = real("nvrtcCompileProgram", handle, int(options.size()), options.data());
    log = text_of(handle, "ProgramLog");
    if (!error) ptx = text_of(handle, "PTX");
    real("nvrtcDestroyProgram", &handle);
    return error;
}

string between(const string& text, const string& start, const char* end) {
    size_t from = text.find(start);
    if (from == string::npos) return "";
    from += start.size();
    return text.substr(from, text.find(end, from) - from);
}

string number_before(const string& text, const char* unit) {
    size_t end = text.find(unit);
    if (end == string::npos) return "0";
    size_t start = text.rfind(' ', end - 1) + 1;
    return text.substr(start, end - start);
}

// The count of kernels, and their lines of the image.
string describe_kernels(const string& log, const string& ptx) {
    const string marker = "Compiling entry function '";
    string lines;
    int count = 0;
    for (size_t at = log.find(marker); at != string::npos; at = log.find(marker, at + 1), count++) {
        string name = between(log.substr(at), marker, "'");
        string figures = between(log, marker + name + "'", marker.c_str());
        unsigned x = 1024, y = 1, z = 1;
        sscanf(between(between(ptx, ".entry " + name + "(", "{"), ".maxntid", "\n").c_str(), "%u, %u, %u", &x, &y, &z);
        lines += name + ' ' + number_before(figures, " registers") + ' ' + number_before(figures, " bytes smem") + ' ' +
                 number_before(figures, " bytes stack frame") + ' ' + std::to_string(x * y * z) + '\n';
    }
    return std::to_string(count) + '\n' + lines;
}

int size_of(const Program* program, string Program::*part, size_t* size) {
    if (!program) return ERROR_INVALID_PROGRAM;
    *size = (program->*part).size();
    return 0;
}

int copy_of(const Program* program, string Program::*part, char* to) {
    if (!program) return ERROR_INVALID_PROGRAM;
    memcpy(to, (program->*part).data(), (program->*part).size());
    return 0;
}

}  // namespace

EXPORT int nvrtcVersion(int* major, int* minor) { return real("nvrtcVersion", major, minor); }
EXPORT int nvrtcGetNumSupportedArchs(int* count) { return real("nvrtcGetNumSupportedArchs", count); }
EXPORT int nvrtcGetSupportedArchs(int* archs) { return real("nvrtcGetSupportedArchs", archs); }
EXPORT const char* nvrtcGetErrorString(int error) { return real<const char*>("nvrtcGetErrorString", error); }

EXPORT int nvrtcCreateProgram(Program** program, const char* source, const char* name, int, char**, char**) {
    *program = new Program{source, name ? name : "", string(1, '\0'), "", ""};
    return 0;
}

EXPORT int nvrtcDestroyProgram(Program** program) {
    if (!*program) return ERROR_INVALID_PROGRAM;
    delete *program;
    *program = nullptr;
    return 0;
}

EXPORT int nvrtcCompileProgram(Program* program, int count, const char** given) {
    if (!program) return ERROR_INVALID_PROGRAM;
    std::vector<const char*> options(given, given + count);
    string all;
    for (const char* option : options) all += string(" ") + option;
    standin::trace("nvrtcCompileProgram", all.c_str());

    // PTX says nothing of registers or of too much shared memory, so a virtual architecture is compiled for real too.
    bool is_virtual = all.find("=sm_") == string::npos;
    string arch = between(all, is_virtual ? "=compute_" : "=sm_", " ");
    string real_arch = "--gpu-architecture=sm_" + arch;
    for (const char*& option : options) {
        if (strstr(option, "=compute_")) option = real_arch.c_str();
    }
    options.push_back("--ptxas-options=-v");
    string ptx;
    int error = compile(*program, options, program->log, ptx);
    if (error) return error;

    int major, minor;
    nvrtcVersion(&major, &minor);
    string rest = arch + ' ' + std::to_string(1000 * major + 10 * minor) + ' ' +
                  describe_kernels(program->log, ptx) + ptx;
    program->ptx = string(standin::IMAGE_MAGIC) + " ptx " + rest;
    if (!is_virtual) program->cubin = string(standin::IMAGE_MAGIC) + " cubin " + rest;
    return 0;
}

EXPORT int nvrtcGetProgramLogSize(Program* program, size_t* size) { return size_of(program, &Program::log, size); }
EXPORT int nvrtcGetProgramLog(Program* program, char* to) { return copy_of(program, &Program::log, to); }
EXPORT int nvrtcGetCUBINSize(Program* program, size_t* size) { return size_of(program, &Program::cubin, size); }
EXPORT int nvrtcGetCUBIN(Program* program, char* to) { return copy_of(program, &Program::cubin, to); }
EXPORT int nvrtcGetPTXSize(Program* program, size_t* size) { return size_of(program, &Program::ptx, size); }
EXPORT int nvrtcGetPTX(Program* program, char* to) { return copy_of(program, &Program::ptx, to); }
