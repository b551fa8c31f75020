//! Trying again until a deadline, and saying what for.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::time::{Duration, Instant};

use slog::{Logger, info, trace};
use tokio::sync::watch;
use tokio::time::sleep;

use crate::base::{Deadline, log};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// For a try that never left the machine, and so puts no load on a server.
const LOCAL_PAUSE: Duration = Duration::from_millis(25);
const FIRST_TRY_LIMIT: Duration = Duration::from_secs(2);
const FIRST_NOTICE: Duration = Duration::from_secs(1);

/// Why one try failed, and whether another could do better.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub cause: String,
    /// The HTTP status, if that was the trouble.
    pub status: Option<u16>,
    pub again: Again,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Again {
    Never,
    /// After the usual backoff, or this long if that is longer.
    After(Duration),
    /// Soon: something on this machine, such as its network, was not ready, and nothing was sent.
    WhenReady,
}

impl Failure {
    pub fn transient(cause: impl fmt::Display) -> Self {
        Self { cause: format!("{cause:#}"), status: None, again: Again::After(Duration::ZERO) }
    }

    pub fn lasting(cause: impl fmt::Display) -> Self {
        Self { again: Again::Never, ..Self::transient(cause) }
    }
}

/// A request that failed for good, or ran out of time.
#[derive(Clone, Debug)]
pub struct GaveUp {
    pub what: String,
    pub last: Failure,
    /// When the pause that the server last asked for is over.
    pub not_before: Deadline,
    tries: u32,
    waited: Duration,
}

impl fmt::Display for GaveUp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.what, self.last.cause)?;
        match (self.last.again, self.tries) {
            (Again::Never, _) => Ok(()),
            (_, 1) => write!(f, " (1 try in {:.1} s)", self.waited.as_secs_f32()),
            (_, tries) => write!(f, " ({tries} tries in {:.1} s)", self.waited.as_secs_f32()),
        }
    }
}

impl std::error::Error for GaveUp {}

impl GaveUp {
    pub fn was_throttled(&self) -> bool {
        matches!(self.last.status, Some(429 | 503))
    }
}

/// Waits, without a limit of its own, for something that gives no event.
pub async fn poll_until(pause: Duration, holds: impl Fn() -> bool) {
    while !holds() {
        sleep(pause).await;
    }
}

/// A deadline that several waits share, and that can be brought forward while they wait.
pub struct RetryPolicy {
    end: watch::Sender<Deadline>,
    log: Logger,
}

impl RetryPolicy {
    pub fn until(deadline: Deadline, log: &Logger) -> Self {
        Self { end: watch::Sender::new(deadline), log: log.clone() }
    }

    pub fn shorten_to(&self, wait: Duration) {
        self.end.send_modify(|end| *end = end.within(wait));
    }

    pub fn has_ended(&self) -> bool {
        self.end.borrow().has_passed()
    }

    pub async fn ended(&self) {
        let mut changes = self.end.subscribe();
        loop {
            let end = *changes.borrow_and_update();
            if end.bound(changes.changed()).await.is_none() {
                return;
            }
        }
    }

    /// Calls `attempt` until it succeeds, fails for good, or the time is up. It is given how long it may
    /// wait in silence: little at first, since a lost packet is likelier than a slow server, then more.
    pub async fn retry<T>(
        &self,
        what: impl Into<String>,
        mut attempt: impl AsyncFnMut(Duration) -> Result<T, Failure>,
    ) -> Result<T, GaveUp> {
        let what = what.into();
        let started = Instant::now();
        let progress = RefCell::new((0, Failure::transient("no answer")));
        let not_before = Cell::new(Deadline::after(Duration::ZERO));
        let tries = async {
            let (mut pause, mut limit) = (FIRST_PAUSE, FIRST_TRY_LIMIT);
            loop {
                progress.borrow_mut().0 += 1;
                let began = Instant::now();
                let failure = match attempt(limit).await {
                    Ok(value) => return Some(value),
                    Err(failure) => failure,
                };
                trace!(self.log, "{what}: {}", failure.cause);
                let again = failure.again;
                progress.borrow_mut().1 = failure;
                if began.elapsed() >= limit {
                    limit *= 2;
                }
                match again {
                    Again::Never => return None,
                    Again::WhenReady => sleep(LOCAL_PAUSE).await,
                    Again::After(asked) => {
                        not_before.set(Deadline::after(asked));
                        // The jitter keeps machines that failed together from returning together.
                        sleep(not_before.get().remaining() + pause.mul_f64(0.5 + fastrand::f64())).await;
                        pause = (pause * 2).min(LONGEST_PAUSE);
                    }
                }
            }
        };
        let notices = async {
            let mut quiet = FIRST_NOTICE;
            loop {
                sleep(quiet).await;
                let notice = format!("waiting for {what}: {}", progress.borrow().1.cause);
                info!(self.log, "{notice}");
                log::tell_systemd(&notice);
                quiet = (quiet * 10).min(Duration::from_secs(30));
            }
        };
        let outcome = tokio::select! {
            biased;
            outcome = tries => outcome,
            () = self.ended() => None,
            never = notices => never,
        };
        let waited = started.elapsed();
        if waited >= FIRST_NOTICE {
            log::tell_systemd("");
        }
        let (tries, last) = progress.into_inner();
        outcome.ok_or(GaveUp { what, last, not_before: not_before.get(), tries, waited })
    }
}
