//! DLPack's capsules, legacy and versioned, in both directions.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::slice;

use pykern::unstable::{self, AnyArray, MAX_RANK};
use pykern::{Arg, DType};
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::types::PyType;
use pyo3::{ffi, intern};

use super::array::Array;
use super::numpy::MAX_REACH;
use super::torch;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(to_dlpack, module)?)?;
    module.add_class::<Tensor>()
}

const CPU: i32 = 1;
const READ_ONLY: u64 = 1;
const IS_COPY: u64 = 2;
/// As in NumPy. A capsule that claims more is damaged.
const MAX_DLPACK_RANK: i32 = 64;

/// `DLTensor`.
#[repr(C)]
struct Description {
    data: u64,
    device: [i32; 2],
    rank: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// In elements. Null means C order.
    strides: *const i64,
    byte_offset: u64,
}

/// `DLManagedTensor`.
#[repr(C)]
struct Legacy {
    tensor: Description,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Legacy)>,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Versioned)>,
    flags: u64,
    tensor: Description,
}

/// The start of `DLPackExchangeAPI`, through which a type describes its arrays with no capsule and no Python code.
#[repr(C)]
pub struct Exchange {
    version: [u32; 2],
    older: *const Exchange,
    unused: [*const c_void; 3],
    describe: Option<unsafe extern "C" fn(*mut ffi::PyObject, *mut Description) -> c_int>,
}

// SAFETY: the table is constant.
unsafe impl Sync for Exchange {}

impl Exchange {
    pub fn of(class: &Bound<PyType>) -> Option<&'static Exchange> {
        const NAME: &CStr = c"dlpack_exchange_api";
        let capsule = class.getattr(intern!(class.py(), "__dlpack_c_exchange_api__")).ok()?;
        // SAFETY: the name promises a table that lasts as long as the process. Each version starts with two such fields.
        unsafe {
            (ffi::PyCapsule_IsValid(capsule.as_ptr(), NAME.as_ptr()) != 0).then_some(())?;
            let mut table = ffi::PyCapsule_GetPointer(capsule.as_ptr(), NAME.as_ptr()).cast_const().cast::<Exchange>();
            while !table.is_null() && (*table).version[0] != 1 {
                table = (*table).older;
            }
            table.as_ref()
        }
    }

    /// The array as a writable argument, with its element type, if it has elements in the host's memory that kernels take.
    ///
    /// # Safety
    /// `object` is of the table's type, and may be written. Its memory outlives `'a`, with no other thread racing on it.
    #[inline]
    pub unsafe fn host_arg<'a>(&self, object: &Bound<PyAny>) -> Option<(Arg<'a>, DType)> {
        // SAFETY: zeros are a valid description, and the caller's promise.
        let tensor = unsafe {
            let mut tensor: Description = std::mem::zeroed();
            if self.describe?(object.as_ptr(), &raw mut tensor) != 0 {
                // Asking for a capsule gives the reason.
                ffi::PyErr_Clear();
                return None;
            }
            tensor
        };
        let (dtype, rank @ 1..=MAX_RANK) = (tensor.dtype()?, tensor.rank as usize) else { return None };
        (tensor.device[0] == CPU && tensor.data != 0 && !tensor.shape.is_null() && !tensor.strides.is_null())
            .then_some(())?;
        let (mut shape, mut strides, mut bytes) = ([0; MAX_RANK], [0; MAX_RANK], dtype.size());
        for axis in 0..rank {
            // SAFETY: each has one item for each axis.
            let (extent, stride) = unsafe { (*tensor.shape.add(axis), *tensor.strides.add(axis)) };
            shape[axis] = usize::try_from(extent).ok().filter(|&extent| extent > 0)?;
            strides[axis] = (stride as isize).checked_mul(dtype.size() as isize)?;
            bytes = bytes.saturating_mul(shape[axis]);
            (bytes.max(shape[axis].saturating_mul(strides[axis].unsigned_abs())) < MAX_REACH).then_some(())?;
        }
        let origin = ptr::with_exposed_provenance_mut(tensor.data.wrapping_add(tensor.byte_offset) as usize);
        // SAFETY: the caller's promise, and the layout has been checked.
        Some((unsafe { unstable::host_arg(origin, dtype, (&shape[..rank], &strides[..rank]), true) }, dtype))
    }
}

