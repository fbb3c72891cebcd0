#ifndef PK_GRID
#define PK_GRID
// What a kernel asks of its launch. A zero in `required` or `largest` sets no rule.
typedef struct {
    int axes;
    bool whole_groups;
    int64_t required[3], largest[3], usual[3], row_multiple, most_items;
} pk_rules;

// Along each of the Python's axes. `size` is `requested`, rounded up if the kernel runs whole groups.
typedef struct {
    int64_t requested[3], size[3], local[3], groups[3], group_items;
    bool is_empty;
} pk_grid;

// Multiplies the axes that a kernel does not name into its last. False if the size is negative or vast.
static inline bool pk_flatten(int64_t *flat, pk_size size, int axes)
{
    int64_t items = 1;
    flat[0] = flat[1] = flat[2] = 1;
    for (int axis = 0; axis < 3; axis++) {
        int64_t length = size.along[axis];
        if (length < 0 || (items > 0 && length > ((int64_t)1 << 47) / items)) {
            return false;
        }
        items *= length;
        flat[axis < axes ? axis : axes - 1] *= items > 0 || length == 0 ? length : 1;
    }
    return true;
}

// False if the sizes break a rule.
static inline bool pk_plan(pk_grid *grid, const pk_rules *rules, pk_size global_size, pk_size local_size)
{
    if (!pk_flatten(grid->requested, global_size, rules->axes) || !pk_flatten(grid->local, local_size, rules->axes)) {
        return false;
    }
    bool is_chosen = grid->local[0] * grid->local[1] * grid->local[2] > 0;
    grid->group_items = 1;
    grid->is_empty = false;
    for (int axis = 0; axis < 3; axis++) {
        int64_t local = is_chosen ? grid->local[axis] : rules->usual[axis];
        int64_t required = rules->required[axis], largest = rules->largest[axis];
        // A launch that fits in a smaller group is not rounded up further than to that.
        int64_t least = axis == 0 ? rules->row_multiple : 1;
        while (!is_chosen && !required && local % (2 * least) == 0 && local / 2 >= grid->requested[axis]) {
            local /= 2;
        }
        if ((required && local != required) || (largest && local > largest)) {
            return false;
        }
        grid->local[axis] = local;
        grid->groups[axis] = (grid->requested[axis] + local - 1) / local;
        grid->size[axis] = rules->whole_groups ? grid->groups[axis] * local : grid->requested[axis];
        grid->group_items *= local;
        grid->is_empty |= grid->size[axis] == 0;
        if (grid->size[axis] > rules->most_items) {
            return false;
        }
    }
    return grid->group_items <= 1024 && grid->local[0] % rules->row_multiple == 0;
}
#endif
