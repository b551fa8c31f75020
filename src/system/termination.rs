//! Outlasts SIGHUP, and puts off SIGTERM while some work is done.
//!
//! Handlers do that, not the signal mask: commands would inherit the mask, and with it every
//! daemon that they start, and the mask covers only one thread.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGTERM};
use signal_hook::{flag, low_level};

struct Flags {
    may_end: Arc<AtomicBool>,
    was_asked: Arc<AtomicBool>,
}

static FLAGS: LazyLock<Flags> = LazyLock::new(|| {
    let flags = Flags { may_end: Arc::default(), was_asked: Arc::default() };
    // Without the handlers SIGTERM ends the process at once, and the next boot finishes the work.
    let _ = flag::register_conditional_default(SIGTERM, flags.may_end.clone())
        .and_then(|_| flag::register(SIGTERM, flags.was_asked.clone()));
    flags
});

/// A SIGTERM that comes during `work` ends the process right after it.
pub fn put_off_during<T>(work: impl FnOnce() -> T) -> T {
    FLAGS.may_end.store(false, SeqCst);
    let outcome = work();
    FLAGS.may_end.store(true, SeqCst);
    if FLAGS.was_asked.load(SeqCst) {
        let _ = low_level::emulate_default_handler(SIGTERM);
    }
    outcome
}

pub fn outlast_hangups() -> std::io::Result<()> {
    flag::register(SIGHUP, Arc::default()).map(drop)
}
