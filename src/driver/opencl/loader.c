// Every function that an OpenCL loader exports. Each finds the real one when it is first called, so a program builds
// and starts with no OpenCL installed.
//
// `build.rs` makes this the `libOpenCL.a` that `ocl` links. Any other crate in the program that links OpenCL gets it
// too, which is why it has far more than pykern calls.

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>

#define CL_INVALID_OPERATION (-59)

// Every parameter and result is an integer or a pointer, which a 64-bit, little-endian Unix passes as one word.
typedef intptr_t word;
typedef void (*function)(void);

static void *open_loader(void)
{
    // What the process already has comes first: that is how Oclgrind and other tools step in.
    void *process = dlopen(0, RTLD_LAZY);
    if (process && dlsym(process, "clGetPlatformIDs")) {
        return process;
    }
    void *loader = dlopen("libOpenCL.so.1", RTLD_LAZY);
    return loader ? loader : dlopen("libOpenCL.so", RTLD_LAZY);
}

// Threads that get here together find the same library, so none need wait.
static function find(const char *name)
{
    static void *_Atomic loader;
    if (!loader) {
        loader = open_loader();
    }
    return loader ? (function)dlsym(loader, name) : 0;
}

#define WORDS_0(type)
#define WORDS_1(type) type a1
#define WORDS_2(type) WORDS_1(type), type a2
#define WORDS_3(type) WORDS_2(type), type a3
#define WORDS_4(type) WORDS_3(type), type a4
#define WORDS_5(type) WORDS_4(type), type a5
#define WORDS_6(type) WORDS_5(type), type a6
#define WORDS_7(type) WORDS_6(type), type a7
#define WORDS_8(type) WORDS_7(type), type a8
#define WORDS_9(type) WORDS_8(type), type a9
#define WORDS_10(type) WORDS_9(type), type a10
#define WORDS_11(type) WORDS_10(type), type a11
#define WORDS_12(type) WORDS_11(type), type a12
#define WORDS_13(type) WORDS_12(type), type a13
#define WORDS_14(type) WORDS_13(type), type a14

