"""The process behind `resident.py`. Each line of its input is a request, and it answers with an exit status."""

import importlib.machinery
import importlib.util
import json
import os
import sys


def load(path):
    loader = importlib.machinery.ExtensionFileLoader("_native", path)
    module = importlib.util.module_from_spec(importlib.util.spec_from_loader("_native", loader))
    loader.exec_module(module)
    return module


def redirect(descriptor, path, flags):
    opened = os.open(path, flags)
    os.dup2(opened, descriptor)
    os.close(opened)


def main():
    requests, answers = open(os.dup(0), "rb"), open(os.dup(1), "wb", buffering=0)
    redirect(0, os.devnull, os.O_RDONLY)
    native = load(sys.argv[1])
    # Kernels print through it.
    sys.stdout.reconfigure(encoding="utf-8")
    for line in requests:
        words, folder, stdout, stderr = json.loads(line)
        os.chdir(folder)
        redirect(1, stdout, os.O_WRONLY)
        redirect(2, stderr, os.O_WRONLY)
        answers.write(bytes([native.run_command(["pykern", *words])]))


if __name__ == "__main__":
    main()
