//! Nodes that register while their server is being taken away, too late for their Machine's
//! teardown to see them.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::api::contract;
use crate::client::Cache;
use crate::object::{Key, Write, kinds};

const MANAGER: &str = "remuda-machine";
/// About a minute in which the cluster answers.
/// A host that is used again under the same ID takes longer to join.
const LOOKS: u32 = 12;

/// By Cluster, the provider IDs of the Machines that have just been torn down, each with the looks
/// that are left.
#[derive(Default)]
pub struct Stragglers(Mutex<BTreeMap<Key, BTreeMap<String, u32>>>);

impl Stragglers {
    fn expected(&self) -> MutexGuard<'_, BTreeMap<Key, BTreeMap<String, u32>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn expect(&self, cluster: &Key, provider_id: &str) {
        self.expected().entry(cluster.clone()).or_default().insert(provider_id.to_owned(), LOOKS);
    }

    pub fn forget(&self, cluster: &Key) {
        self.expected().remove(cluster);
    }

    pub async fn sweep(&self, cluster: &Key, management: &Cache, workload: &Cache) {
        for id in self.next_look(cluster) {
            let is_taken = management.read(|live| {
                live.members(cluster).any(|member| contract::provider_id(member) == Some(&id))
            });
            if is_taken {
                continue;
            }

            for node in &workload.read(|live| live.with_provider_id(&id, &kinds::NODE)) {
                match workload.write(&Write::delete(node), MANAGER).await {
                    Ok(()) => tracing::info!(
                        "{cluster}: deleted {}, whose Machine had just gone",
                        node.key()
                    ),
                    Err(error) => {
                        tracing::warn!(
                            "{cluster}: cannot delete {}, whose Machine has gone: {error}",
                            node.key()
                        )
                    }
                }
            }
        }
    }

    fn next_look(&self, cluster: &Key) -> Vec<String> {
        let mut expected = self.expected();
        let Some(ids) = expected.get_mut(cluster) else { return Vec::new() };
        ids.retain(|_, looks| std::mem::replace(looks, looks.saturating_sub(1)) > 0);
        ids.keys().cloned().collect()
    }
}
