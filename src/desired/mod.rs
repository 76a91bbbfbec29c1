//! What a repository declares: its objects, converted, normalized and checked, with their places,
//! and `remuda.yaml`.
//!
//! `render` reads the files.
//! Templates still have their authors' names here, and nothing encrypted passes for a value.

pub mod charts;
mod class;
mod commit;
pub mod config;
mod count;
mod labels;
mod link;
mod loosening;
mod model;
pub mod origin;
mod passed_over;
mod rollouts;
pub mod sealed;
mod served;
pub mod substitution;
pub mod validate;
mod windows;

pub use self::commit::{Commit, Shape, SkippedCommit};
pub use self::model::{Desired, Manifest, Route, Unread};
pub use self::origin::Origin;
pub use self::passed_over::PassedOver;
pub use self::rollouts::{RolloutLimits, RolloutStage};
pub use self::substitution::Wording;
pub use self::validate::misspellings;
pub use self::windows::Windows;
