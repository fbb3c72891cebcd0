// What a test's program needs besides a generated header, whose unit is UNIT. ON_OPENCL, ON_CUDA or ON_LIBRARY may be set.

#include <stdio.h>
#include <stdlib.h>

#define JOIN(a, b) a##b
#define OF_UNIT(unit, ending) JOIN(unit, ending)

static void check(int status, const char *step)
{
    if (status) {
#ifdef ON_LIBRARY
        fprintf(stderr, "%s\n", OF_UNIT(UNIT, _error)());
#endif
        fprintf(stderr, "%s gave %d\n", step, status);
        exit(1);
    }
}
#define CHECK(call) check(call, #call)

#if defined(ON_OPENCL)

typedef cl_mem buffer;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
#define LAUNCH(kernel, ...) CHECK(kernel##_launch_opencl(queue, program, __VA_ARGS__))

static void start(void)
{
    cl_platform_id platform;
    cl_device_id device;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    CHECK(OF_UNIT(UNIT, _build_opencl)(context, device, &program));
}

static buffer send(void *data, size_t bytes)
{
    return bytes ? clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, data, NULL) : NULL;
}

static void fetch(void *data, buffer from, size_t bytes)
{
    CHECK(bytes ? clEnqueueReadBuffer(queue, from, CL_TRUE, 0, bytes, data, 0, NULL, NULL) : clFinish(queue));
}

#elif defined(ON_CUDA)

typedef CUdeviceptr buffer;
static CUmodule module;
#define LAUNCH(kernel, ...) CHECK(kernel##_launch_cuda(NULL, module, __VA_ARGS__))

static void start(void)
{
    static char ptx[1 << 24];
    CUcontext context;
    CHECK(fread(ptx, 1, sizeof ptx - 1, fopen("kernel.ptx", "r")) == 0);
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxPushCurrent_v2(context));
    CHECK(cuModuleLoadData(&module, ptx));
}

static buffer send(void *data, size_t bytes)
{
    // An atomic on a byte takes the whole word.
    buffer memory = 0;
    CHECK(bytes && (cuMemAlloc_v2(&memory, (bytes + 3) / 4 * 4) || cuMemcpyHtoDAsync_v2(memory, data, bytes, NULL)));
    return memory;
}

static void fetch(void *data, buffer from, size_t bytes)
{
    CHECK((bytes && cuMemcpyDtoHAsync_v2(data, from, bytes, NULL)) || cuStreamSynchronize(NULL));
}

#else

typedef void *buffer;
#define LAUNCH(kernel, ...) CHECK(kernel##_launch(__VA_ARGS__))
static void start(void) {}
static buffer send(void *data, size_t bytes) { return data; }
static void fetch(void *data, buffer from, size_t bytes) {}

#endif
