"""Arrays of records that stay on a device between launches."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _native
from .._context._backends import Device
from ._fields import Fields, structured

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


class DeviceRecords(Fields):
    """An array of records on a device, with an array for each field. `asarray`, `zeros` and `empty` make one.

    `a["mass"]` is a field, and a slice is a view of all of them.
    """

    __module__ = "pykern"

    @property
    def backend(self) -> Device:
        """Where it lives."""
        found: Device = next(self._leaves()).backend
        return found

    @property
    def nbytes(self) -> int:
        return sum(field.nbytes for field in self._leaves())

    def numpy(self, out: np.ndarray | None = None) -> np.ndarray:
        """Waits for the queued work, and copies the records to a new structured array or to `out`."""
        if out is None:
            _native.check_readable()
            out = np.zeros(self.shape, self.dtype)
        elif sorted(getattr(getattr(out, "dtype", None), "names", None) or ()) != sorted(self._fields):
            raise TypeError(f"`out` takes a structured array with the fields ({', '.join(self._fields)})")
        for name, field in self._fields.items():
            field.numpy(out=out[name])
        return out

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def fill(self, value: Any) -> None:
        """Sets every record to this one, or every number in them to this number."""
        self[...] = value

    def copy(self) -> DeviceRecords:
        """A new array on the same device."""
        return self._changed(lambda field, _: field.copy())

    __copy__ = copy

    def reshape(self, *shape: Any) -> DeviceRecords:
        """A view in another shape. Where NumPy would copy, this raises `ValueError`."""
        new = np.broadcast_to(False, self.shape).reshape(*shape).shape
        return self._changed(lambda field, axes: field.reshape(new + field.shape[field.ndim - axes :]))

    def _part(self, index: Any) -> DeviceRecords:
        items = index if isinstance(index, tuple) else (index,)
        items = items if any(item is ... for item in items) else (*items, ...)
        return self._changed(lambda field, axes: field._part(items + (slice(None),) * axes))

    def __getitem__(self, index: Any) -> Any:
        """A field, a view, or for a single record its value."""
        if isinstance(index, str):
            return self._field(index)
        part = self._part(index)
        is_view = part.shape or any(item is ... for item in (index if isinstance(index, tuple) else (index,)))
        return part if is_view else part.numpy()[()]

    def __setitem__(self, index: Any, value: Any) -> None:
        """Copies to a field; or from a record, or from an array of records on any device, matching fields by name."""
        if isinstance(index, str):
            self._field(index)[...] = value
            return
        is_constant = not isinstance(value, np.ndarray | Fields)
        if not isinstance(value, DeviceRecords) or value.dtype != self.dtype:
            value = structured(value, self.dtype, "an assignment to a device array")
        for name, field in self._part(index)._fields.items():
            # A graph keeps a list's present values, and reads an array in every run.
            field[...] = value[name].tolist() if is_constant else value[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.numpy()) if self.ndim == 1 else (self[k] for k in range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("an array of records on a device cannot be given to NumPy without a copy")
        return np.asarray(self.numpy(), dtype)

    def __eq__(self, other: object) -> Any:
        """Compares on the host, record by record."""
        return self.numpy() == other

    def __ne__(self, other: object) -> Any:
        return self.numpy() != other

    __hash__ = object.__hash__

    def __str__(self) -> str:
        return str(self.numpy())

    def __repr__(self) -> str:
        return f"DeviceRecords(shape={self.shape}, dtype={self.dtype}, backend='{self.backend}')"
