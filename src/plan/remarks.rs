//! What a step has to say, besides the changes that it asks for.

use super::{Hold, Waiting};
use crate::object::Object;
use crate::text::Problem;

#[derive(Clone, Default)]
pub struct Remarks {
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
    pub held: Vec<Hold>,
    pub waiting: Vec<Waiting>,
    /// News that goes with no change.
    pub events: Vec<Object>,
}

impl Remarks {
    pub fn errors(errors: impl IntoIterator<Item = Problem>) -> Self {
        Self { errors: Vec::from_iter(errors), ..Self::default() }
    }

    pub fn warnings(warnings: impl IntoIterator<Item = Problem>) -> Self {
        Self { warnings: Vec::from_iter(warnings), ..Self::default() }
    }

    pub fn held(held: impl IntoIterator<Item = Hold>) -> Self {
        Self { held: Vec::from_iter(held), ..Self::default() }
    }

    pub fn waiting(waiting: impl IntoIterator<Item = Waiting>) -> Self {
        Self { waiting: Vec::from_iter(waiting), ..Self::default() }
    }

    pub fn and(mut self, other: Self) -> Self {
        self.errors.extend(other.errors);
        self.warnings.extend(other.warnings);
        self.held.extend(other.held);
        self.waiting.extend(other.waiting);
        self.events.extend(other.events);
        self
    }
}

impl FromIterator<Self> for Remarks {
    fn from_iter<T: IntoIterator<Item = Self>>(all: T) -> Self {
        all.into_iter().fold(Self::default(), Self::and)
    }
}
