// The calls of libcuda. Handles are numbers that are never used twice, so a stale one is always noticed.
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "standin.h"

using namespace standin;
using Handle = uintptr_t;
using Address = unsigned long long;
using Clock = std::chrono::steady_clock;

namespace {

long setting(const char* name, long otherwise) { return getenv(name) ? atol(getenv(name)) : otherwise; }

const int DEVICES = setting("CUDA_STANDIN_DEVICES", 2);
const int VERSION = setting("CUDA_STANDIN_VERSION", 13000);
const int ARCH = setting("CUDA_STANDIN_ARCH", 90);
const size_t MEMORY = setting("CUDA_STANDIN_MEMORY", 4l << 30);
const unsigned long SEED = setting("CUDA_STANDIN_SEED", 0);
const unsigned OPTIN_SHARED_BYTES = ARCH / 10 == 9 || ARCH / 10 == 10 ? MAX_SHARED_BYTES : 64 << 10;
constexpr unsigned MULTIPROCESSORS = 4, RESIDENT_THREADS = 2048 * MULTIPROCESSORS;
constexpr Dim MAX_BLOCK = {1024, 1024, 64}, MAX_GRID = {2147483647, 65535, 65535};
// A real queue is finite too: a full one makes the caller wait.
constexpr size_t QUEUE_LENGTH = 4096;
// No processor maps this address or those after it, so the host cannot read through a device pointer.
constexpr Address FIRST_ADDRESS = 0x4000'0000'0000'0000;

struct Stream;

struct Context {
    bool retained;
    // An error in a kernel, which every later call repeats.
    Result broken;
    size_t allocated;
    Handle legacy;
    // How much of each stream's work comes before all that the context is given next.
    std::map<Stream*, size_t> awaited;
};

struct Allocation {
    Context* context;
    char *bytes, *mapping;
    size_t size, mapped;
    bool is_host;
};

// A stream, and how much of its work comes before.
using Place = std::pair<Stream*, size_t>;
using Places = std::vector<Place>;

enum class Capture { NONE, ACTIVE, SPOILT };

struct Stream {
    Context* context;
    // Whether it takes turns with the legacy stream.
    bool is_blocking;
    std::deque<std::function<Result()>> queue = {};
    size_t done = 0;
    Capture capture = Capture::NONE;

