//! Counts in `remuda.yaml`. Serde's own complaints about them name Rust's types.

use std::fmt;

use serde::Deserializer;
use serde::de::{Error, Unexpected, Visitor};

pub fn any<'de, D: Deserializer<'de>>(input: D) -> Result<u32, D::Error> {
    input.deserialize_u64(AtLeast(0))
}

pub fn positive<'de, D: Deserializer<'de>>(input: D) -> Result<usize, D::Error> {
    input.deserialize_u64(AtLeast(1)).map(|count| count as usize)
}

/// The least that is allowed.
struct AtLeast(u32);

impl Visitor<'_> for AtLeast {
    type Value = u32;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "a whole number from {} to {}", self.0, u32::MAX)
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<u32, E> {
        let count = u32::try_from(number).ok().filter(|count| *count >= self.0);
        count.ok_or_else(|| E::invalid_value(Unexpected::Unsigned(number), &self))
    }
}
