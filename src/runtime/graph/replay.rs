//! Runs a plan. The calling thread issues the steps in order, and a second thread is the io queue.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Instant;

use super::action::{Action, Entry};
use super::pace::Pace;
use super::plan::{Instruction, Plan};
use crate::driver::cpu::interrupt;
use crate::driver::extras::Mark;
use crate::driver::signals;
use crate::error::{Result, error};
use crate::runtime::devices::device::Device;
use crate::runtime::devices::sharing::Turn;
use crate::runtime::operation::Operation;
use crate::runtime::profile::profiles::Profiles;
use crate::runtime::profile::trace::Track;

pub struct Replay<'a> {
    plan: &'a Plan,
    profiles: &'a Profiles,
    /// Where the run was asked for.
    scope: &'a str,
    /// By entry, as the profiles name them. Empty if there are none.
    operations: Vec<Operation>,
}

struct IoQueue {
    copies: Sender<(usize, Vec<Box<dyn Mark>>)>,
    ended: Receiver<Result<()>>,
}

impl<'a> Replay<'a> {
    /// `base` is the scope that the entries were recorded in.
    pub fn new(plan: &'a Plan, entries: &[Entry], base: &str, scope: &'a str, profiles: &'a Profiles) -> Replay<'a> {
        let named = entries.iter().take_while(|_| profiles.any()).map(|entry| entry.operation.rescoped(base, scope));
        Replay { plan, profiles, scope, operations: named.collect() }
    }

    pub fn run(&self, times: u64) -> Result<()> {
        let plan = self.plan;
        if plan.steps.is_empty() || times == 0 {
            return Ok(());
        }
        // An array can be handed to another library at any time, so this is not part of the plan.
        let mut turn = Turn::default();
        for (storage, written) in &plan.arrays {
            if *written {
                storage.mark_written();
            }
            if let Some(others) = storage.others(None) {
                // SAFETY: no stream is named.
                unsafe { turn.add(&storage.device, others) };
            }
        }
        turn.around(|| {
            let ran = if plan.has_io { self.run_with_io(times) } else { self.repeat(times, None) };
            // What the host can see is whole, or else its fault is reported, when the run returns.
            let seen = if plan.has_io || ran.is_err() { &plan.queues[..] } else { &[] };
            seen.iter().map(Device::synchronize).fold(ran, Result::and)
        })
    }

    fn run_with_io(&self, times: u64) -> Result<()> {
        let ((copies, to_do), (done, ended)) = (mpsc::channel::<(_, Vec<Box<dyn Mark>>)>(), mpsc::channel());
        let (steps, profiles, operations) = (&self.plan.steps, self.profiles, &self.operations);
        let copy = move |at: usize, marks: Vec<Box<dyn Mark>>| {
            let Action::Transfer(transfer) = &steps[at].action else { unreachable!("only copies are sent") };
            marks.iter().try_for_each(|mark| mark.wait())?;
            let start = Instant::now();
            // SAFETY: all that it follows has ended, and all that follows it waits for it.
            unsafe { transfer.run_aside() }.map_err(|error| steps[at].blamed.blame(error))?;
            if profiles.any() {
                let (parts, bytes) = (&operations[steps[at].entries.clone()], steps[at].blamed.0.bytes);
                profiles.add(parts, Track::IoQueue, bytes, start.elapsed());
            }
            Ok(())
        };
        thread::scope(|threads| {
            let serve = move || to_do.into_iter().try_for_each(|(at, marks)| done.send(copy(at, marks)));
            let started =
                signals::blocked(|| thread::Builder::new().name("pykern-io".into()).spawn_scoped(threads, serve));
            started.map_err(|error| error!(Backend, "cannot start a thread for the io queue: {error}"))?;
            self.repeat(times, Some(IoQueue { copies, ended }))
        })
    }

    fn repeat(&self, times: u64, io: Option<IoQueue>) -> Result<()> {
        let io = || io.as_ref().expect("a plan that sends copies has an io queue");
        let mut pace = Pace::default();
        for _ in 0..times {
            pace.before(self.plan.instructions.len(), &self.plan.queues)?;
            let mut copied = 0;
            for instruction in &self.plan.instructions {
                interrupt::check()?;
                match instruction {
                    Instruction::Run(at) => self.step(*at)?,
                    Instruction::Batch(batch) if self.profiles.any() => {
                        batch.members.iter().try_for_each(|&at| self.step(at))?
                    }
                    Instruction::Batch(batch) => batch.submit()?,
                    Instruction::Settle(device) => device.synchronize()?,
                    Instruction::Send(at, devices) => {
                        let mark = |device: &Device| device.driver().side_queue().transpose().map(|it| it?.mark());
                        _ = io().copies.send((*at, devices.iter().filter_map(mark).collect::<Result<_, _>>()?));
                    }
                    Instruction::Await(count) => {
                        io().ended.iter().take(count - copied).collect::<Result<()>>()?;
                        copied = *count;
                    }
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn step(&self, at: usize) -> Result<()> {
        let step = &self.plan.steps[at];
        let parts = || self.operations.get(step.entries.clone()).unwrap_or(std::slice::from_ref(&step.blamed));
        match &step.action {
            Action::Launch(call) if !self.profiles.any() => call.run(&step.blamed, None, false),
            Action::Launch(call) => call.run_profiled(&step.blamed, parts(), self.profiles, false),
            Action::Transfer(transfer) => transfer.run_profiled(&parts()[0], self.profiles),
            Action::Repeat(inner, times) => {
                let plan = self.plan.subplan(at, inner, self.profiles)?;
                Replay::new(plan, &inner.entries, &inner.base, self.scope, self.profiles).run(*times)
            }
            Action::Interpreted(launch, interpreter) => launch.run(interpreter, &parts()[0], self.profiles),
        }
    }
}
