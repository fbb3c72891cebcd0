//! One row of a profile's table.

use std::time::Duration;

/// The operations of one name on one device.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ProfileRow {
    /// As in `step/forces/kernel`. Fused launches have their names joined by ` + `.
    pub name: String,
    /// As in `step/forces`.
    pub scope: String,
    /// The kernel's name, or else `copy` or `fill`.
    pub kernel: String,
    /// As in `opencl:0`, or else `host`.
    pub device: String,
    /// How often it ran.
    pub calls: u64,
    /// For a launch, by the device's clock.
    pub device_time: Duration,
    /// The sizes of the arrays read and of those written, over all calls.
    pub bytes: u64,
    /// The time to compile its code, or to load that from the cache.
    pub compile_time: Duration,
}
