//! Waiting for a condition, with a deadline generous enough for a loaded machine.

use std::fmt::Debug;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

/// How long a wait lasts before its test fails.
pub const PATIENCE: Duration = Duration::from_mins(2);

/// Polls until `check` gives `Ok`. Past `limit` it gives the last `Err`.
pub fn poll<T, E>(limit: Duration, mut check: impl FnMut() -> Result<T, E>) -> Result<T, E> {
    let deadline = Instant::now() + limit;
    let mut pause = Duration::from_millis(10);
    loop {
        let outcome = check();
        if outcome.is_ok() || Instant::now() >= deadline {
            return outcome;
        }
        thread::sleep(pause);
        pause = (pause * 3 / 2).min(Duration::from_millis(250));
    }
}

/// Polls until `check` gives `Ok`. Past `limit` it panics, showing the last `Err`.
#[track_caller]
pub fn wait_within<T, E: Debug>(limit: Duration, what: &str, check: impl FnMut() -> Result<T, E>) -> T {
    match poll(limit, check) {
        Ok(found) => found,
        Err(last) => panic!("waited {limit:?} for {what}; last seen: {last:?}"),
    }
}

/// Polls until `check` gives `Some`.
#[track_caller]
pub fn wait_for<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    wait_within(PATIENCE, what, || check().ok_or("nothing"))
}

/// Polls until `check` holds.
#[track_caller]
pub fn wait_until(what: &str, mut check: impl FnMut() -> bool) {
    wait_for(what, || check().then_some(()));
}

/// Raises a flag that threads wait for, also when a panic would otherwise leave their scope hanging.
pub struct SetOnDrop<'a>(pub &'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
