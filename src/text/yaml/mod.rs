//! YAML and JSON as kubectl reads and writes them.
//!
//! Rust's parsers read YAML 1.2, in which `yes` and `0644` mean something else. A file has to give
//! the same object here as with kubectl.

mod emit;
mod parse;
mod scalar;
mod split;

pub use self::emit::{emit, quoted};
pub use self::parse::{Error, Node, Shape, YamlFault, parse, parse_in_file, parse_leniently};
pub use self::split::{Chunk, split};

#[cfg(test)]
mod tests;