    Place end() { return {this, done + queue.size()}; }
};

struct Event {
    Context* context;
    Places places;
    bool is_timed;
    // Set when the stream reaches it.
    std::shared_ptr<Clock::time_point> reached;
};

struct LoadedModule {
    Context* context;
    Module module;
};

struct FunctionName {
    Context* context;
    Handle module;
    size_t index;
};

// A launch, and in a graph the places of those that it follows.
struct Node {
    FunctionName kernel;
    Grid grid;
    std::vector<size_t> after;
};

std::mutex lock;
bool initialized, forked;
Handle last_handle = 0x1000;
Address next_address = FIRST_ADDRESS;
// These are never destroyed, as another thread may still be in a call when the process exits.
auto& contexts = *new std::vector<Context>(DEVICES);
auto& allocations = *new std::map<Address, Allocation>;
auto& streams = *new std::map<Handle, Stream>;
auto& events = *new std::map<Handle, Event>;
auto& modules = *new std::map<Handle, LoadedModule>;
auto& functions = *new std::map<Handle, FunctionName>;
thread_local std::vector<Context*> context_stack;

#define REQUIRE(condition, result, why) \
    if (!(condition)) return refuse(result, std::string(__func__) + ": " + why)
#define ENTER()                                                \
    trace(__func__);                                           \
    REQUIRE(!forked, NOT_INITIALIZED, "called after a fork");  \
    std::lock_guard guard(lock);                               \
    REQUIRE(initialized, NOT_INITIALIZED, "called before cuInit")
#define ENTER_DEVICE(device) \
    ENTER();                 \
    REQUIRE(device >= 0 && device < DEVICES, INVALID_DEVICE, "no such device")
#define ENTER_CONTEXT()                                                                   \
    ENTER();                                                                              \
    REQUIRE(!context_stack.empty(), INVALID_CONTEXT, "this thread has no current context"); \
    Context* context = context_stack.back();                                              \
    if (context->broken) return context->broken
#define LOOK_UP(name, table, handle)                                                                         \
    REQUIRE(table.count(handle) && table[handle].context == context, INVALID_HANDLE,                         \
            "the " #name " is not one of the current context's");                                            \
    [[maybe_unused]] auto& name = table[handle]

template <class T> Result create(std::map<Handle, T>& table, Handle* handle, T value) {
    table.emplace(*handle = ++last_handle, std::move(value));
    return SUCCESS;
}

// Memory with a page on each side that cannot be touched. `bytes` is a multiple of `PAGE`.
char* map_guarded(size_t bytes) {
    void* area = mmap(nullptr, bytes + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (area == MAP_FAILED || mprotect(static_cast<char*>(area) + PAGE, bytes, PROT_READ | PROT_WRITE)) {
        perror("CUDA stand-in: mmap");
        abort();
    }
    return static_cast<char*>(area) + PAGE;
}

void unmap_guarded(char* memory, size_t bytes) { munmap(memory - PAGE, bytes + 2 * PAGE); }

// The last allocation that starts at or before an address, if the context may use it.
ptx::Span span_at(const Context* context, Address address) {
    auto after = allocations.upper_bound(address);
    if (after == allocations.begin()) return {};
    auto& [start, allocation] = *--after;
    if (!allocation.is_host && allocation.context != context) return {};
    return {start, allocation.size, allocation.bytes};
}

// Where the host keeps a range, if it lies in one allocation that the context may use.
char* resolve(const Context* context, Address address, size_t size) {
    ptx::Span span = span_at(context, address);
    size_t offset = address - span.start;
    return offset <= span.size && size <= span.size - offset ? span.bytes + offset : nullptr;
}

Result allocate(Context* context, size_t size, bool is_host, Address* address) {
    REQUIRE(size > 0, INVALID_VALUE, "no bytes");
    if (size > MEMORY - (is_host ? 0 : context->allocated)) return OUT_OF_MEMORY;
    size_t aligned = (size + 255) / 256 * 256, mapped = (aligned + PAGE - 1) / PAGE * PAGE;
    char *mapping = map_guarded(mapped), *bytes = mapping + mapped - aligned;
    memset(bytes, RUBBISH, std::min<size_t>(aligned, 16 << 20));
    *address = is_host ? Address(bytes) : next_address;
    next_address += mapped + PAGE;
    context->allocated += is_host ? 0 : size;
    allocations[*address] = {context, bytes, mapping, size, mapped, is_host};
    return SUCCESS;
}

Result run_until(Stream& stream, size_t position) {
    for (; stream.done < position; stream.done++, stream.queue.pop_front()) {
        if (!stream.context->broken) stream.context->broken = stream.queue.front()();
    }
    return stream.context->broken;
}

bool is_reached(const Place& place) { return place.first->done >= place.second; }

Result reach(const Places& places) {
    Result result = SUCCESS;
    for (auto [stream, position] : places) {
        if (Result error = run_until(*stream, position)) result = error;
    }
    return result;
}

Handle new_stream(Context* context, bool is_blocking) {
    streams.emplace(++last_handle, Stream{context, is_blocking});
    return last_handle;
}

// The handles 0 and 1 name the context's legacy stream.
Handle named(Context* context, Handle handle) {
    if (handle > 1) return handle;
    return context->legacy ? context->legacy : context->legacy = new_stream(context, true);
}

void follow(Stream& stream, Places places) {
    places.erase(std::remove_if(places.begin(), places.end(), is_reached), places.end());
    if (!places.empty()) stream.queue.push_back([places] { return reach(places); });
}

// The legacy stream follows every blocking stream, and each of those follows it.
void follow_implicitly(Stream& stream) {
    Handle legacy = stream.context->legacy;
    if (!stream.is_blocking || !legacy) return;
    Places places;
    for (auto& [handle, other] : streams) {
        bool is_paired = other.is_blocking && (handle == legacy) != (&stream == &streams[legacy]);
        if (other.context == stream.context && is_paired) places.push_back(other.end());
    }
    follow(stream, places);
}

Result enqueue(Stream& stream, std::function<Result()> work) {
    follow_implicitly(stream);
    follow(stream, {stream.context->awaited.begin(), stream.context->awaited.end()});
    stream.queue.push_back(std::move(work));
    if (stream.queue.size() > QUEUE_LENGTH) run_until(stream, stream.end().second - QUEUE_LENGTH);
    return SUCCESS;
}

Result freed_early() { return refuse(ILLEGAL_ADDRESS, "memory was freed before the work that uses it had run"); }

Result enqueue_copy(Stream& stream, Address to, Address from, size_t size) {
    return enqueue(stream, [=, context = stream.context] {
        char *target = resolve(context, to, size), *source = resolve(context, from, size);
        return target && source ? (memcpy(target, source, size), SUCCESS) : freed_early();
    });
}

// Registers go to warps in units of 256, and warps to a block in fours.
unsigned threads_that_fit_registers(const Function& function) {
    unsigned warp_registers = std::max(1u, (function.registers + 7) / 8) * 256;
    return std::min(MAX_THREADS, 65536 / warp_registers / 4 * 4 * 32);
}

bool within(Dim size, Dim limit) { return size.x - 1 < limit.x && size.y - 1 < limit.y && size.z - 1 < limit.z; }

Result run_kernel(const FunctionName& name, const Grid& grid) {
    if (!modules.count(name.module)) return refuse(ILLEGAL_ADDRESS, "a module was unloaded before its kernel had run");
    const Function& function = modules[name.module].module.functions[name.index];
    return execute(function, grid, {[&](Address at) { return span_at(name.context, at); }, RESIDENT_THREADS, SEED});
}

}  // namespace

EXPORT Result cuDriverGetVersion(int* version) { return *version = VERSION, SUCCESS; }

EXPORT Result cuGetErrorName(int result, const char** name) {
#define X(error, code) \
    if (result == code) return *name = "CUDA_ERROR_" #error, SUCCESS;
    STANDIN_ERRORS(X)
#undef X
    return *name = nullptr, INVALID_VALUE;
}

// The real NVRTC asks for its cache through this, and crashes if there is no such function.
EXPORT Result cuGetExportTable(const void** table, const void*) { return *table = nullptr, NOT_FOUND; }

EXPORT Result cuInit(unsigned flags) {
    trace(__func__);
    REQUIRE(!forked, NOT_INITIALIZED, "called after a fork");
    REQUIRE(flags == 0, INVALID_VALUE, "flags");
    if (long error = setting("CUDA_STANDIN_INIT_ERROR", DEVICES ? SUCCESS : NO_DEVICE)) return Result(error);
    std::lock_guard guard(lock);
    if (!initialized) pthread_atfork(nullptr, nullptr, [] { forked = true; });
    initialized = true;
    return SUCCESS;
}

EXPORT Result cuDeviceGetCount(int* count) {
    ENTER();
    return *count = DEVICES, SUCCESS;
}

EXPORT Result cuDeviceGet(int* device, int ordinal) {
    ENTER_DEVICE(ordinal);
    return *device = ordinal, SUCCESS;
}

EXPORT Result cuDeviceGetName(char* name, int size, int device) {
    ENTER_DEVICE(device);
    snprintf(name, size, "CUDA stand-in %d (not a GPU)", device);
    return SUCCESS;
}

EXPORT Result cuDeviceTotalMem_v2(size_t* bytes, int device) {
    ENTER_DEVICE(device);
    return *bytes = MEMORY, SUCCESS;
}

EXPORT Result cuDeviceGetAttribute(int* value, int attribute, int device) {
    ENTER_DEVICE(device);
    const std::map<int, unsigned> known = {
        {1, MAX_THREADS}, {2, MAX_BLOCK.x}, {3, MAX_BLOCK.y}, {4, MAX_BLOCK.z}, {5, MAX_GRID.x}, {6, MAX_GRID.y},
        {7, MAX_GRID.z}, {8, DEFAULT_SHARED_BYTES}, {16, MULTIPROCESSORS}, {75, ARCH / 10}, {76, ARCH % 10},
        {97, OPTIN_SHARED_BYTES}};
    REQUIRE(known.count(attribute), INVALID_VALUE, "an attribute that the stand-in lacks");
    return *value = known.at(attribute), SUCCESS;
}

EXPORT Result cuDevicePrimaryCtxRetain(Context** context, int device) {
    ENTER_DEVICE(device);
    *context = &contexts[device];
    (*context)->retained = true;
    return SUCCESS;
}

EXPORT Result cuCtxPushCurrent_v2(Context* context) {
    ENTER();
    auto is_it = [=](const Context& each) { return &each == context && each.retained; };
    REQUIRE(std::any_of(contexts.begin(), contexts.end(), is_it), INVALID_CONTEXT, "no such context");
    context_stack.push_back(context);
    return SUCCESS;
}

EXPORT Result cuCtxPopCurrent_v2(Context** context) {
    ENTER();
    REQUIRE(!context_stack.empty(), INVALID_CONTEXT, "this thread has no current context");
    if (context) *context = context_stack.back();
    context_stack.pop_back();
    return SUCCESS;
}

EXPORT Result cuCtxGetCurrent(Context** context) {
    ENTER();
    return *context = context_stack.empty() ? nullptr : context_stack.back(), SUCCESS;
}

EXPORT Result cuMemGetInfo_v2(size_t* available, size_t* total) {
    ENTER_CONTEXT();
    return *available = MEMORY - context->allocated, *total = MEMORY, SUCCESS;
}

EXPORT Result cuMemAlloc_v2(Address* address, size_t size) {
    ENTER_CONTEXT();
    return allocate(context, size, false, address);
}

// The documents say that this may wait for queued work, not that it will.
EXPORT Result cuMemFree_v2(Address address) {
    ENTER_CONTEXT();
    REQUIRE(allocations.count(address) && !allocations[address].is_host, INVALID_VALUE, "not an allocation");
    Allocation allocation = allocations.extract(address).mapped();
    allocation.context->allocated -= allocation.size;
    unmap_guarded(allocation.mapping, allocation.mapped);
    return SUCCESS;
}

EXPORT Result cuPointerGetAttribute(int* value, int attribute, Address address) {
    ENTER();
    REQUIRE(attribute == 9, INVALID_VALUE, "an attribute that the stand-in lacks");
    for (int device = 0; device < DEVICES; device++) {
        if (resolve(&contexts[device], address, 1)) return *value = device, SUCCESS;
    }
    return INVALID_VALUE;
}

EXPORT Result cuMemHostAlloc(Address* address, size_t size, unsigned flags) {
    ENTER_CONTEXT();
    REQUIRE(flags < 8, INVALID_VALUE, "flags");
    return allocate(context, size, true, address);
}

EXPORT Result cuMemHostGetDevicePointer_v2(Address* address, Address host, unsigned flags) {
    ENTER_CONTEXT();
    REQUIRE(flags == 0 && host < FIRST_ADDRESS && resolve(context, host, 1), INVALID_VALUE, "not pinned memory");
    return *address = host, SUCCESS;
}

// Pinned memory is read when the copy runs, and other memory at once.
EXPORT Result cuMemcpyHtoDAsync_v2(Address to, const char* from, size_t size, Handle handle) {
    ENTER_CONTEXT();
    LOOK_UP(stream, streams, named(context, handle));
    REQUIRE(resolve(context, to, size), INVALID_VALUE, "the target is not within an allocation");
    if (resolve(context, Address(from), size)) return enqueue_copy(stream, to, Address(from), size);
    return enqueue(stream, [=, staged = std::string(from, size)] {
        char* target = resolve(context, to, size);
        return target ? (memcpy(target, staged.data(), size), SUCCESS) : freed_early();
    });
}

EXPORT Result cuMemcpyDtoHAsync_v2(char* to, Address from, size_t size, Handle handle) {
    ENTER_CONTEXT();
    LOOK_UP(stream, streams, named(context, handle));
    REQUIRE(resolve(context, from, size), INVALID_VALUE, "the source is not within an allocation");
    return enqueue(stream, [=] {
        char* source = resolve(context, from, size);
        return source ? (memcpy(to, source, size), SUCCESS) : freed_early();
    });
}

EXPORT Result cuMemcpyDtoDAsync_v2(Address to, Address from, size_t size, Handle handle) {
    ENTER_CONTEXT();
    LOOK_UP(stream, streams, named(context, handle));
    REQUIRE(resolve(context, to, size) && resolve(context, from, size), INVALID_VALUE, "not within an allocation");
    REQUIRE(to >= from + size || from >= to + size, INVALID_VALUE, "the ranges overlap");
    return enqueue_copy(stream, to, from, size);
}

EXPORT Result cuMemsetD8Async(Address to, unsigned char value, size_t size, Handle handle) {
    ENTER_CONTEXT();
    LOOK_UP(stream, streams, named(context, handle));
    REQUIRE(resolve(context, to, size), INVALID_VALUE, "not within an allocation");
    return enqueue(stream, [=] {
        char* target = resolve(context, to, size);
        return target ? (memset(target, value, size), SUCCESS) : freed_early();
    });
}

EXPORT Result cuModuleLoadData(Handle* handle, const char* image) {
    ENTER_CONTEXT();
    Module module;
    if (Result error = load_module(image, ARCH, VERSION, module)) return error;
    return create(modules, handle, {context, module});
}

EXPORT Result cuModuleUnload(Handle handle) {
    ENTER_CONTEXT();
    LOOK_UP(module, modules, handle);
    modules.erase(handle);
    for (auto each = functions.begin(); each != functions.end();) {
        each = each->second.module == handle ? functions.erase(each) : std::next(each);
    }
    return SUCCESS;
}

EXPORT Result cuModuleGetFunction(Handle* handle, Handle module_handle, const char* name) {
    ENTER_CONTEXT();
    LOOK_UP(module, modules, module_handle);
    for (size_t index = 0; index < module.module.functions.size(); index++) {
        if (module.module.functions[index].name != name) continue;
        return create(functions, handle, {context, module_handle, index});
    }
    return NOT_FOUND;
}

#define LOOK_UP_FUNCTION(handle)          \
    LOOK_UP(kernel, functions, handle);   \
    Function& function = modules[kernel.module].module.functions[kernel.index]

EXPORT Result cuFuncGetAttribute(int* value, int attribute, Handle handle) {
    ENTER_CONTEXT();
    LOOK_UP_FUNCTION(handle);
    switch (attribute) {
        case 0: return *value = std::min(function.launch_bound, threads_that_fit_registers(function)), SUCCESS;
        case 1: return *value = function.shared_bytes, SUCCESS;
        case 8: return *value = function.max_dynamic_shared_bytes, SUCCESS;
        default: return refuse(INVALID_VALUE, "cuFuncGetAttribute: an attribute that the stand-in lacks");
    }
}

// A multiprocessor holds 32 blocks and 2,048 threads, and each quarter of it has 16,384 registers for its warps.
EXPORT Result cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Handle handle, int threads, size_t shared) {
    ENTER_CONTEXT();
    LOOK_UP_FUNCTION(handle);
    REQUIRE(threads > 0 && threads <= int(MAX_THREADS), INVALID_VALUE, "the block is empty or too big");
    int warp_registers = std::max(1u, (function.registers + 7) / 8) * 256;
    int warps = std::min(64, 16384 / warp_registers * 4);
    int by_memory = OPTIN_SHARED_BYTES / std::max<size_t>(1, function.shared_bytes + shared);
    return *blocks = std::min({32, warps / ((threads + 31) / 32), by_memory}), SUCCESS;
}

EXPORT Result cuFuncSetAttribute(Handle handle, int attribute, int value) {
    ENTER_CONTEXT();
    LOOK_UP_FUNCTION(handle);
    REQUIRE(attribute == 8, INVALID_VALUE, "an attribute that the stand-in lacks");
    REQUIRE(value >= 0 && value + function.shared_bytes <= OPTIN_SHARED_BYTES, INVALID_VALUE, "too much shared memory");
    function.max_dynamic_shared_bytes = value;
    return SUCCESS;
}

// Checks a launch, and copies its arguments into it.
static Result complete(Context* context, Handle handle, void** parameters, void** extra, Node& node) {
    LOOK_UP_FUNCTION(handle);
    node.kernel = kernel;
    Grid& grid = node.grid;
    unsigned threads = grid.threads.x * grid.threads.y * grid.threads.z;
    REQUIRE(within(grid.blocks, MAX_GRID), INVALID_VALUE, "the grid is empty or too large");
    REQUIRE(within(grid.threads, MAX_BLOCK) && threads <= MAX_THREADS, INVALID_VALUE, "the block is empty or too big");
    REQUIRE(threads <= function.launch_bound, INVALID_VALUE, "the block is past the kernel's __launch_bounds__");
    REQUIRE(threads <= threads_that_fit_registers(function), LAUNCH_OUT_OF_RESOURCES, "too many registers");
    REQUIRE(grid.dynamic_shared_bytes <= function.max_dynamic_shared_bytes, INVALID_VALUE,
            "too much dynamic shared memory");
    REQUIRE(function.stack_bytes < MAX_STACK_BYTES, INVALID_VALUE, "too much local memory for a thread");
    REQUIRE(!extra, INVALID_VALUE, "the stand-in takes only kernelParams");
    // A stack is set aside for every thread that the device can hold at once.
    if (size_t(function.stack_bytes) * RESIDENT_THREADS > MEMORY - context->allocated) return OUT_OF_MEMORY;
    for (size_t bytes : function.kernel.parameter_bytes) {
        REQUIRE(parameters && *parameters, INVALID_VALUE, "too few parameters");
        grid.arguments.emplace_back(static_cast<const char*>(*parameters++), bytes);
    }
    return SUCCESS;
}

EXPORT Result cuLaunchKernel(Handle handle, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                             unsigned block_y, unsigned block_z, unsigned shared_bytes, Handle stream_handle,
                             void** parameters, void** extra) {
    ENTER_CONTEXT();
    LOOK_UP(stream, streams, named(context, stream_handle));
    Node node = {{}, {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, {}}, {}};
    if (Result error = complete(context, handle, parameters, extra, node)) return error;
    return enqueue(stream, [node] { return run_kernel(node.kernel, node.grid); });
}

#include "graphs.h"
#include "peers.h"
#include "streams.h"
