//! Hooks and profiles, which see each operation that a thread makes.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::open;
use crate::error::Result;
use crate::runtime::operation::Operation;
use crate::runtime::profile::measured::{Profile, new_profile};
use crate::runtime::profile::profiles::Profiles;

thread_local! {
    static OBSERVERS: RefCell<Vec<Observer>> = RefCell::default();
}

/// A hook or a profile. These are apart from scopes, since they need not end in the order in which they began.
#[derive(Clone)]
pub struct Observer(Arc<Switch>);

struct Switch {
    interest: Interest,
    on: AtomicBool,
}

type HookFunction = dyn Fn(&Operation) -> Result<()> + Send + Sync;

pub enum Interest {
    Hook(Box<HookFunction>),
    Profile(Profile),
}

impl Observer {
    /// A hook whose error stops the operation.
    pub fn hook(hook: impl Fn(&Operation) -> Result<()> + Send + Sync + 'static) -> Observer {
        Observer::new(Interest::Hook(Box::new(hook)))
    }

    /// Adds what runs to `profile`.
    pub fn profile(profile: &Profile) -> Observer {
        Observer::new(Interest::Profile(profile.clone()))
    }

    fn new(interest: Interest) -> Observer {
        open::count_opened();
        Observer(Arc::new(Switch { interest, on: true.into() }))
    }

    /// False once it has been stopped.
    pub fn is_on(&self) -> bool {
        self.0.on.load(Relaxed)
    }

    pub(super) fn interest(&self) -> &Interest {
        &self.0.interest
    }

    /// Makes it one of this thread's.
    pub fn install(self) -> Observer {
        OBSERVERS.with_borrow_mut(|observers| observers.push(self.clone()));
        self
    }

    /// Ends it, in every thread.
    pub fn stop(&self) {
        self.0.stop();
        // Dropped after the borrow has ended, since a hook may own anything.
        _ = OBSERVERS.try_with(|observers| observers.borrow_mut().extract_if(.., |it| !it.is_on()).collect::<Vec<_>>());
    }
}

impl Switch {
    fn stop(&self) {
        if self.on.swap(false, Relaxed) {
            open::count_closed();
        }
    }
}

impl Drop for Switch {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Those that were installed on this thread.
pub fn installed() -> Vec<Observer> {
    // A destructor may launch while its thread is ending.
    OBSERVERS.try_with(|observers| observers.borrow().clone()).unwrap_or_default()
}

pub fn profiles_among(observers: &[Observer]) -> Profiles {
    let profile = |observer: &Observer| match observer.interest() {
        Interest::Profile(profile) => Some(profile.clone()),
        Interest::Hook(_) => None,
    };
    Profiles(observers.iter().filter_map(profile).collect())
}

/// The handle of a hook from [`on_launch`]. Dropping it leaves the hook in place.
pub struct Hook(Observer);

impl std::fmt::Debug for Hook {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Hook").finish_non_exhaustive()
    }
}

impl Hook {
    /// Removes the hook.
    pub fn remove(self) {
        self.0.stop();
    }
}

/// Calls `hook` with each operation that this thread makes, once it has been checked and before it runs or is recorded.
/// Replaying a graph makes none.
pub fn on_launch(hook: impl Fn(&Operation) + Send + Sync + 'static) -> Hook {
    let infallible = move |operation: &Operation| {
        hook(operation);
        Ok(())
    };
    Hook(Observer::hook(infallible).install())
}

/// Runs `body`, and measures what this thread launches, copies and replays in it. Each operation is waited for.
pub fn profile(body: impl FnOnce() -> Result<()>) -> Result<Profile> {
    struct Stop(Observer);
    impl Drop for Stop {
        fn drop(&mut self) {
            self.0.stop();
        }
    }
    let profile = new_profile();
    let _stop = Stop(Observer::profile(&profile).install());
    body().map(|()| profile)
}
