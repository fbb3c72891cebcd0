"""The OpenCL driver when the implementation fails. A library in front of the real one makes one call fail."""

import subprocess

import numpy as np
import pytest

import oracle
from harness import Case
from harness.snippets import write

CL_OUT_OF_RESOURCES, CL_OUT_OF_HOST_MEMORY, CL_BUILD_PROGRAM_FAILURE = -5, -6, -11
# Vendors and extensions have codes of their own, from -1000 down.
VENDORS_OWN = -1234
# The calls that give a handle, each with the number of arguments before the one for its error.
CREATORS = {
    "clCreateContext": 5,
    "clCreateCommandQueue": 3,
    "clCreateBuffer": 4,
    "clCreateProgramWithSource": 4,
    "clCreateKernel": 2,
}
NEEDED = [
    "clBuildProgram",
    "clGetKernelWorkGroupInfo",
    "clSetKernelArg",
    "clEnqueueWriteBuffer",
    "clEnqueueFillBuffer",
    "clEnqueueNDRangeKernel",
    "clEnqueueReadBuffer",
    "clFinish",
]
STATUS_QUERY = "clGetEventInfo"
NOT_NEEDED = ["clReleaseMemObject", "clReleaseKernel", "clReleaseProgram", "clGetProgramInfo"]
QUERIES = ["clGetDeviceIDs", "clGetDeviceInfo", "clGetPlatformInfo"]

# No call takes more than nine arguments, and all are words.
_SHIM = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#define WORDS long a0, long a1, long a2, long a3, long a4, long a5, long a6, long a7, long a8
static void (*notify)(const char *, void *, long, void *);
#define WRAP(name, failure) long name(WORDS) { \\
    if (!strcmp(#name, "clCreateContext")) notify = (void *)a3; \\
    if (strcmp(#name, getenv("FAILING_CALL"))) \\
        return ((long (*)(WORDS))dlsym(RTLD_NEXT, #name))(a0, a1, a2, a3, a4, a5, a6, a7, a8); \\
    int code = atoi(getenv("FAILING_CODE")); \\
    if (notify) notify("the fan\\nhas stopped", 0, 0, 0); \\
    return failure; \\
}
"""


@pytest.fixture(scope="session")
def failing(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shim")
    wrappers = [f"WRAP({name}, (*(int *)a{last} = code, 0))" for name, last in CREATORS.items()]
    wrappers += [f"WRAP({STATUS_QUERY}, (*(int *)a3 = code, 0))"]
    wrappers += [f"WRAP({name}, code)" for name in NEEDED + NOT_NEEDED + QUERIES]
    command = ["gcc", "-shared", "-fPIC", "-x", "c", "-", "-o", folder / "shim.so"]
    linked = ["-Wl,--no-as-needed", "-l:libOpenCL.so.1", "-ldl"]
    subprocess.run([*command, *linked], input=_SHIM + "\n".join(wrappers), text=True, check=True)
    return lambda call, code: {"LD_PRELOAD": str(folder / "shim.so"), "FAILING_CALL": call, "FAILING_CODE": str(code)}


def summing(folder, count=1):
    """It can fault, and so has a fault record."""
    names = [f"a{k}" for k in range(count)]
    source = f"""
        @kernel
        def total(y: Array[i64], {", ".join(f"{name}: Array[i64]" for name in names)}):
            y[y[0]] = {" + ".join(f"{name}[0]" for name in names)}
    """
    return Case(oracle.load(write(folder, source)).total, np.zeros(1, int), *np.ones((count, 1), int))


@pytest.mark.parametrize("call", [*CREATORS, *NEEDED])
def test_a_call_that_fails_is_named(call, failing, tmp_path):
    outcome, _ = summing(tmp_path).run("opencl", tmp_path, failing(call, VENDORS_OWN))
    assert outcome.refused, str(outcome)
    assert f"{call} failed" in outcome.stderr
    assert "last said: the fan has stopped" in outcome.stderr or call == "clGetKernelWorkGroupInfo"


def test_work_that_fails_after_it_was_queued_is_an_error(failing, tmp_path):
    outcome, _ = summing(tmp_path).run("opencl", tmp_path, failing(STATUS_QUERY, CL_OUT_OF_RESOURCES))
    assert outcome.refused, str(outcome)
    assert "queued failed" in outcome.stderr and "CL_OUT_OF_RESOURCES" in outcome.stderr


@pytest.mark.parametrize("call", NOT_NEEDED)
def test_a_launch_outlives_a_call_that_it_does_not_need(call, failing, tmp_path):
    variables = failing(call, CL_OUT_OF_RESOURCES) | {"PYKERN_CACHE_MB": "1", "PYKERN_CACHE_DIR": str(tmp_path)}
    outcome, arrays = summing(tmp_path).run("opencl", tmp_path, variables)
    assert outcome.succeeded, str(outcome)
    assert arrays["y"] == [1]


@pytest.mark.parametrize("call", QUERIES)
def test_a_device_that_cannot_be_described_is_left_out(call, failing, tmp_path):
    outcome, _ = summing(tmp_path).run("opencl", tmp_path, failing(call, VENDORS_OWN))
    assert outcome.refused, str(outcome)
    assert "no OpenCL platform has a device" in outcome.stderr


@pytest.mark.parametrize(
    ("call", "code", "arrays", "said", "is_a_bug"),
    [
        ("clBuildProgram", CL_BUILD_PROGRAM_FAILURE, 1, "cannot build kernel `total", True),
        ("clBuildProgram", CL_OUT_OF_HOST_MEMORY, 1, "out of memory", False),
        ("clBuildProgram", CL_BUILD_PROGRAM_FAILURE, 100, "pass fewer", False),
        ("clEnqueueNDRangeKernel", CL_OUT_OF_RESOURCES, 100, "pass fewer", False),
    ],
)
def test_a_failure_is_put_down_to_its_cause(call, code, arrays, said, is_a_bug, failing, tmp_path):
    outcome, _ = summing(tmp_path, arrays).run("opencl", tmp_path, failing(call, code))
    assert outcome.refused, str(outcome)
    assert said in outcome.stderr
    assert ("a bug in pykern" in outcome.stderr) == is_a_bug
