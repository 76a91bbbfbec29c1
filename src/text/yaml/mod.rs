//! YAML and JSON as kubectl reads and writes them.

mod emit;
mod parse;
mod scalar;
mod split;

pub use self::emit::{emit, quoted};
pub use self::parse::{Error, Fault, Node, Shape, parse};
pub use self::split::{Chunk, split};

#[cfg(test)]
mod tests;
