"""The types of vectors, matrices, records and arrays, and what a typed place makes of a value.

A vector or a matrix is a plain NumPy array, and a record is an instance of the kernel file's own class.
"""

import dataclasses
import inspect
import types

import numpy as np

from .arithmetic import NUMBERS, convert, convert_each


@dataclasses.dataclass(frozen=True)
class Tensor:
    shape: tuple
    dtype: type

    def __call__(self, *parts):
        """From its elements, its rows, or one number for all."""
        if len(parts) == 1 and not np.ndim(parts[0]):
            return np.full(self.shape, convert(parts[0], self.dtype))
        return np.concatenate([convert_each(part, self.dtype).ravel() for part in parts]).reshape(self.shape)


@dataclasses.dataclass(frozen=True)
class Array:
    element: object

    def __class_getitem__(cls, element):
        return cls(element)


def fields(kind):
    """The type of each field of a record's class. Anything else has none."""
    is_record = isinstance(kind, type) and (dataclasses.is_dataclass(kind) or hasattr(kind, "_fields"))
    return inspect.get_annotations(kind) if is_record else {}


def dtype(kind, align=False):
    if isinstance(kind, Tensor):
        return np.dtype((kind.dtype, kind.shape))
    return np.dtype([(name, dtype(each, align)) for name, each in fields(kind).items()] or kind, align)


def as_declared(value, kind):
    if isinstance(kind, types.GenericAlias) and kind.__origin__ is tuple:
        return tuple(map(as_declared, value, kind.__args__))
    if isinstance(kind, Tensor):
        is_one = type(value) is np.ndarray and (value.shape, value.dtype) == (kind.shape, kind.dtype)
        return value if is_one else kind(value)
    return convert(value, kind) if type(kind) is type and kind in NUMBERS else value


def convert_fields(cls):
    """Makes a record's typed fields convert what they are given."""
    kinds = fields(cls)
    if hasattr(cls, "_fields"):
        new = cls.__new__
        cls._make = classmethod(lambda cls, values: tuple.__new__(cls, map(as_declared, values, kinds.values())))
        cls.__new__ = lambda cls, *values, **named: cls._make(new(cls, *values, **named))
    elif kinds:
        start, assign = cls.__init__, cls.__setattr__

        def initialise(self, *values, **named):
            start(self, *values, **named)
            vars(self).update({name: as_declared(getattr(self, name), kind) for name, kind in kinds.items()})

        cls.__init__ = initialise
        cls.__setattr__ = lambda self, name, value: assign(self, name, as_declared(value, kinds.get(name)))