impl Description {
    #[inline]
    fn dtype(&self) -> Option<DType> {
        use DType::*;
        let by_size = |types: &[DType]| types.iter().copied().find(|dtype| 8 * dtype.size() == self.bits as usize);
        match (self.code, self.lanes) {
            (0, 1) => by_size(&[I8, I16, I32, I64]),
            (1, 1) => by_size(&[U8, U16, U32, U64]),
            (2, 1) => by_size(&[F16, F32, F64]),
            (5, 1) => by_size(&[C64, C128]),
            (6, 1) => by_size(&[Bool]),
            _ => None,
        }
    }
}

/// What the two kinds of capsule have in common.
trait Managed: Sized {
    const NAME: &CStr;
    const USED: &CStr;
    fn new(tensor: Description, flags: u64, deleter: unsafe extern "C" fn(*mut Self)) -> Self;
    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)>;
}

impl Managed for Legacy {
    const NAME: &CStr = c"dltensor";
    const USED: &CStr = c"used_dltensor";

    fn new(tensor: Description, _: u64, deleter: unsafe extern "C" fn(*mut Self)) -> Self {
        Legacy { tensor, context: ptr::null_mut(), deleter: Some(deleter) }
    }

    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)> {
        self.deleter
    }
}

impl Managed for Versioned {
    const NAME: &CStr = c"dltensor_versioned";
    const USED: &CStr = c"used_dltensor_versioned";

    fn new(tensor: Description, flags: u64, deleter: unsafe extern "C" fn(*mut Self)) -> Self {
        Versioned { version: [1, 0], context: ptr::null_mut(), deleter: Some(deleter), flags, tensor }
    }

    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)> {
        self.deleter
    }
}

/// A tensor that is ours to delete.
struct Owned<M: Managed>(NonNull<M>);

// SAFETY: DLPack lets any thread call the deleter, and the rest is only read.
unsafe impl<M: Managed> Send for Owned<M> {}
// SAFETY: as above.
unsafe impl<M: Managed> Sync for Owned<M> {}

impl<M: Managed> Owned<M> {
    /// Takes the tensor out of a capsule of this kind that has not been used.
    ///
    /// # Safety
    /// `capsule` is an object, and the GIL is held.
    unsafe fn take(capsule: *mut ffi::PyObject) -> Option<Owned<M>> {
        // SAFETY: the name is checked first, and promises the type.
        unsafe {
            (ffi::PyCapsule_IsValid(capsule, M::NAME.as_ptr()) != 0).then_some(())?;
            let managed = NonNull::new(ffi::PyCapsule_GetPointer(capsule, M::NAME.as_ptr()))?;
            ffi::PyCapsule_SetName(capsule, M::USED.as_ptr());
            Some(Owned(managed.cast()))
        }
    }
}

impl<M: Managed> Drop for Owned<M> {
    fn drop(&mut self) {
        // SAFETY: it is live until this one call.
        unsafe { self.0.as_ref().deleter().inspect(|delete| delete(self.0.as_ptr())) };
    }
}

/// The contents of a capsule. Its memory lasts as long as this does.
#[pyclass(frozen, get_all, module = "pykern._native")]
struct Tensor {
    address: u64,
    device: (i32, i32),
    /// DLPack's code, bits and lanes.
    dtype: (u8, u8, u16),
    shape: Vec<i64>,
    strides: Option<Vec<i64>>,
    writable: bool,
    owner: Py<Owner>,
}

#[pyclass(frozen, module = "pykern._native")]
struct Owner {
    _tensor: Box<dyn Send + Sync>,
    /// The array that gave the capsule, if that is known.
    #[pyo3(get, name = "__pykern_owner__")]
    producer: Py<PyAny>,
}

#[pymethods]
impl Tensor {
    #[new]
    fn take(capsule: &Bound<PyAny>, producer: Py<PyAny>) -> PyResult<Tensor> {
        // SAFETY: a tensor lives as long as its owner. Only its version and deleter are read before the version is known.
        let (tensor, flags, owner): (_, _, Box<dyn Send + Sync>) = unsafe {
            if let Some(owned) = Owned::<Versioned>::take(capsule.as_ptr()) {
                let managed = owned.0.as_ref();
                if managed.version[0] != 1 {
                    return Err(PyBufferError::new_err(format!("it uses DLPack {}, not 1", managed.version[0])));
                }
                (&managed.tensor, managed.flags, Box::new(owned))
            } else if let Some(owned) = Owned::<Legacy>::take(capsule.as_ptr()) {
                (&owned.0.as_ref().tensor, 0, Box::new(owned))
            } else {
                return Err(PyBufferError::new_err("it did not give an unused DLPack capsule"));
            }
        };
        if !(0..=MAX_DLPACK_RANK).contains(&tensor.rank) || (tensor.rank > 0 && tensor.shape.is_null()) {
            return Err(PyBufferError::new_err("its DLPack capsule has no valid shape"));
        }
        // SAFETY: each has one item for each axis.
        let list = |items: *const i64| {
            (!items.is_null()).then(|| unsafe { slice::from_raw_parts(items, tensor.rank as usize) }.to_vec())
        };
        let taken = Tensor {
            address: tensor.data.wrapping_add(tensor.byte_offset),
            device: tensor.device.into(),
            dtype: (tensor.code, tensor.bits, tensor.lanes),
            shape: list(tensor.shape).unwrap_or_default(),
            strides: list(tensor.strides),
            // What a kernel wrote to a copy would be lost.
            writable: flags & (READ_ONLY | IS_COPY) == 0,
            owner: Py::new(capsule.py(), Owner { _tensor: owner, producer })?,
        };
        if let Some(lender) = torch::tensor_behind(taken.owner.get().producer.bind(capsule.py()))?
            && let Some(Range { start, end }) = taken.addresses()
        {
            torch::check_storage(&lender, start, end)?;
        }
        Ok(taken)
    }
}

