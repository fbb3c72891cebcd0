//! What to write in place of the well-known functions that kernels do not have.

const RANDOM: &str =
    "make `random = pk.Random(seed, stream)`, and call its `random`, `uniform`, `normal` or `integers`";
const LOOP: &str = "write a `for` loop";
const NO_TEXT: &str = "a kernel makes no strings: `print` takes numbers and f-strings";
const ON_THE_HOST: &str = "do that before the launch, and pass the result as an argument";

/// For one of Python's built-in functions.
pub fn for_builtin(name: &str) -> Option<&'static str> {
    Some(match name {
        "bin" => "print an f-string, as in `f\"{x:b}\"`",
        "hex" => "print an f-string, as in `f\"{x:x}\"`",
        "oct" => "print an f-string, as in `f\"{x:o}\"`",
        "chr" => "a kernel has no strings: keep the number",
        "ord" => "write the character's number",
        "ascii" | "format" | "repr" | "str" => NO_TEXT,
        "bytearray" | "bytes" | "memoryview" => "use an array of `u8`",

        "frozenset" | "set" => "use a tuple, or `private_array(n, f32)`",
        "filter" => "write a generator expression",
        "iter" | "next" => LOOP,
        "slice" => "write it in the brackets, as in `a[start:stop]`",
        "super" => "name the class, as in `Base.method(self)`",
        "getattr" | "setattr" => "write the attribute's name",
        "callable" | "hasattr" | "issubclass" => "test the value with `isinstance`",
        "hash" | "id" => "write the hash function as a helper",
        "sorted" => "use `np.sort` for a few numbers, or sort a `private_array` in a loop",
        "eval" | "exec" | "input" | "open" => ON_THE_HOST,
        _ => return None,
    })
}

/// For a member of a module, by the module's full name.
pub fn for_member(module: &str, name: &str) -> Option<&'static str> {
    Some(match (module, name) {
        ("random" | "secrets" | "numpy.random", _) | ("numpy", "random") => RANDOM,
        ("builtins", _) => return for_builtin(name),
        ("time" | "datetime" | "os" | "sys", _) => ON_THE_HOST,
        ("itertools", _) => LOOP,
        ("math", "fsum") => "use `sum`, which adds in order",
        ("numba", "typed") | ("numba.typed", _) => "pykern has no typed lists or dictionaries: use arrays",
        ("numba", "experimental") | ("numba.experimental", _) => "pykern has no `jitclass`: use a dataclass",
        ("numba.cuda", "cg") | ("numba.cuda.cg", _) => {
            "pykern has no cooperative grids: end the kernel there, and launch another"
        }
        ("numba.cuda", "libdevice") | ("numba.cuda.libdevice", _) => "use `math` or NumPy",
        ("numpy", "append" | "nonzero") => {
            "a kernel cannot allocate: pass an array that is large enough, and count what is put in it"
        }
        ("numpy", "delete" | "insert" | "unique") => "in a CPU function, use a mask, `np.sort` or `np.concatenate`",
        ("numpy", "median" | "percentile" | "quantile") => "take the elements that it needs from `np.sort(a)`",
        ("numpy", "logspace" | "geomspace") => "raise the base to the powers of `np.linspace`",
        ("numpy", "fill_diagonal") => "in a CPU function, write `np.diagonal(a)[:] = value`",
        ("numpy", _) if name.starts_with("nan") => "replace the NaNs first, with `np.where(np.isnan(a), value, a)`",
        ("numpy", "argsort") => "sort before the launch, or sort a `private_array` in a loop",
        ("numpy", "ndenumerate" | "nditer") => "loop over `np.ndindex(a.shape)`",
        ("numpy", "ravel_multi_index") => "write `i * columns + j`, or index an array of that shape by `a[*cell]`",
        ("numpy", "unravel_index") => "write `i, j = divmod(k, columns)`",
        ("numpy", "linspace") => "scale `np.arange(n)`",
        ("functools", "reduce") | ("numpy", "einsum" | "tensordot" | "convolve" | "cumprod") => LOOP,
        ("math", "dist") => "write `np.linalg.norm(p - q)`",
        ("operator", "itemgetter" | "attrgetter") => "write a `lambda`",
        ("copy", "copy" | "deepcopy") => "write `v.copy()`, or `dataclasses.replace(record)`",
        _ => return None,
    })
}

/// For a method that vectors and matrices have in other libraries.
pub fn for_method(name: &str) -> Option<&'static str> {
    Some(match name {
        "norm" | "length" => "write `np.linalg.norm(v)`",
        "norm_sqr" | "length_sq" => "write `v @ v`",
        "normalized" | "normalize" => "write `pk.normalize(v)`",
        "cross" => "write `np.cross(a, b)`",
        "outer_product" => "write `np.outer(a, b)`",
        "inverse" => "write `np.linalg.inv(m)`",
        "determinant" => "write `np.linalg.det(m)`",
        "cast" => "write `v.astype(i32)`",
        "sort" => "write `v = np.sort(v)`",
        "xy" | "xyz" | "rgb" => "take a slice, as in `v[:3]`",
        _ => return None,
    })
}
