//! The monotonic clock that leases and reservations are timed by.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// Linux's plain monotonic clock stops during a suspend, and a woken leader would trust a lease that has run out.
#[cfg(target_os = "linux")]
const CLOCK: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const CLOCK: ClockId = ClockId::Monotonic;

/// A moment, as the time since some start. Moments of two replicas are never compared.
pub type Moment = Duration;

/// The present moment by this replica's clock.
pub fn now() -> Moment {
    clock_gettime(CLOCK).try_into().expect("a monotonic clock is never negative")
}
