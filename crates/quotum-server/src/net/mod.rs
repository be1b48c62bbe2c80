//! Certificates, listeners, and the way from a follower to the leader.

mod authority;
pub mod certificates;
pub mod forward;
pub mod listen;
pub mod tls;
