//! A change that starts a rollout, as digests by which it is known again.

use serde_json::{Value, json};

use crate::api::view::{ClusterView, PoolView};
use crate::object::digest::digest;
use crate::object::{Json, Key, Object};
use crate::plan::PlanInput;
use crate::plan::history::shape;
use crate::plan::pool::{Edit, PlannedPool};
use crate::plan::records::admitted::Admitted;
use crate::plan::revision::Target;

const DIGITS: usize = 12;

#[derive(Clone, PartialEq)]
pub struct Departure {
    /// Of what Git says, to which an approval is bound.
    pub shape: String,
    /// Of what runs, and of what will. A revert has the `to` that an earlier change had as `from`.
    pub from: String,
    pub to: String,
}

impl Departure {
    pub fn between(input: PlanInput, subject: &Key, sides: [Value; 2]) -> Self {
        let [from, to] = sides.map(|side| digest(&side, DIGITS));
        Self { shape: shape::of(input.desired, subject).making, from, to }
    }

    pub fn of(
        input: PlanInput,
        target: &Target,
        pool: &PlannedPool,
        before: &Admitted,
        edits: &[Edit],
    ) -> Self {
        let values = |side: usize| -> Vec<Value> {
            let value = |edit: &Edit| {
                json!([
                    edit.object,
                    edit.pointer,
                    pool.sides(&edit.object)[side].and_then(|it| it.at(&edit.pointer))
                ])
            };
            edits.iter().map(value).collect()
        };
        let sides =
            [json!([making(before), values(0)]), json!([making(&target.admitted), values(1)])];
        Self::between(input, pool.key(), sides)
    }
}

/// A template counts by its content, since it may come back under another name.
fn making(admitted: &Admitted) -> Value {
    let mut pool = json!({});
    for (pointer, value) in admitted.triggers.iter().flatten() {
        pool.try_put(pointer, value.clone()).ok();
    }
    for (pointer, pin) in &admitted.templates {
        pool.try_put(pointer, json!(pin.digest)).ok();
    }
    let after = pool.at(PoolView::AFTER).cloned();
    for pace in [PoolView::ROLLOUT, PoolView::PAUSED] {
        pool.cut(pace);
    }
    json!([pool, after, admitted.inputs])
}

/// A class counts by its content, likewise.
pub fn of_topology(cluster: &Object, class: &Object) -> Value {
    let (mut tree, _) = shape::split(cluster);
    tree.cut(ClusterView::CLASS_NAME);
    json!([tree.value(ClusterView::TOPOLOGY), class.spec()])
}
