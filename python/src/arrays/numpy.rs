//! Reads NumPy's arrays and scalars in place, which is several times quicker than asking them for a buffer.

use std::ffi::{c_char, c_int};
use std::slice;

use pykern::unstable::{DTYPES, MAX_RANK, host_arg};
use pykern::{Arg, DType, HostArray};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;
use pyo3::{ffi, intern};

/// The start of `PyArrayObject`, which is part of NumPy's ABI.
#[repr(C)]
struct ArrayObject {
    head: ffi::PyObject,
    data: *mut u8,
    rank: c_int,
    shape: *const usize,
    strides: *const isize,
    base: *mut ffi::PyObject,
    descriptor: *const Descriptor,
    flags: c_int,
}

/// The start of `PyArray_Descr`, likewise.
#[repr(C)]
struct Descriptor {
    head: ffi::PyObject,
    scalar_type: *mut ffi::PyTypeObject,
    kind: c_char,
    code: c_char,
    byte_order: c_char,
    unused: c_char,
    number: c_int,
}

const WRITEABLE: c_int = 0x400;
/// While each axis reaches fewer bytes than this, the span of all of them fits an `isize`.
pub const MAX_REACH: usize = isize::MAX as usize / (2 * MAX_RANK);
/// In the order of `DTYPES`.
const CODES: [&str; DTYPES.len()] =
    ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"];

pub struct Numpy {
    array: Py<PyType>,
    descriptor: Py<PyType>,
    /// The scalar type and the descriptor of each of `DTYPES`.
    types: Vec<(Py<PyAny>, Py<PyAny>)>,
}

impl Numpy {
    #[inline]
    pub fn get(py: Python<'_>) -> PyResult<&'static Numpy> {
        static NUMPY: PyOnceLock<Numpy> = PyOnceLock::new();
        NUMPY.get_or_try_init(py, || {
            let numpy = py.import("numpy")?;
            let descriptor = numpy.getattr("dtype")?.cast_into::<PyType>()?;
            let both = |name| {
                let descriptor = descriptor.call1((name,))?;
                Ok((descriptor.getattr(intern!(py, "type"))?.unbind(), descriptor.unbind()))
            };
            let types = CODES.into_iter().map(both).collect::<PyResult<_>>()?;
            Ok(Numpy { array: numpy.getattr("ndarray")?.cast_into()?.unbind(), descriptor: descriptor.unbind(), types })
        })
    }

    pub fn descriptor(&self, py: Python, dtype: DType) -> Py<PyAny> {
        self.types[dtype as usize].1.clone_ref(py)
    }

    pub fn dtype(&self, descriptor: &Bound<PyAny>) -> PyResult<DType> {
        let is_descriptor = descriptor.get_type().is_subclass(self.descriptor.bind(descriptor.py()))?;
        // SAFETY: it has that type.
        let dtype = is_descriptor.then(|| element_type(unsafe { &*descriptor.as_ptr().cast() })).flatten();
        dtype.ok_or_else(|| PyTypeError::new_err(format!("kernels have no type for {descriptor}")))
    }

    /// A plain `ndarray` that kernels can use, with at least one dimension.
    #[inline(always)]
    pub fn array<'a>(&self, object: &'a Bound<PyAny>) -> Option<Elements<'a>> {
        let (array, dtype) = self.any_array(object)?;
        let rank @ 1..=MAX_RANK = array.rank as usize else { return None };
        // SAFETY: both have `rank` items.
        let axes = unsafe { (slice::from_raw_parts(array.shape, rank), slice::from_raw_parts(array.strides, rank)) };
        // NumPy checks the number of bytes, but takes any strides.
        let is_sane = |(&extent, stride): (&usize, &isize)| extent.saturating_mul(stride.unsigned_abs()) < MAX_REACH;
        let elements = Elements { origin: array.data, dtype, axes, writable: array.flags & WRITEABLE != 0 };
        axes.0.iter().zip(axes.1).all(is_sane).then_some(elements)
    }

    #[inline(always)]
    fn any_array<'a>(&self, object: &'a Bound<PyAny>) -> Option<(&'a ArrayObject, DType)> {
        (object.get_type_ptr().cast() == self.array.as_ptr()).then_some(())?;
        // SAFETY: it is an `ndarray`.
        unsafe {
            let array = &*object.as_ptr().cast::<ArrayObject>();
            Some((array, element_type(&*array.descriptor)?))
        }
    }

    /// The object whose memory an `ndarray` views, or `None` for anything else.
    #[inline(always)]
    pub fn base<'a, 'py>(&self, object: &'a Bound<'py, PyAny>) -> Option<Borrowed<'a, 'py, PyAny>> {
        // SAFETY: its type is checked first, and an array keeps its base alive.
        unsafe {
            self.is_array(object).then_some(())?;
            Borrowed::from_ptr_or_opt(object.py(), (*object.as_ptr().cast::<ArrayObject>()).base)
        }
    }

    #[inline(always)]
    pub fn is_array(&self, object: &Bound<PyAny>) -> bool {
        // SAFETY: both are live.
        unsafe { ffi::PyObject_TypeCheck(object.as_ptr(), self.array.as_ptr().cast()) != 0 }
    }

    /// Whether it is an array of no dimensions whose element can change, by itself or through the array that it views.
    pub fn is_cell(&self, object: &Bound<PyAny>) -> bool {
        let Some((array @ ArrayObject { rank: 0, .. }, _)) = self.any_array(object) else { return false };
        // SAFETY: an array keeps its base alive.
        let is_view = !array.base.is_null() && unsafe { ffi::Py_TYPE(array.base) }.cast() == self.array.as_ptr();
        is_view || array.flags & WRITEABLE != 0
    }

    /// One of NumPy's scalars, or an array of no dimensions.
    pub fn scalar<'a>(&self, object: &'a Bound<PyAny>) -> Option<HostArray<'a>> {
        let (value, dtype) = match self.any_array(object) {
            Some((array, dtype)) => (array.rank == 0).then_some((array.data, dtype))?,
            None => {
                let at = self.types.iter().position(|(scalar, _)| scalar.as_ptr() == object.get_type_ptr().cast())?;
                (object.as_ptr().wrapping_add(1).cast(), DTYPES[at])
            }
        };
        // SAFETY: a scalar's value follows its header.
        unsafe { HostArray::from_raw_parts(value, dtype, &[], &[], false) }.ok()
    }
}

pub struct Elements<'a> {
    origin: *mut u8,
    dtype: DType,
    axes: (&'a [usize], &'a [isize]),
    writable: bool,
}

impl Elements<'_> {
    /// # Safety
    /// The array outlives `'a`. As with NumPy's own loops, the program keeps other threads from racing on it.
    #[inline(always)]
    pub unsafe fn to_arg<'a>(&self) -> Arg<'a> {
        // SAFETY: the caller's promise, and `Numpy::array` has checked the layout.
        unsafe { host_arg(self.origin, self.dtype, self.axes, self.writable) }
    }
}

#[inline]
fn element_type(descriptor: &Descriptor) -> Option<DType> {
    use DType::*;
    // By `NPY_TYPES`, where `long` and `long long` both have 64 bits.
    let dtype = match descriptor.number {
        number @ 0..=12 => [Bool, I8, U8, I16, U16, I32, U32, I64, U64, I64, U64, F32, F64][number as usize],
        14 => C64,
        15 => C128,
        23 => F16,
        _ => return None,
    };
    (descriptor.byte_order as u8 != b'>').then_some(dtype)
}
