// What a library has in place of pykern: threads, and the words for a fault.

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// This and the next two are as in `abi.rs`.
typedef struct { uint32_t site, halted; uint64_t tag; int64_t id[3], index, extent; } pk_fault;

typedef struct pk_context {
    const _Atomic int64_t *limit;
    char *scratch;
    void *print;
    pk_fault fault;
    void *watcher;
    bool (*must_stop)(struct pk_context *);
} pk_context;

typedef void pk_entry(const uint64_t *slots, pk_context *context, const int64_t *grid, int64_t begin, int64_t end);

// A kernel as compiled for one kind of launch and of processor.
typedef struct {
    pk_entry *entry;
    int axes[3];
    int64_t block[3];
    size_t scratch_bytes;
    // A launch of fewer blocks is not worth waking threads for.
    int64_t fewest_shared_blocks;
} pk_variant;

// An array that a kernel only accumulates into, with no atomics. Each thread has a copy.
typedef struct {
    int slot;
    size_t bytes;
    // Readies a copy, or once it `is_done`, takes it into the array. It is null after the last accumulator.
    void (*merge)(void *copy, void *array, size_t bytes, bool is_done);
} pk_accumulator;

typedef struct {
    const pk_variant *variant;
    const uint64_t *slots;
    size_t slot_bytes;
    const pk_accumulator *accumulators;
    size_t local_bytes;
    int64_t grid[3], run;
    // `limit` is the end of the blocks, or the start of the lowest run that has faulted.
    _Atomic int64_t next, limit;
    pthread_mutex_t lock;
    pk_fault fault;
} pk_job;

enum { PK_MOST_THREADS = 1024, PK_STACK_BYTES = 8 << 20, PK_RUNS_FOR_EACH_THREAD = 16 };

static _Thread_local char pk_message[1024];

static int pk_refuse(int status, const char *kernel, const char *why)
{
    snprintf(pk_message, sizeof pk_message, "kernel `%s`: %s", kernel, why);
    return status;
}

// The kernel asks only once it has seen the limit pass its run.
static bool pk_must_stop(pk_context *context)
{
    return true;
}

static size_t pk_whole_lines(size_t bytes)
{
    return (bytes / 64 + 1) * 64;
}

static void pk_merge(pk_job *job, const uint64_t *own_slots, bool is_done)
{
    for (const pk_accumulator *each = job->accumulators; each->merge; each++) {
        pthread_mutex_lock(&job->lock);
        each->merge((void *)own_slots[each->slot], (void *)job->slots[each->slot], each->bytes, is_done);
        pthread_mutex_unlock(&job->lock);
    }
}

// Runs blocks until none is left, unless there is no memory for that.
static void pk_take_part(pk_job *job)
{
    size_t first_copy = pk_whole_lines(job->variant->scratch_bytes + job->local_bytes), bytes = first_copy;
    for (const pk_accumulator *each = job->accumulators; each->merge; each++) {
        bytes += pk_whole_lines(each->bytes);
    }
    char *scratch = aligned_alloc(64, bytes);
    if (!scratch) {
        return;
    }
    uint64_t slots[job->slot_bytes / sizeof(uint64_t)];
    memcpy(slots, job->slots, job->slot_bytes);
    char *copy = scratch + first_copy;
    for (const pk_accumulator *each = job->accumulators; each->merge; each++) {
        slots[each->slot] = (uintptr_t)copy;
        copy += pk_whole_lines(each->bytes);
    }
    pk_merge(job, slots, false);
    int64_t blocks = job->grid[0] * job->grid[1] * job->grid[2];
    for (int64_t begin; (begin = atomic_fetch_add(&job->next, job->run)) < job->limit;) {
        pk_context context = {.limit = &job->limit, .scratch = scratch, .must_stop = pk_must_stop};
        job->variant->entry(slots, &context, job->grid, begin, blocks - begin < job->run ? blocks : begin + job->run);
        if (context.fault.site) {
            pthread_mutex_lock(&job->lock);
            if (begin < job->limit) {
                job->limit = begin;
                job->fault = context.fault;
            }
            pthread_mutex_unlock(&job->lock);
        }
    }
    pk_merge(job, slots, true);
    free(scratch);
}