// If these were exported, other libraries in the process would bind to them, and so would `find`.
#define FORWARD(name, arity, missing) \
    __attribute__((visibility("hidden"))) word name(WORDS_##arity(word)) \
    { \
        static _Atomic function real; \
        if (!real) { \
            real = find(#name); \
        } \
        return real ? ((word (*)(WORDS_##arity(word)))real)(WORDS_##arity()) : missing; \
    }

FORWARD(clBuildProgram, 6, CL_INVALID_OPERATION)
FORWARD(clCloneKernel, 2, 0)
FORWARD(clCompileProgram, 9, CL_INVALID_OPERATION)
FORWARD(clCreateBuffer, 5, 0)
FORWARD(clCreateBufferWithProperties, 6, 0)
FORWARD(clCreateCommandQueue, 4, 0)
FORWARD(clCreateCommandQueueWithProperties, 4, 0)
FORWARD(clCreateContext, 6, 0)
FORWARD(clCreateContextFromType, 5, 0)
FORWARD(clCreateEventFromEGLSyncKHR, 4, 0)
FORWARD(clCreateEventFromGLsyncKHR, 3, 0)
FORWARD(clCreateFromEGLImageKHR, 6, 0)
FORWARD(clCreateFromGLBuffer, 4, 0)
FORWARD(clCreateFromGLRenderbuffer, 4, 0)
FORWARD(clCreateFromGLTexture, 6, 0)
FORWARD(clCreateFromGLTexture2D, 6, 0)
FORWARD(clCreateFromGLTexture3D, 6, 0)
FORWARD(clCreateImage, 6, 0)
FORWARD(clCreateImage2D, 8, 0)
FORWARD(clCreateImage3D, 10, 0)
FORWARD(clCreateImageWithProperties, 7, 0)
FORWARD(clCreateKernel, 3, 0)
FORWARD(clCreateKernelsInProgram, 4, CL_INVALID_OPERATION)
FORWARD(clCreatePipe, 6, 0)
FORWARD(clCreateProgramWithBinary, 7, 0)
FORWARD(clCreateProgramWithBuiltInKernels, 5, 0)
FORWARD(clCreateProgramWithIL, 4, 0)
FORWARD(clCreateProgramWithSource, 5, 0)
FORWARD(clCreateSampler, 5, 0)
FORWARD(clCreateSamplerWithProperties, 3, 0)
FORWARD(clCreateSubBuffer, 5, 0)
FORWARD(clCreateSubDevices, 5, CL_INVALID_OPERATION)
FORWARD(clCreateSubDevicesEXT, 5, CL_INVALID_OPERATION)
FORWARD(clCreateUserEvent, 2, 0)
FORWARD(clEnqueueAcquireEGLObjectsKHR, 6, CL_INVALID_OPERATION)
FORWARD(clEnqueueAcquireGLObjects, 6, CL_INVALID_OPERATION)
FORWARD(clEnqueueBarrier, 1, CL_INVALID_OPERATION)
FORWARD(clEnqueueBarrierWithWaitList, 4, CL_INVALID_OPERATION)
FORWARD(clEnqueueCopyBuffer, 9, CL_INVALID_OPERATION)
FORWARD(clEnqueueCopyBufferRect, 13, CL_INVALID_OPERATION)
FORWARD(clEnqueueCopyBufferToImage, 9, CL_INVALID_OPERATION)
FORWARD(clEnqueueCopyImage, 9, CL_INVALID_OPERATION)
FORWARD(clEnqueueCopyImageToBuffer, 9, CL_INVALID_OPERATION)
FORWARD(clEnqueueFillBuffer, 9, CL_INVALID_OPERATION)
FORWARD(clEnqueueFillImage, 8, CL_INVALID_OPERATION)
FORWARD(clEnqueueMapBuffer, 10, 0)
FORWARD(clEnqueueMapImage, 12, 0)
FORWARD(clEnqueueMarker, 2, CL_INVALID_OPERATION)
FORWARD(clEnqueueMarkerWithWaitList, 4, CL_INVALID_OPERATION)
FORWARD(clEnqueueMigrateMemObjects, 7, CL_INVALID_OPERATION)
FORWARD(clEnqueueNDRangeKernel, 9, CL_INVALID_OPERATION)
FORWARD(clEnqueueNativeKernel, 10, CL_INVALID_OPERATION)
FORWARD(clEnqueueReadBuffer, 9, CL_INVALID_OPERATION)
FORWARD(clEnqueueReadBufferRect, 14, CL_INVALID_OPERATION)
FORWARD(clEnqueueReadImage, 11, CL_INVALID_OPERATION)
FORWARD(clEnqueueReleaseEGLObjectsKHR, 6, CL_INVALID_OPERATION)
FORWARD(clEnqueueReleaseGLObjects, 6, CL_INVALID_OPERATION)
FORWARD(clEnqueueSVMFree, 8, CL_INVALID_OPERATION)
FORWARD(clEnqueueSVMMap, 8, CL_INVALID_OPERATION)
FORWARD(clEnqueueSVMMemFill, 8, CL_INVALID_OPERATION)
FORWARD(clEnqueueSVMMemcpy, 8, CL_INVALID_OPERATION)
FORWARD(clEnqueueSVMMigrateMem, 8, CL_INVALID_OPERATION)
FORWARD(clEnqueueSVMUnmap, 5, CL_INVALID_OPERATION)
FORWARD(clEnqueueTask, 5, CL_INVALID_OPERATION)
FORWARD(clEnqueueUnmapMemObject, 6, CL_INVALID_OPERATION)
FORWARD(clEnqueueWaitForEvents, 3, CL_INVALID_OPERATION)
FORWARD(clEnqueueWriteBuffer, 9, CL_INVALID_OPERATION)
FORWARD(clEnqueueWriteBufferRect, 14, CL_INVALID_OPERATION)
FORWARD(clEnqueueWriteImage, 11, CL_INVALID_OPERATION)
FORWARD(clFinish, 1, CL_INVALID_OPERATION)
FORWARD(clFlush, 1, CL_INVALID_OPERATION)
FORWARD(clGetCommandQueueInfo, 5, CL_INVALID_OPERATION)
FORWARD(clGetContextInfo, 5, CL_INVALID_OPERATION)
FORWARD(clGetDeviceAndHostTimer, 3, CL_INVALID_OPERATION)
FORWARD(clGetDeviceIDs, 5, CL_INVALID_OPERATION)
FORWARD(clGetDeviceInfo, 5, CL_INVALID_OPERATION)
FORWARD(clGetEventInfo, 5, CL_INVALID_OPERATION)
FORWARD(clGetEventProfilingInfo, 5, CL_INVALID_OPERATION)
FORWARD(clGetExtensionFunctionAddress, 1, 0)
FORWARD(clGetExtensionFunctionAddressForPlatform, 2, 0)
FORWARD(clGetGLContextInfoKHR, 5, CL_INVALID_OPERATION)
FORWARD(clGetGLObjectInfo, 3, CL_INVALID_OPERATION)
FORWARD(clGetGLTextureInfo, 5, CL_INVALID_OPERATION)
FORWARD(clGetHostTimer, 2, CL_INVALID_OPERATION)
FORWARD(clGetImageInfo, 5, CL_INVALID_OPERATION)
FORWARD(clGetKernelArgInfo, 6, CL_INVALID_OPERATION)
FORWARD(clGetKernelInfo, 5, CL_INVALID_OPERATION)
FORWARD(clGetKernelSubGroupInfo, 8, CL_INVALID_OPERATION)
FORWARD(clGetKernelSubGroupInfoKHR, 8, CL_INVALID_OPERATION)
FORWARD(clGetKernelWorkGroupInfo, 6, CL_INVALID_OPERATION)
FORWARD(clGetMemObjectInfo, 5, CL_INVALID_OPERATION)
FORWARD(clGetPipeInfo, 5, CL_INVALID_OPERATION)
FORWARD(clGetPlatformIDs, 3, CL_INVALID_OPERATION)
FORWARD(clGetPlatformInfo, 5, CL_INVALID_OPERATION)
FORWARD(clGetProgramBuildInfo, 6, CL_INVALID_OPERATION)
FORWARD(clGetProgramInfo, 5, CL_INVALID_OPERATION)
FORWARD(clGetSamplerInfo, 5, CL_INVALID_OPERATION)
FORWARD(clGetSupportedImageFormats, 6, CL_INVALID_OPERATION)
FORWARD(clLinkProgram, 9, 0)
FORWARD(clReleaseCommandQueue, 1, CL_INVALID_OPERATION)
FORWARD(clReleaseContext, 1, CL_INVALID_OPERATION)
FORWARD(clReleaseDevice, 1, CL_INVALID_OPERATION)
FORWARD(clReleaseDeviceEXT, 1, CL_INVALID_OPERATION)
FORWARD(clReleaseEvent, 1, CL_INVALID_OPERATION)
FORWARD(clReleaseKernel, 1, CL_INVALID_OPERATION)
FORWARD(clReleaseMemObject, 1, CL_INVALID_OPERATION)
FORWARD(clReleaseProgram, 1, CL_INVALID_OPERATION)
FORWARD(clReleaseSampler, 1, CL_INVALID_OPERATION)
FORWARD(clRetainCommandQueue, 1, CL_INVALID_OPERATION)
FORWARD(clRetainContext, 1, CL_INVALID_OPERATION)
FORWARD(clRetainDevice, 1, CL_INVALID_OPERATION)
FORWARD(clRetainDeviceEXT, 1, CL_INVALID_OPERATION)
FORWARD(clRetainEvent, 1, CL_INVALID_OPERATION)
FORWARD(clRetainKernel, 1, CL_INVALID_OPERATION)
FORWARD(clRetainMemObject, 1, CL_INVALID_OPERATION)
FORWARD(clRetainProgram, 1, CL_INVALID_OPERATION)
FORWARD(clRetainSampler, 1, CL_INVALID_OPERATION)
FORWARD(clSVMAlloc, 4, 0)
FORWARD(clSVMFree, 2, 0)
FORWARD(clSetCommandQueueProperty, 4, CL_INVALID_OPERATION)
FORWARD(clSetContextDestructorCallback, 3, CL_INVALID_OPERATION)
FORWARD(clSetDefaultDeviceCommandQueue, 3, CL_INVALID_OPERATION)
FORWARD(clSetEventCallback, 4, CL_INVALID_OPERATION)
FORWARD(clSetKernelArg, 4, CL_INVALID_OPERATION)
FORWARD(clSetKernelArgSVMPointer, 3, CL_INVALID_OPERATION)
FORWARD(clSetKernelExecInfo, 4, CL_INVALID_OPERATION)
FORWARD(clSetMemObjectDestructorCallback, 3, CL_INVALID_OPERATION)
FORWARD(clSetProgramReleaseCallback, 3, CL_INVALID_OPERATION)
FORWARD(clSetProgramSpecializationConstant, 4, CL_INVALID_OPERATION)
FORWARD(clSetUserEventStatus, 2, CL_INVALID_OPERATION)
FORWARD(clUnloadCompiler, 0, CL_INVALID_OPERATION)
FORWARD(clUnloadPlatformCompiler, 1, CL_INVALID_OPERATION)
FORWARD(clWaitForEvents, 2, CL_INVALID_OPERATION)
