//! The one monotonic deadline that bounds all waiting in a run.

use std::time::{Duration, Instant};

use nix::time::{ClockId, clock_gettime};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Deadline(Instant);

impl Deadline {
    pub fn after(wait: Duration) -> Self {
        // Capped so that an absurd `--timeout` cannot overflow the clock.
        Self(Instant::now() + wait.min(Duration::from_secs(365 * 24 * 3600)))
    }

    pub fn never() -> Self {
        Self::after(Duration::MAX)
    }

    pub fn remaining(self) -> Duration {
        self.0.saturating_duration_since(Instant::now())
    }

    pub fn has_passed(self) -> bool {
        self.remaining().is_zero()
    }

    /// This deadline, or `wait` from now if that is sooner.
    pub fn within(self, wait: Duration) -> Self {
        self.min(Self::after(wait))
    }

    /// Earlier by a quarter of the time that is left, or by `most`, for the work that comes after.
    pub fn with_reserve(self, most: Duration) -> Self {
        let left = self.remaining();
        self.within(left - most.min(left / 4))
    }

    pub fn since(self, earlier: Self) -> Duration {
        self.0.saturating_duration_since(earlier.0)
    }

    pub fn postponed(self, by: Duration) -> Self {
        Self(self.0 + by)
    }

    /// The future's output, or `None` if the deadline comes first.
    pub async fn bound<T>(self, future: impl Future<Output = T>) -> Option<T> {
        tokio::time::timeout_at(self.0.into(), future).await.ok()
    }
}

/// `120s`, `2m`, `500ms`, or a bare number of seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration = seconds.or_else(|| humantime::parse_duration(text).ok());
    duration.ok_or_else(|| "expected a time such as `120s`, `2m` or `500ms`".to_owned())
}

/// Seconds since the machine started, to the millisecond.
pub fn uptime() -> f64 {
    let uptime = clock_gettime(ClockId::CLOCK_BOOTTIME).map(Duration::from).unwrap_or_default();
    (uptime.as_secs_f64() * 1e3).round() / 1e3
}
