//! YAML and JSON as kubectl reads and writes them.

mod emit;
mod parse;
mod scalar;
mod split;

pub use emit::{emit, quoted};
pub use parse::{Error, Fault, Node, Shape, parse};
pub use split::{Chunk, split};

#[cfg(test)]
mod tests;
