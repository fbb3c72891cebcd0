// Calls a kernel. Each word of the command line is a file with one argument's bytes, which the kernel changes in place.

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

void pk_test_call(void **arguments);

int main(int count, char **paths)
{
    void *arguments[count];
    for (int k = 1; k < count; k++) {
        int file = open(paths[k], O_RDWR);
        off_t bytes = lseek(file, 0, SEEK_END);
        arguments[k - 1] = bytes ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : NULL;
        if (arguments[k - 1] == MAP_FAILED) {
            perror(paths[k]);
            return 2;
        }
        close(file);
    }
    pk_test_call(arguments);
    return 0;
}
