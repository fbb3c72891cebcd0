//! Where kernels' prints and the compiler's warnings go.

use std::io::{self, Write};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use crate::report::{self, Diagnostic};

static PRINTER: OnceLock<fn(&str)> = OnceLock::new();

/// Sends prints to `printer`, on whichever thread has them, in place of standard output. Only the first call counts.
pub fn set_printer(printer: fn(&str)) {
    _ = PRINTER.set(printer);
}

/// A closed pipe does not stop a kernel.
pub fn write_out(text: &str) {
    match PRINTER.get() {
        _ if text.is_empty() => {}
        Some(printer) => printer(text),
        None => {
            let mut out = io::stdout().lock();
            _ = out.write_all(text.as_bytes()).and_then(|()| out.flush());
        }
    }
}

type WarningHandler = Arc<dyn Fn(&Diagnostic) + Send + Sync>;

static WARNING_HANDLER: RwLock<Option<WarningHandler>> = RwLock::new(None);

/// Sends the compiler's warnings to `handler` from now on, in place of standard error.
///
/// It is called on the thread that compiles, when a kernel or a function is first checked for a set of types. It must not
/// compile or launch anything itself.
pub fn on_warning(handler: impl Fn(&Diagnostic) + Send + Sync + 'static) {
    *WARNING_HANDLER.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(handler));
}

pub fn warn(warning: &str) {
    let handler = WARNING_HANDLER.read().unwrap_or_else(PoisonError::into_inner).clone();
    match handler {
        Some(handler) => report::diagnostics(warning).iter().for_each(&*handler),
        None => _ = writeln!(io::stderr(), "{warning}"),
    }
}
