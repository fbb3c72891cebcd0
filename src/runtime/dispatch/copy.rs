//! Starts a copy: at once if no scope is open, and otherwise shows it to the hooks and records or times it.

use std::panic::Location;

use crate::error::Result;
use crate::runtime::arrays::arg::Arg;
use crate::runtime::copy::route::{check_copy, copy_now};
use crate::runtime::graph::action::Action;
use crate::runtime::graph::transfer::Transfer;
use crate::runtime::scope::call_site::CallSite;
use crate::runtime::scope::open::any_open;

/// Sets each element of `to` to what that of `from` was. A source whose strides are zero makes it a fill.
///
/// Within one device, or between peers, the copy may only be queued. One that leaves a device reports its faults.
#[track_caller]
pub fn copy(to: &Arg, from: &Arg) -> Result<()> {
    let layout = check_copy(to, from)?;
    if layout.len() == 0 {
        return Ok(());
    }
    if any_open() { copy_in_scope(to, from, Location::caller()) } else { copy_now(to, from) }
}

/// The two have been checked, and are not empty.
#[cold]
pub fn copy_in_scope(to: &Arg, from: &Arg, caller: &Location) -> Result<()> {
    let Some(site) = CallSite::of(caller) else { return copy_now(to, from) };
    // SAFETY: it is dropped before the arguments are, unless a graph keeps their memory.
    let transfer = unsafe { Transfer::new(to, from) };
    let (kind, arguments) = transfer.describe();
    let operation = site.operation(kind, &kind.to_string(), arguments, transfer.device(), transfer.to.bytes());
    let Some(graph) = site.graph() else {
        site.announce(&operation)?;
        return transfer.run_profiled(&operation, &site.profiles());
    };
    let action = graph.action_for(transfer, site.scope.io).map_err(|error| operation.blame(error))?;
    if let Action::Launch(call) = &action {
        site.profiles().add_compiling(std::slice::from_ref(&operation), call.compile_time);
    }
    site.announce(&operation)?;
    graph.record(&site.scope.blocks, operation, action)
}
