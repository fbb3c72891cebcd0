"""Arrays as a kernel sees them."""

from dataclasses import dataclass

import numpy as np

from .arithmetic import NUMBERS, Fault, convert, convert_each
from .values import Tensor, as_declared, dtype, fields

COMPONENTS = {name: at for at, name in enumerate("xyzw")}


class OutOfBounds(Fault):
    pass


@dataclass(frozen=True)
class LocalMem:
    """`count` elements for each work-item of a group."""

    count: int


class Memory(np.lib.mixins.NDArrayOperatorsMixin):
    """A NumPy array, or a view of one, whose elements convert what they are given. Reading an element copies it.

    `element` is the elements' declared type. NumPy does all arithmetic, which gives a plain array.
    """

    def __init__(self, data, element=None):
        shape = data.shape[: data.ndim - len(element.shape)] if isinstance(element, Tensor) else data.shape
        vars(self).update(data=data, element=element, shape=shape, ndim=len(shape))

    def __len__(self):
        return len(self.data)

    def __iter__(self):
        return (self[k] for k in range(len(self)))

    def __contains__(self, value):
        return value in self.data

    def __array__(self, dtype=None, copy=None):
        return np.array(self.data, dtype, copy=copy)

    def __array_ufunc__(self, function, method, *operands, **options):
        return getattr(function, method)(*(each.data if type(each) is Memory else each for each in operands), **options)

    def view(self, index):
        """What `index` or a field's name picks, in place, even if that is one element."""
        if isinstance(index, str):
            return Memory(self.data[index], fields(self.element)[index])
        index = index if type(index) is tuple else (index,)
        try:
            data = self.data[index if any(each is ... for each in index) else (*index, ...)]
        except (IndexError, OverflowError) as error:
            raise OutOfBounds(error) from None
        is_inside = isinstance(self.element, Tensor) and data.ndim < len(self.element.shape)
        return Memory(data, None if is_inside else self.element)

    def __getitem__(self, index):
        if self._is_number_at(index):
            return self.data[index]
        part = self.view(index)
        return part if part.ndim else part._load()

    def _is_number_at(self, index):
        """Most accesses are, and need no view."""
        try:
            return type(self.data[index]) in NUMBERS
        except (IndexError, OverflowError):
            return False

    def _load(self):
        if self.data.dtype.names:
            return self.element(*(as_declared(self[name], kind) for name, kind in fields(self.element).items()))
        return self.data.copy() if self.data.ndim else self.data[()]

    def __setitem__(self, index, value):
        if type(value) in NUMBERS and self._is_number_at(index):
            self.data[index] = convert(value, self.data.dtype.type)
            return
        part = self.view(index)
        if not part.data.dtype.names:
            part.data[...] = convert_each(value, part.data.dtype.type)
        elif type(value) is Memory:
            part.data[...] = value.data.copy()
        else:
            for name in part.data.dtype.names:
                part[name] = getattr(value, name)

    def __getattr__(self, name):
        if name in fields(self.element):
            return self[name]
        if name in COMPONENTS:
            return self[COMPONENTS[name]]
        if name == "T":
            return Memory(self.data.T, None if isinstance(self.element, Tensor) else self.element)
        return int(np.prod(self.shape)) if name == "size" else getattr(self.data, name)

    def __setattr__(self, name, value):
        self[name if name in fields(self.element) else COMPONENTS[name]] = value

    def fill(self, value):
        self[...] = convert(value, self.data.dtype.type)


def unspecified(shape, element):
    """Local memory starts as junk, so that a test cannot come to rely on zeros."""
    return filled(shape, element, 85)


def filled(shape, element, value):
    return Memory(np.full(shape, value).astype(dtype(element)), element)


def addressable(value):
    """Gives a vector or a matrix `.x` and its kin, and elements that convert."""
    return Memory(value) if type(value) is np.ndarray else value


def item(value, index):
    """`value[index]` on the way to a store, where an array's element is not copied."""
    return value.view(index) if type(value) is Memory else value[index]


def attribute(value, name):
    """`value.name` on the way to a store."""
    return value.view(name) if type(value) is Memory and name in fields(value.element) else getattr(value, name)


def updated(old, new):
    """What a name stands for after `name += ...`. A view or a list is written, and anything else is replaced."""
    if type(old) not in (Memory, list):
        return new
    old[... if type(old) is Memory else slice(None)] = new
    return old
