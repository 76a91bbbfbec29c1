//! Each object in Git against the live one: what is sent, what the server will then hold, and the
//! fields that differ.
//!
//! The guards and the forecast read that predicted object, so nothing is sent that they have not
//! seen.

pub mod changes;
pub mod fields;
pub mod filled_items;
pub mod foreign_fields;
pub mod in_place;
mod merge;
mod site;
pub mod spelling;
mod variables;
