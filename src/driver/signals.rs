//! Keeps signals away from our threads, and lets us tidy up before one ends the process.

use std::sync::LazyLock;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use std::{mem, ptr};

use libc::{SIG_DFL, c_int, sighandler_t};

use crate::fork::Forgetful;

/// A thread brings these on itself, and blocking one ends the process without its handler.
const SYNCHRONOUS: [c_int; 7] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGSYS, libc::SIGABRT];
/// What people, terminals and timers send to end a process.
const ENDING: [c_int; 7] =
    [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGALRM, libc::SIGUSR1, libc::SIGUSR2];

/// Calls `work` with signals blocked. Any thread that it starts keeps them so, and never takes one of the program's.
pub fn blocked<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(libc::sigset_t);
    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: this was the thread's mask.
            unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, ptr::null_mut()) };
        }
    }

    // SAFETY: zeros are a valid set, and each call is given live ones.
    let _restore = unsafe {
        let (mut most, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut most);
        SYNCHRONOUS.into_iter().for_each(|signal| _ = libc::sigdelset(&mut most, signal));
        libc::pthread_sigmask(libc::SIG_BLOCK, &most, &mut before);
        Restore(before)
    };
    work()
}

/// How many [`Reprieve`]s there are, and in which process.
static REPRIEVES: LazyLock<Forgetful<(libc::pid_t, usize)>> = LazyLock::new(|| Forgetful::new((0, 0)));
/// The process that has any, or zero.
static REPRIEVED: AtomicI32 = AtomicI32::new(0);
/// The signal that will end it, or zero.
static PUT_OFF: AtomicI32 = AtomicI32::new(0);

/// While there is one, a signal that has no handler and would end the process waits. Dropping the last one delivers it.
pub struct Reprieve(libc::pid_t);

impl Reprieve {
    pub fn start() -> Reprieve {
        let (mut reprieves, process) = (crate::fork::undisturbed(|| REPRIEVES.lock()), pid());
        if reprieves.0 != process || reprieves.1 == 0 {
            *reprieves = (process, 0);
            PUT_OFF.store(0, SeqCst);
            REPRIEVED.store(process, SeqCst);
            ENDING.into_iter().for_each(|signal| replace_handler(signal, SIG_DFL, put_off as *const () as usize));
        }
        reprieves.1 += 1;
        Reprieve(process)
    }

    /// Whether a signal is waiting, so that the work should end now.
    pub fn is_over() -> bool {
        PUT_OFF.load(SeqCst) != 0
    }
}

impl Drop for Reprieve {
    fn drop(&mut self) {
        if self.0 != pid() {
            return;
        }
        let mut reprieves = REPRIEVES.lock();
        reprieves.1 -= 1;
        if reprieves.1 == 0 {
            REPRIEVED.store(0, SeqCst);
            ENDING.into_iter().for_each(|signal| replace_handler(signal, put_off as *const () as usize, SIG_DFL));
            if let signal @ 1.. = PUT_OFF.swap(0, SeqCst) {
                send(signal);
            }
        }
    }
}

extern "C" fn put_off(signal: c_int) {
    PUT_OFF.store(signal, SeqCst);
    // A forked child inherits the handler, and nothing that would end the wait.
    if REPRIEVED.load(SeqCst) != pid() {
        replace_handler(signal, put_off as *const () as usize, SIG_DFL);
        send(signal);
    }
}

fn replace_handler(signal: c_int, old: sighandler_t, new: sighandler_t) {
    // SAFETY: zeros are a valid action, and `put_off` does only what a handler may.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        if libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == old {
            (action.sa_sigaction, action.sa_flags) = (new, libc::SA_RESTART);
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    }
}

fn pid() -> libc::pid_t {
    std::process::id() as libc::pid_t
}

fn send(signal: c_int) {
    // SAFETY: it only passes on a signal that this process was sent.
    unsafe { libc::kill(pid(), signal) };
}