// The helpers take one job at a time. A launch that finds them busy runs on its own thread.
static struct pk_pool {
    pthread_mutex_t lock;
    pthread_cond_t offered, left;
    pk_job *job;
    uint64_t jobs;
    int helpers, busy;
    bool is_started, is_taken;
} pk_pool;

// A child of `fork` has none of the threads, and starts its own.
static void pk_reset_pool(void)
{
    pk_pool = (struct pk_pool){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};
}

__attribute__((constructor)) static void pk_prepare_pool(void)
{
    pk_reset_pool();
    pthread_atfork(NULL, NULL, pk_reset_pool);
}

static void *pk_help(void *unused)
{
    pthread_mutex_lock(&pk_pool.lock);
    for (uint64_t seen = 0;;) {
        while (!pk_pool.job || seen == pk_pool.jobs) {
            pthread_cond_wait(&pk_pool.offered, &pk_pool.lock);
        }
        pk_job *job = pk_pool.job;
        seen = pk_pool.jobs;
        pk_pool.busy++;
        pthread_mutex_unlock(&pk_pool.lock);
        pk_take_part(job);
        pthread_mutex_lock(&pk_pool.lock);
        if (--pk_pool.busy == 0) {
            pthread_cond_signal(&pk_pool.left);
        }
    }
}

static int pk_thread_count(void)
{
    const char *asked = getenv("PYKERN_THREADS");
    long count = asked ? strtol(asked, NULL, 10) : 0;
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (count < 1 && sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        count = CPU_COUNT(&allowed);
    }
#endif
    count = count < 1 ? sysconf(_SC_NPROCESSORS_ONLN) : count;
    return count < PK_MOST_THREADS ? count : PK_MOST_THREADS;
}

// The program's signals are for its own threads.
static void pk_start_helpers(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PK_STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    for (int wanted = pk_thread_count() - 1; wanted > 0; wanted--) {
        pk_pool.helpers += pthread_create(&thread, &attributes, pk_help, NULL) == 0;
    }
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pk_pool.is_started = true;
}

// Gives whether the helpers have been offered the job.
static bool pk_offer(pk_job *job)
{
    pthread_mutex_lock(&pk_pool.lock);
    if (!pk_pool.is_started) {
        pk_start_helpers();
    }
    bool is_free = !pk_pool.is_taken && pk_pool.helpers > 0;
    if (is_free) {
        job->run = job->run / ((pk_pool.helpers + 1) * PK_RUNS_FOR_EACH_THREAD) + 1;
        pk_pool.is_taken = true;
        pk_pool.job = job;
        pk_pool.jobs++;
        pthread_cond_broadcast(&pk_pool.offered);
    }
    pthread_mutex_unlock(&pk_pool.lock);
    return is_free;
}

static void pk_wait_for_helpers(void)
{
    pthread_mutex_lock(&pk_pool.lock);
    pk_pool.job = NULL;
    while (pk_pool.busy > 0) {
        pthread_cond_wait(&pk_pool.left, &pk_pool.lock);
    }
    pk_pool.is_taken = false;
    pthread_mutex_unlock(&pk_pool.lock);
}

