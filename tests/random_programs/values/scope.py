"""The types of values, and the names that a statement can see."""

from dataclasses import dataclass, field

# Who else may hold an object. Parts are written only through a mutable name, so a program has a write that shows
# through a second name only if it binds a mutable name's object again.
FIXED, MUTABLE, ARRAY = "fixed", "mutable", "array"


@dataclass(frozen=True)
class Kind:
    """A number, a vector, a matrix or a view. A view's shape holds `Extent`s."""

    dtype: str
    shape: tuple = ()

    @property
    def is_float(self):
        return self.dtype[0] == "f"

    @property
    def is_view(self):
        return any(isinstance(each, Extent) for each in self.shape)

    def __str__(self):
        """The annotation. A view has none, and so the shrinker cannot call this text."""
        if self.is_view:
            return f"view of {self.dtype} {self.shape}"
        arguments = ", ".join(map(str, (*self.shape, self.dtype)))
        return (self.dtype, f"vector({arguments})", f"matrix({arguments})")[len(self.shape)]


@dataclass(frozen=True)
class Extent:
    """A length known only at run time: that of a slice of a whole row, or else a count up to half a row."""

    text: str
    is_count: bool = False


@dataclass(frozen=True)
class Record:
    name: str
    # Names and kinds.
    fields: tuple
    is_dataclass: bool

    def __str__(self):
        return self.name


@dataclass(frozen=True)
class Source:
    """A variable, or an array's element. Each `?` in the text takes an index into a row."""

    text: str
    kind: Kind | Record
    owner: str
    # Whether the whole of it can be assigned, and not only its parts.
    assignable: bool = True


@dataclass(frozen=True)
class View:
    """A row, or a square whose sides are as long as a row."""

    text: str
    dtype: str
    rank: int
    # No other work-item touches it.
    own: bool = True


@dataclass(frozen=True)
class Helper:
    name: str
    # A `View` stands for a row of that dtype.
    parameters: tuple
    # One with no result writes to its first parameter.
    result: Kind | Record | None
    may_return_a_parameter: bool = False


@dataclass
class Scope:
    integers: list
    sources: list = field(default_factory=list)
    views: list = field(default_factory=list)
    helpers: list = field(default_factory=list)
    # Statements that change which array a name stands for.
    swaps: list = field(default_factory=list)
    depth: int = 0
    in_loop: bool = False

    def inner(self, in_loop=False):
        lists = (list(each) for each in (self.integers, self.sources, self.views, self.helpers, self.swaps))
        return Scope(*lists, self.depth + 1, self.in_loop or in_loop)
