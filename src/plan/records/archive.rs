//! The rollouts that are over, in a ConfigMap of their own. The oldest go when it is full.

use super::agent::Record;
use super::packing::{pack, unpack};
use super::rollout::Rollout;
use crate::object::{Json, Key, Object, kinds, names};
use crate::plan::Agent;

const FIELD: &str = "/binaryData/rollouts.json.gz";
/// As base64. A ConfigMap holds 1 MiB.
const MAX_BYTES: usize = 900 << 10;

/// Oldest first.
#[derive(Default)]
pub struct Archive(pub Vec<Rollout>);

impl Archive {
    /// No agent's name has a dot.
    pub fn key(agent: &Agent) -> Key {
        kinds::CONFIG_MAP.key(Record::NAMESPACE, &format!("remuda-{}.history", agent.name()))
    }

    pub fn read(stored: &Object) -> Result<Self, String> {
        stored.text(FIELD).and_then(unpack).map(Self).ok_or_else(|| {
            format!(
                "{} is damaged, or from a later release; restore it, or delete it",
                stored.key()
            )
        })
    }

    /// After a crash, the same ones come again.
    pub fn add(&mut self, rollouts: &[Rollout]) {
        self.0.retain(|old| !rollouts.iter().any(|new| new.is_same(old)));
        self.0.extend_from_slice(rollouts);
    }

    pub fn stored(&self, agent: &Agent) -> Object {
        let mut kept = &self.0[..];
        let mut text = pack(&kept);
        while text.len() > MAX_BYTES {
            kept = &kept[kept.len().div_ceil(10)..];
            text = pack(&kept);
        }

        let mut stored = Object::new(&Self::key(agent), "v1");
        stored.set_label(names::MANAGED_BY, "remuda");
        stored.put(FIELD, text);
        stored
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::plan::records::rollout::Sort;

    #[test]
    fn it_keeps_the_newest_that_fit_and_none_twice() {
        let mut random = fastrand::Rng::with_seed(1);
        let cluster = kinds::CLUSTER.key("a", "b");
        let rollout = |second: i64| Rollout {
            started: Timestamp::from_second(second).ok(),
            change: (0..1000).map(|_| random.alphanumeric()).collect(),
            ..Rollout::new(Sort::Rollout, &cluster, &cluster, Timestamp::UNIX_EPOCH)
        };
        let all: Vec<Rollout> = (0..1000).map(rollout).collect();
        let mut archive = Archive(all.clone());
        archive.add(&all[998..]);

        let stored = archive.stored(&Agent::default());
        let kept = Archive::read(&stored).unwrap().0;
        assert!(stored.to_string().len() < 1 << 20 && (700..1000).contains(&kept.len()));
        assert!(all.ends_with(&kept));
    }
}
