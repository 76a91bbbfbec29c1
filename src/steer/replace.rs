//! Replaces one machine, successor first.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::{Audience, MANAGER, Steering};
use crate::client::Cache;
use crate::fleet::replacement::{self, Lack, Replacement, Way};
use crate::live::Live;
use crate::object::{Key, Object, Write};

pub fn find(cache: &Cache, key: &Key) -> Result<(Arc<Object>, Way)> {
    let found =
        cache.read(|live| Some((live.get(key)?.clone(), replacement::way(live, live.get(key)?))));
    found.with_context(|| format!("there is no {key}; `remuda status` lists them"))
}

impl Steering<'_> {
    /// Returns whether it has begun. `agrees` is asked if the machine has to be deleted first.
    pub async fn replace(
        self,
        cache: &Cache,
        key: &Key,
        agrees: impl FnOnce(Lack) -> Result<bool>,
    ) -> Result<bool> {
        let (machine, way) = find(cache, key)?;
        let write = match way {
            Way::Refused(refusal) => bail!("{key} {refusal}"),
            Way::Begun => return Ok(true),
            Way::SuccessorFirst(replacement) => replacement.begin(&machine),
            Way::DeletionFirst(lack) => {
                if !agrees(lack)? {
                    return Ok(false);
                }
                Write::delete(&machine)
            }
        };

        let written = cache.write(&write, MANAGER).await;
        written.with_context(|| format!("cannot change {key}; try again"))?;
        let objects = machine.cluster().into_iter().chain([key.clone()]).collect();
        self.record("replace", objects).await;
        Ok(true)
    }
}

/// Deletes the machine once its successor is available, and returns when it is gone.
pub async fn see_off(cache: &Cache, key: &Key, audience: &dyn Audience) -> Result<()> {
    let mut changes = cache.subscribe();
    let mut said = "";
    while let Some(machine) = cache.read(|live| live.get(key).cloned()) {
        let is_due = |live: &Live| {
            Replacement::of(&machine).is_some_and(|it| it.has_successor(live, &machine))
        };
        if !machine.is_terminating() && cache.read(is_due) {
            cache.write(&Write::delete(&machine), MANAGER).await?;
        }

        let step = if machine.is_terminating() {
            "is being drained and deleted"
        } else {
            "waits for its successor"
        };
        if std::mem::replace(&mut said, step) != step {
            audience.remark(&format!("{key} {step}"));
        }
        tokio::time::timeout(Duration::from_secs(5), changes.recv()).await.ok();
    }
    Ok(())
}
