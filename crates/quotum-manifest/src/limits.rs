//! What is refused as too large. Each limit is far above what a cluster would store.

/// Bytes in one file or stream.
pub const INPUT_BYTES: usize = 3 << 30;

/// Bytes in one object. The items of a list count one by one, unless it is flow-style YAML or they share anchors.
pub const OBJECT_BYTES: usize = 128 << 20;

/// Keys and values in one object, with its aliases expanded.
pub const OBJECT_NODES: usize = 16_000_000;

/// Levels of nesting, with aliases expanded.
pub const DEPTH: usize = 120;

/// Bytes of text that the aliases of one document may repeat.
pub const ALIASED_BYTES: usize = 64 << 20;

/// kubectl's rule: aliases may make 99% of a small document's nodes, falling to 10% at four million.
pub(crate) fn too_aliased(aliased: usize, nodes: usize) -> bool {
    const SMALL: u64 = 400_000;
    const LARGE: u64 = 4_000_000;
    let (aliased, nodes) = (aliased as u64, nodes as u64);
    let allowed_per_mille = 990 - 890 * (nodes.clamp(SMALL, LARGE) - SMALL) / (LARGE - SMALL);
    nodes > 1000 && aliased * 1000 > nodes * allowed_per_mille
}

/// Narrows a position or a count, all of which the limits above keep within 32 bits.
pub(crate) fn narrow(value: usize) -> u32 {
    u32::try_from(value).unwrap_or(u32::MAX)
}
