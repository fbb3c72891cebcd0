//! After a fault among work-items that ran in step, runs them again one by one, to find the first in order.

use std::sync::OnceLock;

use super::job::Job;
use super::{Host, HostProgram};
use crate::abi::{Artifact, FaultRecord, IN_ORDER};
use crate::driver::Launch;

pub struct Retracer {
    artifact: Artifact,
    /// Built at the first fault.
    program: OnceLock<HostProgram>,
}

impl Retracer {
    pub fn of(artifact: &Artifact) -> Option<Box<Retracer>> {
        let in_order = || Artifact { source: [IN_ORDER, &artifact.source].concat(), ..artifact.clone() };
        artifact.abi.retraces.then(|| Box::new(Retracer { artifact: in_order(), program: OnceLock::new() }))
    }

    /// `None` if it cannot be built, or a race keeps the fault from coming again.
    ///
    /// # Safety
    /// `launch` is one that the artifact was generated for.
    #[cold]
    pub unsafe fn run(&self, host: &Host, launch: &Launch, met: &FaultRecord) -> Option<FaultRecord> {
        if self.program.get().is_none() {
            _ = self.program.set(host.load_or_compile(&self.artifact).ok()?);
        }
        let (program, abi, grid) = (self.program.get()?, &self.artifact.abi, launch.grid);
        let block_of =
            |axis: usize| (met.global_id[abi.axes[axis]] / i64::from(launch.block[axis])).clamp(0, grid[axis] - 1);
        let (x, row) = (block_of(0), (block_of(2) * grid[1] + block_of(1)) * grid[0]);
        // A gang may straddle two blocks. Where a block has several rows, the first of them goes on through the rest.
        let (first, end) = ((x - 1).max(0), if launch.block[1] > 1 { grid[0] } else { x + 1 });
        let silent = Launch { print: &|_| {}, ..*launch };
        // SAFETY: both builds of a source take the same launches.
        let job = unsafe { Job::new(program.entry, &silent, program.scratch_bytes + launch.dynamic_local_bytes, None) };
        job.run_part(row + first..row + end).ok()?
    }
}