impl Tensor {
    /// Those that its elements lie among, if it has any.
    fn addresses(&self) -> Option<Range<isize>> {
        if self.shape.iter().any(|&extent| extent <= 0) {
            return None;
        }
        let (mut least, mut most) = (0_i64, 0_i64);
        match &self.strides {
            None => most = self.shape.iter().fold(1, |count: i64, &extent| count.saturating_mul(extent)) - 1,
            Some(strides) => {
                for reach in self.shape.iter().zip(strides).map(|(extent, &stride)| (extent - 1).saturating_mul(stride))
                {
                    (least, most) = (least.saturating_add(reach.min(0)), most.saturating_add(reach.max(0)));
                }
            }
        }
        let size = i64::from(self.dtype.1 / 8);
        let address_of = |element: i64| (self.address as i64).saturating_add(element.saturating_mul(size)) as isize;
        Some(address_of(least)..address_of(most.saturating_add(1)))
    }
}

/// One of our arrays, on loan. Its deleter needs no GIL.
#[repr(C)]
struct Export<M> {
    managed: M,
    /// The shape, and then the strides.
    numbers: Vec<i64>,
    array: AnyArray,
}

#[pyfunction]
fn to_dlpack<'py>(
    array: &Bound<'py, Array>,
    device: [i32; 2],
    code: u8,
    versioned: bool,
    is_copy: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, array) = (array.py(), array.get().array.clone());
    let data = array.address().ok_or_else(|| PyBufferError::new_err("the array has no address"))?;
    let (rank, size) = (array.shape().len(), array.dtype().size());
    let strides = array.strides().iter().map(|&stride| stride as i64 / size as i64);
    let numbers: Vec<_> = array.shape().iter().map(|&extent| extent as i64).chain(strides).collect();
    let (shape, strides, bits) = (numbers.as_ptr(), numbers[rank..].as_ptr(), size as u8 * 8);
    let tensor = Description { data, device, rank: rank as i32, code, bits, lanes: 1, shape, strides, byte_offset: 0 };
    let flags = if array.is_writable() { 0 } else { READ_ONLY } | if is_copy { IS_COPY } else { 0 };
    let wrap = if versioned { capsule::<Versioned> } else { capsule::<Legacy> };
    wrap(py, tensor, flags, numbers, array)
}

fn capsule<M: Managed>(
    py: Python<'_>,
    tensor: Description,
    flags: u64,
    numbers: Vec<i64>,
    array: AnyArray,
) -> PyResult<Bound<'_, PyAny>> {
    unsafe extern "C" fn delete<M>(managed: *mut M) {
        // SAFETY: it is the first field of a boxed `Export`, and is deleted once.
        drop(unsafe { Box::from_raw(managed.cast::<Export<M>>()) });
    }
    unsafe extern "C" fn delete_if_unused<M: Managed>(capsule: *mut ffi::PyObject) {
        // SAFETY: Python passes the capsule, and holds the GIL.
        drop(unsafe { Owned::<M>::take(capsule) });
    }
    let export = Box::into_raw(Box::new(Export { managed: M::new(tensor, flags, delete), numbers, array }));
    // SAFETY: the capsule owns the export, unless it could not be made.
    unsafe {
        let capsule = ffi::PyCapsule_New(export.cast(), M::NAME.as_ptr(), Some(delete_if_unused::<M>));
        Bound::from_owned_ptr_or_err(py, capsule).inspect_err(|_| delete::<M>(export.cast()))
    }
}
