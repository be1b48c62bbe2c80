//! Loopback ports that nobody else will take.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;

/// Below the range from which the kernel hands out ports, so no outgoing connection can land on one.
const PORTS: Range<u16> = 20_000..32_000;

/// A free port, reserved among test processes until this one ends, so a server may stop and come back on it.
pub fn free_port() -> u16 {
    let locks = std::env::temp_dir().join(format!("quotum-test-ports-{}", rustix::process::getuid().as_raw()));
    fs::create_dir_all(&locks).unwrap();
    for port in PORTS {
        let lock = File::create(locks.join(port.to_string())).unwrap();
        if lock.try_lock().is_ok() && TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok() {
            std::mem::forget(lock);
            return port;
        }
    }
    panic!("no free port in {PORTS:?}");
}
