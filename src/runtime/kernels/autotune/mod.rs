//! Measures where the cost model is unsure. A variant that has used enough time tries other forms on the user's own
//! launches, one change at a time. It keeps those that win, and the disk cache remembers them.
//!
//! Every form gives the same results, so no launch runs twice.

mod trial;

use std::hash::{BuildHasher, BuildHasherDefault};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rustc_hash::FxHasher;

use self::trial::Trial;
use crate::compile::{Doubts, LaunchFacts, Tactics, Variant, Variants};
use crate::driver::Program;
use crate::driver::cache::{self, Key};
use crate::driver::cpu::processor;
use crate::error::Result;
use crate::fork::Forgetful;
use crate::tuning;

type Code = OnceLock<Box<dyn Program>>;
pub type Built = Variant<Code>;

/// For the variants of one kernel on the CPU.
pub struct Tuner {
    threads: u32,
    /// Never held while anything is compiled or run.
    contests: Forgetful<Vec<Contest>>,
}

/// What the cache keeps.
#[derive(Clone, Copy, Default, PartialEq)]
struct Progress {
    /// How many of the changes have been judged, and a bit for each that has won.
    judged: u8,
    won: u8,
}

struct Contest {
    /// The cost model's choice.
    first: Arc<Built>,
    key: Arc<Key>,
    progress: Progress,
    best: Arc<Built>,
    /// Since the last verdict.
    used: Duration,
    challenger: Option<(Arc<Built>, Trial)>,
}

/// Times one launch for a contest.
pub struct Timer<'a> {
    tuner: &'a Tuner,
    contest: usize,
    /// A verdict on another thread may have come between.
    progress: Progress,
    launch: u64,
    by_challenger: bool,
}

fn tactics(doubts: &Doubts, chosen: u8) -> Tactics {
    let changes = doubts.changes.iter().enumerate().filter(|(at, _)| chosen & 1 << at != 0);
    changes.fold(Tactics::default(), |tactics, (_, &change)| tactics.with(change))
}

impl Tuner {
    pub fn new(threads: u32) -> Tuner {
        Tuner { threads, contests: Forgetful::new(Vec::new()) }
    }

    /// The form to run in place of `first`. Only with `may_try` can it be one on trial.
    pub fn choose(
        &self,
        variants: &Variants<Code>,
        first: &Arc<Built>,
        launch: &LaunchFacts,
        may_try: bool,
    ) -> (Arc<Built>, Option<Timer<'_>>) {
        let Some(doubts) = &first.doubts else { return (first.clone(), None) };
        let contests = self.contests.lock();
        let Some(at) = contests.iter().position(|contest| Arc::ptr_eq(&contest.first, first)) else {
            drop(contests);
            let resumed = self.resume(variants, first, doubts);
            self.contests.lock().push(resumed);
            // The first result waits for nothing more.
            return self.choose(variants, first, launch, false);
        };
        let Contest { progress, best, used, challenger, .. } = &contests[at];
        let progress = *progress;
        if !may_try || usize::from(progress.judged) >= doubts.changes.len() {
            return (best.clone(), None);
        }
        let launch_hash =
            BuildHasherDefault::<FxHasher>::default().hash_one((launch.args, launch.requested_size, launch.local_size));
        if challenger.is_none() && *used >= tuning::TIME_BEFORE_TRIAL {
            drop(contests);
            let challenger = variants.with_tactics(doubts, tactics(doubts, progress.won | 1 << progress.judged));
            if let Some(contest) = self.contests.lock().get_mut(at).filter(|contest| contest.progress == progress) {
                contest.challenger = Some((challenger, Trial::default()));
            }
            return self.choose(variants, first, launch, may_try);
        }
        let on_trial = challenger.as_ref().filter(|(_, trial)| trial.is_challengers_turn(launch_hash));
        let timer =
            Timer { tuner: self, contest: at, progress, launch: launch_hash, by_challenger: on_trial.is_some() };
        (on_trial.map_or(best, |(challenger, _)| challenger).clone(), Some(timer))
    }

    /// Takes up the contest where earlier processes left it.
    fn resume(&self, variants: &Variants<Code>, first: &Arc<Built>, doubts: &Doubts) -> Contest {
        let situation = format!("{:?}", (self.threads, doubts.arrangement, &doubts.changes));
        let key = Arc::new(Key::new(["tactics", &processor::identity(), &situation, &first.artifact.source]));
        let progress = match cache::load(&key).as_deref() {
            Some(&[judged, won]) => Progress { judged, won },
            _ => Progress::default(),
        };
        let best = if progress.won == 0 {
            first.clone()
        } else {
            variants.with_tactics(doubts, tactics(doubts, progress.won))
        };
        Contest { first: first.clone(), key, progress, best, used: Duration::ZERO, challenger: None }
    }
}

impl Timer<'_> {
    pub fn time(&self, run: impl FnOnce() -> Result<()>) -> Result<()> {
        let start = Instant::now();
        run()?;
        let time = start.elapsed();
        self.update(|contest| {
            contest.used += time;
            contest.challenger.as_mut()?.1.note(self.launch, self.by_challenger, time)
        });
        Ok(())
    }

    /// For a form that cannot be built: gives whether it was only on trial, and is now out of it.
    pub fn withdraw(&self) -> bool {
        self.update(|_| self.by_challenger.then_some(false));
        self.by_challenger
    }

    /// `judge` gives whether the challenger has won, if that is settled.
    fn update(&self, judge: impl FnOnce(&mut Contest) -> Option<bool>) {
        let mut contests = self.tuner.contests.lock();
        let Some(contest) = contests.get_mut(self.contest).filter(|contest| contest.progress == self.progress) else {
            return;
        };
        let Some(has_won) = judge(contest) else { return };
        let Some((challenger, _)) = contest.challenger.take() else { return };
        let (judged, won) = (self.progress.judged + 1, self.progress.won | u8::from(has_won) << self.progress.judged);
        (contest.progress, contest.used) = (Progress { judged, won }, Duration::ZERO);
        if has_won {
            contest.best = challenger;
        }
        let key = contest.key.clone();
        drop(contests);
        cache::store(&key, &[judged, won]);
    }
}
