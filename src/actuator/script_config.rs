//! ScriptConfigs: the bootstrap object that a ClusterClass needs, for machines whose data is a
//! Secret that exists already.

use anyhow::Result;
use serde_json::json;
use tokio::task::JoinSet;

use crate::client::Cache;
use crate::live::Live;
use crate::object::condition::{Conditions, READY};
use crate::object::{Json, Key, Object, edit, kinds};
use crate::reconcile::{Controller, Decision, Next, Runner, spawn};

struct ScriptConfigs {
    runner: Runner,
}

/// Does nothing where the kind is not installed.
pub async fn start(cache: &Cache, tasks: &mut JoinSet<()>) -> Result<()> {
    if cache.server.resource(&kinds::SCRIPT_CONFIG, None).is_ok() {
        cache.follow_kinds(&[kinds::SCRIPT_CONFIG, kinds::SECRET]).await?;
        spawn(
            tasks,
            cache,
            None,
            ScriptConfigs { runner: Runner::new(cache.clone(), "remuda-script") },
        );
    }
    Ok(())
}

fn secret(config: &Object) -> Key {
    kinds::SECRET.key(config.namespace(), config.text("/spec/secretName").unwrap_or_default())
}

impl Controller for ScriptConfigs {
    fn affected(&self, changed: &Object, live: &Live) -> Vec<Key> {
        if changed.is(&kinds::SCRIPT_CONFIG) {
            return vec![changed.key()];
        }
        if !changed.is(&kinds::SECRET) {
            return Vec::new();
        }
        let near = live.in_namespace(&kinds::SCRIPT_CONFIG, changed.namespace());
        near.filter(|config| secret(config) == changed.key()).map(|config| config.key()).collect()
    }

    async fn reconcile(&self, key: &Key) -> Result<Next> {
        self.runner.act(key, |live, now| decide(key, live, now)).await
    }
}

fn decide(key: &Key, live: &Live, now: jiff::Timestamp) -> Decision {
    let mut decision = Decision::default();
    let Some(config) = live.get(key).filter(|it| !it.is_terminating()) else { return decision };
    let secret = secret(config);
    let lack = decision.find(live, &secret).lack();

    let mut conditions = Conditions::of(config, now);
    conditions.require(READY, "Ready", lack.as_deref());
    let mut status = json!({"conditions": conditions.finish()});
    if lack.is_none() {
        status["initialization"] = json!({"dataSecretCreated": true});
        status["dataSecretName"] = json!(secret.name);
    }
    decision.writes.extend(edit::status(config, &status));
    decision
}
