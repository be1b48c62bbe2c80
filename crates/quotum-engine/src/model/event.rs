//! Events, which are the only place where some controllers say what stops them.

use jiff::Timestamp;

use crate::Name;

wire_struct! {
    /// An Event of the core API group.
    pub struct Event {
        pub involved_object: InvolvedObject,
        /// `Normal` or `Warning`.
        pub r#type: Name,
        pub reason: Name,
        pub message: Box<str>,
        pub count: i32,
        pub first_timestamp: Option<Timestamp>,
        pub last_timestamp: Option<Timestamp>,
    }

    /// What an Event is about. Its uid tells it from an earlier object of the same name.
    pub struct InvolvedObject {
        pub uid: Name,
    }
}
