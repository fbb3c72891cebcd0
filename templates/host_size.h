#ifndef PK_SIZE
#define PK_SIZE
// A number of work-items along each of the Python's axes.
typedef struct { int64_t along[3]; } pk_size;

static inline pk_size pk_3d(int64_t a, int64_t b, int64_t c)
{
    pk_size size = {{a, b, c}};
    return size;
}

static inline pk_size pk_2d(int64_t a, int64_t b) { return pk_3d(a, b, 1); }
static inline pk_size pk_1d(int64_t a) { return pk_3d(a, 1, 1); }
// As a local size, it leaves the choice to the launch.
static inline pk_size pk_any(void) { return pk_3d(0, 0, 0); }

enum { PK_OK, PK_INVALID, PK_FAULT, PK_NO_MEMORY };
#endif
