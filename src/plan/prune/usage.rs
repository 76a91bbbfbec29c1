//! Which objects are in use, live or about to be.

use std::collections::BTreeMap;

use crate::object::reference::references;
use crate::object::{Key, Object, kinds};
use crate::plan::PlanInput;
use crate::plan::revision::Target;

/// One user for each object that has any.
#[derive(Default)]
pub struct Usage(BTreeMap<Key, Key>);

impl Usage {
    /// A pool that wants a turn uses what it would either way, so this does not wait for turns.
    pub fn of<'a>(
        input: PlanInput,
        targets: &BTreeMap<&Key, &Target>,
        pinned: impl Iterator<Item = &'a Target>,
    ) -> Self {
        let mut usage = Self::default();
        for (key, object) in input.live.all() {
            if targets.contains_key(key) || input.world.outlasts_the_plan(object) {
                usage.add(input, object);
            }
        }

        for target in targets.values() {
            usage.add(input, &target.object);
        }
        for target in pinned {
            usage.add(input, &target.object);
        }
        usage
    }

    fn add(&mut self, input: PlanInput, user: &Object) {
        let user_key = user.identity();
        for reference in references(user) {
            let used = input.live.catalog.scoped(reference.target.clone());
            if used == *user_key || used.kind == kinds::CLUSTER {
                continue;
            }
            // A pool tells a reader more than one of its machines does.
            if user_key.kind.is_pool() || !self.0.contains_key(&used) {
                self.0.insert(used, user_key.clone());
            }
        }
    }

    pub fn user(&self, key: &Key) -> Option<&Key> {
        // An object without a namespace may name a Secret alone, and its provider knows where to
        // look.
        self.0.get(key).or_else(|| self.0.get(&key.kind.key("", &key.name)))
    }
}