// `faults` has a format for each site, which may take an index and then an extent.
static int pk_run(const char *kernel, pk_job *job, const pk_grid *grid, const char *const *faults)
{
    const pk_variant *variant = job->variant;
    for (int axis = 0; axis < 3; axis++) {
        job->grid[axis] = (grid->size[variant->axes[axis]] + variant->block[axis] - 1) / variant->block[axis];
    }
    int64_t blocks = job->limit = job->run = job->grid[0] * job->grid[1] * job->grid[2];
    pthread_mutex_init(&job->lock, NULL);
    bool is_shared = blocks >= variant->fewest_shared_blocks && pk_offer(job);
    pk_take_part(job);
    if (is_shared) {
        pk_wait_for_helpers();
    }
    pthread_mutex_destroy(&job->lock);
    if (job->fault.site) {
        const pk_fault *fault = &job->fault;
        char reason[768];
        snprintf(reason, sizeof reason, faults[fault->site - 1], (long long)fault->index, (long long)fault->extent);
        snprintf(pk_message, sizeof pk_message, "%s, in work-item (%lld, %lld, %lld) of kernel `%s`", reason,
                (long long)fault->id[0], (long long)fault->id[1], (long long)fault->id[2], kernel);
        return PK_FAULT;
    }
    return job->next >= blocks ? PK_OK : pk_refuse(PK_NO_MEMORY, kernel, "there is no memory for a group's arrays");
}

// An array as a launch function is given it.
typedef struct {
    const void *start;
    size_t item_bytes;
    // How many of its smallest numbers would fill an item.
    int64_t item_numbers;
    bool is_written;
    int rank;
    int64_t shape[8];
} pk_array;

// How many items it would have if no axis were empty, or -1 if that is past the limit.
static int64_t pk_reach(const pk_array *array)
{
    int64_t items = 1;
    for (int axis = 0; axis < array->rank; axis++) {
        int64_t length = array->shape[axis] ? array->shape[axis] : 1;
        if (length > PK_MOST_ELEMENTS / array->item_numbers / items) {
            return -1;
        }
        items *= length;
    }
    return items;
}

static size_t pk_bytes(const pk_array *array)
{
    size_t bytes = array->item_bytes;
    for (int axis = 0; axis < array->rank; axis++) {
        bytes *= array->shape[axis];
    }
    return bytes;
}

static bool pk_overlap(const pk_array *a, const pk_array *b)
{
    uintptr_t first = (uintptr_t)a->start, second = (uintptr_t)b->start;
    return pk_bytes(a) && pk_bytes(b) && first < second + pk_bytes(b) && second < first + pk_bytes(a);
}

static bool pk_are_valid(const pk_array *arrays, int count)
{
    for (int at = 0; at < count; at++) {
        if (pk_reach(&arrays[at]) < 0 || (!arrays[at].start && pk_bytes(&arrays[at]))) {
            return false;
        }
    }
    return true;
}

// Whether the quicker variant is right: 32 bits hold every size, and what is written overlaps nothing.
static bool pk_is_typical(const pk_grid *grid, const pk_array *arrays, int count)
{
    bool is_typical = grid->size[0] <= PK_SMALL_SIZE && grid->size[1] <= PK_SMALL_SIZE && grid->size[2] <= PK_SMALL_SIZE;
    for (int at = 0; at < count; at++) {
        is_typical &= pk_reach(&arrays[at]) * arrays[at].item_numbers <= PK_SMALL_SIZE / 2;
        for (int other = 0; other < at; other++) {
            is_typical &= !((arrays[at].is_written || arrays[other].is_written) && pk_overlap(&arrays[at], &arrays[other]));
        }
    }
    return is_typical;
}

static bool pk_is_worth_copying(const pk_grid *grid, const pk_array *array)
{
    size_t bytes = pk_bytes(array);
    int64_t items = grid->size[0] * grid->size[1] * grid->size[2];
    return bytes > 0 && bytes <= PK_MOST_COPIED_BYTES && pk_reach(array) * array->item_numbers <= items;
}

static bool pk_has_avx2(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
#else
    return false;
#endif
}

// A number that lies this far into an argument, as a slot holds it.
static uint64_t pk_word(const void *argument, size_t offset, size_t bytes)
{
    uint64_t word = 0;
    memcpy(&word, (const char *)argument + offset, bytes);
    return word;
}
