// `printf` in a kernel, as the readable CUDA C uses it.
#include <cstdio>

#include "machine.h"

using std::string;

namespace ptx {
namespace {

struct Printer {
    const Op* op;
    Thread& thread;
    Word arguments;

    string text_at(Word address) {
        string text;
        while (char letter = *locate_generic(address++, 1, op, thread)) text += letter;
        return text;
    }

    // Each argument is aligned to its size.
    template <class T> T take() {
        T value;
        arguments = (arguments + sizeof value - 1) / sizeof value * sizeof value;
        memcpy(&value, locate_generic(arguments, sizeof value, op, thread), sizeof value);
        arguments += sizeof value;
        return value;
    }

    void convert(const string& form) {
        char letter = form.back();
        if (form.find('*') != string::npos) {
            crash(Crash::FAILED, "a `*` in a format, which the stand-in lacks", op, thread);
        }
        if (letter == 's') {
            printf(form.c_str(), text_at(take<Word>()).c_str());
        } else if (strchr("aAeEfFgG", letter)) {
            printf(form.c_str(), take<double>());
        } else if (letter == 'p' || form.find('l') != string::npos) {
            printf(form.c_str(), take<Word>());
        } else {
            printf(form.c_str(), take<int>());
        }
    }

    // Gives the count of the arguments.
    int print(Word format_address) {
        string format = text_at(format_address);
        int count = 0;
        for (size_t at = 0; at < format.size(); at++) {
            size_t end = format[at] == '%' ? format.find_first_of("%cdiouxXpaAeEfFgGs", at + 1) : at;
            if (end == string::npos) crash(Crash::FAILED, "a format that is not complete", op, thread);
            if (end == at || format[end] == '%') {
                putchar(format[at]);
            } else {
                convert(format.substr(at, end + 1 - at));
                count++;
            }
            at = end;
        }
        fflush(stdout);
        return count;
    }
};

}  // namespace

const Op* print(const Op* op, Word* frame, Thread& thread) {
    frame[op->target] = Printer{op, thread, op->b(frame)}.print(op->a(frame));
    return op + 1;
}

}  // namespace ptx
