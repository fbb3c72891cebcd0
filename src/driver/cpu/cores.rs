//! How many threads the CPU back end runs.

use std::{env, thread};

use crate::driver::{DriverError, Result, signals};

const MAX_THREADS: usize = 1024;

/// How many ranks of the job are on this machine, as Open MPI, MPICH and Intel MPI, MVAPICH, Cray's PALS and Slurm's
/// `srun` say. Slurm lists every machine's, as in `4(x2),3`, and the first is the largest.
const LOCAL_RANKS: [&str; 5] = [
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    "MPI_LOCALNRANKS",
    "MV2_COMM_WORLD_LOCAL_SIZE",
    "PALS_LOCAL_SIZE",
    "SLURM_STEP_TASKS_PER_NODE",
];

pub fn thread_count() -> Result<usize> {
    let Some(text) = env::var_os("PYKERN_THREADS").filter(|text| !text.is_empty()) else {
        let share = local_ranks().filter(|&ranks| ranks > 1).map_or(MAX_THREADS, |ranks| cores_of_the_job() / ranks);
        return Ok(own_cores().min(share).clamp(1, MAX_THREADS));
    };
    text.to_str()
        .and_then(|text| text.trim().parse().ok())
        .filter(|count| (1..=MAX_THREADS).contains(count))
        .ok_or_else(|| DriverError(format!("PYKERN_THREADS is {text:?}, but must be a number from 1 to {MAX_THREADS}")))
}

fn local_ranks() -> Option<usize> {
    LOCAL_RANKS.iter().find_map(|name| env::var(name).ok()?.split(['(', ',']).next()?.parse().ok())
}

fn own_cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// The cores that this process could use if its launcher had not bound it to some. A thread that then ends finds out.
fn cores_of_the_job() -> usize {
    let unbound = || {
        #[cfg(target_os = "linux")]
        {
            /// The most cores that Linux can be built for.
            const MASK_BITS: usize = 8192;
            let every_core = [u64::MAX; MASK_BITS / u64::BITS as usize];
            // SAFETY: the mask has this size. The kernel leaves out the cores that the job's control group forbids.
            unsafe { libc::sched_setaffinity(0, size_of_val(&every_core), every_core.as_ptr().cast()) };
        }
        own_cores()
    };
    signals::blocked(|| thread::Builder::new().spawn(unbound))
        .ok()
        .and_then(|thread| thread.join().ok())
        .unwrap_or_else(own_cores)
}
