//! Positions that cannot be taken for one another.

/// Defines an id that indexes vectors and slices.
macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);

        impl $name {
            /// The id of what stands at this position.
            ///
            /// # Panics
            /// Beyond four billion, which no memory holds.
            pub fn at(position: usize) -> $name {
                $name(u32::try_from(position).expect("fewer than four billion"))
            }

            /// Counted from zero.
            pub fn position(self) -> usize {
                self.0 as usize
            }
        }

        impl<T> std::ops::Index<$name> for [T] {
            type Output = T;

            fn index(&self, id: $name) -> &T {
                &self[id.position()]
            }
        }

        impl<T> std::ops::Index<$name> for Vec<T> {
            type Output = T;

            fn index(&self, id: $name) -> &T {
                &self[id.position()]
            }
        }

        impl<T> std::ops::IndexMut<$name> for Vec<T> {
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.position()]
            }
        }
    };
}
pub(crate) use id;

id! {
    /// An object of a scenario. Those that exist come first, in the order given, and then the input.
    ObjectId
}

id! {
    /// A namespace of a scenario, in the order in which its objects first name them.
    NamespaceId
}

id! {
    /// A kind with its API group.
    KindId
}
