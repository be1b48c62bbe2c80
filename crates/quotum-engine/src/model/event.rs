//! Events, which are the only place where some controllers say what stops them.

use jiff::Timestamp;

use crate::Name;

wire_struct! {
    /// An Event of the core API group.
    pub struct Event {
        /// The object that it is about.
        pub involved_object: InvolvedObject,
        /// `Normal` or `Warning`.
        pub r#type: Name,
        /// Such as `FailedCreate`.
        pub reason: Name,
        /// What happened, in the reporter's words.
        pub message: Box<str>,
        /// How often it has happened.
        pub count: i32,
        /// When it first happened.
        pub first_timestamp: Option<Timestamp>,
        /// When it last happened.
        pub last_timestamp: Option<Timestamp>,
    }

    /// What an Event is about. Its uid tells it from an earlier object of the same name.
    pub struct InvolvedObject {
        /// Tells the object from an earlier one of the same name.
        pub uid: Name,
    }
}
