// The routines of checks="full". The host's watcher follows memory, and pk_watch is how it starts.
typedef struct {
    int64_t number;
    const void *origin;
    int64_t element_bytes, is_local, shape_then_strides[16];
} pk_array;

enum { PK_GO_ON, PK_STOP_ITEM, PK_STOP_LAUNCH };
enum { PK_NEW_GROUP, PK_OF_GROUP, PK_OF_SUBGROUP };
enum { PK_READ, PK_WRITE, PK_KINDS = 4, PK_SETTLED = 2048, PK_LOOKASIDES = 64, PK_SITE_BITS = 22 };

// The marks of the memory that a site last used, if no atomic has touched it. Those that nothing has set are null.
typedef struct {
    uint64_t start, bytes, element_bytes, is_local;
    uint64_t *write, *read, *other_read;
    uint64_t padding;
} pk_lookaside;

typedef struct pk_watch {
    void (*array)(struct pk_watch *, const pk_array *);
    void (*barrier)(struct pk_watch *, int32_t kind);
    int32_t (*access[PK_KINDS])(struct pk_watch *, const void *element, int64_t bytes, uint32_t site);
    // Elements that two work-items have read since the last barrier. Another read of one tells nothing new.
    struct { const void *element; uint64_t phase_and_bytes; } *settled;
    uint64_t phase;
    // The work-item that is running, or -1 for what the whole group works out.
    int64_t item;
    bool has_stopped_item;
    pk_lookaside lookasides[PK_LOOKASIDES];
    // The first stamps of this group, since the last barrier for all of it, and since the last of any kind.
    uint64_t group_start, barrier_start, phase_start;
} pk_watch;

PK_INLINE pk_watch *pk_watcher(pk_state *pk) { return pk->context->watcher; }

#define pk_watch_array(pk, number, origin, element_bytes, is_local, ...) \
    pk_watcher(pk)->array(pk_watcher(pk), &(pk_array){number, origin, element_bytes, is_local, {__VA_ARGS__}})
PK_INLINE void pk_watch_group(pk_state *pk) { pk_watcher(pk)->barrier(pk_watcher(pk), PK_NEW_GROUP); }
PK_INLINE void pk_watch_barrier(pk_state *pk) { pk_watcher(pk)->barrier(pk_watcher(pk), PK_OF_GROUP); }
PK_INLINE void pk_watch_subgroup_barrier(pk_state *pk) { pk_watcher(pk)->barrier(pk_watcher(pk), PK_OF_SUBGROUP); }
PK_INLINE void pk_watch_item(pk_state *pk, int64_t item) { pk_watcher(pk)->item = item; }

// Whether nothing in these marks can race with an access that has this stamp.
PK_INLINE bool pk_is_clear(const pk_watch *watch, const pk_lookaside *recent, const uint64_t *marks, uint64_t at, uint64_t stamp)
{
    if (!marks) {
        return true;
    }
    uint64_t earlier = marks[at] >> PK_SITE_BITS;
    return earlier < watch->barrier_start ? recent->is_local || earlier >= watch->group_start || earlier == 0 : earlier == stamp;
}

// Records the usual access, which comes after all that is kept of its element. Any other is left to the host.
PK_INLINE bool pk_record(pk_watch *watch, const void *element, uint64_t bytes, uint32_t site, int32_t kind)
{
    const pk_lookaside *recent = &watch->lookasides[site % PK_LOOKASIDES];
    uint64_t offset = (uint64_t)element - recent->start, at = offset / bytes, stamp = watch->phase_start + watch->item;
    uint64_t *kept = kind == PK_READ ? recent->read : recent->write;
    if (kind > PK_WRITE || offset >= recent->bytes || bytes != recent->element_bytes || !kept || watch->item < 0
        || stamp >> (64 - PK_SITE_BITS) || site >> PK_SITE_BITS) {
        return false;
    }
    if (!pk_is_clear(watch, recent, recent->write, at, stamp) || !pk_is_clear(watch, recent, recent->read, at, stamp)) {
        return false;
    }
    if (kind == PK_WRITE ? !pk_is_clear(watch, recent, recent->other_read, at, stamp)
                         : recent->is_local && (!recent->write || recent->write[at] >> PK_SITE_BITS < watch->group_start)) {
        return false;
    }
    kept[at] = stamp << PK_SITE_BITS | site;
    return true;
}

// These two give whether to stop.
PK_INLINE bool pk_watch_access(pk_state *pk, const void *element, uint64_t bytes, uint32_t site, int32_t kind)
{
    pk_watch *watch = pk_watcher(pk);
    uint64_t at = (uint64_t)element / bytes % PK_SETTLED;
    if (kind == PK_READ && watch->settled[at].element == element
        && watch->settled[at].phase_and_bytes == watch->phase + bytes) {
        return false;
    }
    if (pk_record(watch, element, bytes, site, kind)) {
        return false;
    }
    int32_t verdict = watch->access[kind](watch, element, bytes, site);
    if (__builtin_expect(verdict == PK_STOP_LAUNCH, 0)) {
        pk->context->fault.site = site + 1;
    }
    return __builtin_expect(verdict != PK_GO_ON, 0);
}
PK_INLINE bool pk_watch_region_end(pk_state *pk)
{
    pk_watcher(pk)->item = -1;
    return pk_watcher(pk)->has_stopped_item;
}
