//! Text that comes from people or goes to them: YAML, variables, durations, messages, and the
//! masking of secrets.
//!
//! Nothing here panics on input, and whatever can grow has a limit.

pub mod duration;
pub mod plural;
mod printable;
pub mod problem;
pub mod secrecy;
pub mod variables;
mod wildcard;
pub mod yaml;

pub use self::printable::printable;
pub use self::problem::Problem;
pub use self::variables::Variables;
