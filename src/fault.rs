//! Why a launch ended early, as a driver tells it to whoever words the message.

use crate::abi::FaultRecord;
use crate::limits::{MAX_AXES, MAX_RANK};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The site and the work-item. Of a race, they are the later access's.
    pub record: FaultRecord,
    pub hazard: Option<Box<Hazard>>,
}

impl From<FaultRecord> for Fault {
    fn from(record: FaultRecord) -> Fault {
        Fault { record, hazard: None }
    }
}

/// A data race, or a read of local memory that nothing wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hazard {
    pub access: Access,
    /// What it races with, if it is a race.
    pub earlier: Option<Access>,
    /// The element, in each array that holds any of its bytes.
    pub elements: Vec<Element>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub site: usize,
    pub kind: AccessKind,
    pub global_id: [i64; MAX_AXES],
    pub group_id: [i64; MAX_AXES],
}

/// Generated code passes these by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum AccessKind {
    Read,
    Write,
    Atomic,
    /// An exchange whose old value is not used.
    AtomicWrite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    /// The array's number in the kernel.
    pub array: usize,
    pub index: [i64; MAX_RANK],
}
