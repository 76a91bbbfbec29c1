//! Remuda's own CRDs on a server.

use std::time::Duration;

use anyhow::{Context, Result};

use crate::api::crd;
use crate::client::{Cache, Server};
use crate::fleet::Dialect;
use crate::object::{Json, Key, Kind, Object, Write, kinds};

const ESTABLISH_TIME: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Installed,
    /// Someone else installed a CRD of this name, or of a kind that it has to work with.
    LeftAlone,
}

pub async fn install(cache: &Cache) -> Result<Vec<(Key, Outcome)>> {
    let mut found = Vec::new();
    for crd in crd::all() {
        let live = cache.server.get(&crd.key()).await?;
        found.push((crd, live));
    }

    let is_core = |crd: &Object| crd.value("/spec/group") == kinds::CORE_GROUP;
    let is_upstreams =
        |crd: &Object| crd::defined_kind(crd).is_some_and(|kind| kind.is_upstreams());
    let is_foreign =
        |live: &Option<Object>| live.as_ref().is_some_and(|live| !crd::is_remudas(live));
    let has_upstream = found.iter().any(|(crd, live)| is_core(crd) && is_foreign(live));
    let mut outcomes = Vec::new();
    let mut defined = Vec::new();

    for (mut crd, live) in found {
        let key = crd.key();
        if is_foreign(&live) || has_upstream && is_upstreams(&crd) {
            outcomes.push((key, Outcome::LeftAlone));
            continue;
        }

        defined.extend(crd::served(&crd));
        if let Some(live) = live {
            crd.put("/metadata/uid", live.uid());
        }

        cache
            .write(&Write::Apply(crd), "remuda-install")
            .await
            .with_context(|| format!("cannot install {key}"))?;
        outcomes.push((key, Outcome::Installed));
    }
    await_kinds(cache, &defined).await?;
    Ok(outcomes)
}

/// Discovery cannot be watched, and follows a CRD by a moment.
pub async fn await_kinds(cache: &Cache, served: &[(Kind, String)]) -> Result<()> {
    let wait = async {
        while served
            .iter()
            .any(|(kind, version)| cache.server.resource(kind, Some(version)).is_err())
        {
            tokio::time::sleep(Duration::from_millis(50)).await;
            cache.discover().await?;
        }
        anyhow::Ok(())
    };
    tokio::time::timeout(ESTABLISH_TIME, wait)
        .await
        .context("the server does not serve the new CRDs; see their conditions")?
}

/// Whether `remuda install` put this kind's CRD on the server.
pub async fn is_remudas(server: &Server, kind: &Kind) -> Result<bool> {
    let found = server.get(&kinds::CRD.key("", &crd::name_of(kind))).await;
    Ok(found
        .context("cannot tell who installed the CRDs; choose with --controllers")?
        .is_some_and(|crd| crd::is_remudas(&crd)))
}

/// Without the right to look, it is taken to be upstream's.
pub async fn dialect_of_crds(server: &Server) -> Result<Dialect> {
    match server.get(&kinds::CRD.key("", &crd::name_of(&kinds::MACHINE_DEPLOYMENT))).await {
        Ok(Some(crd)) if crd::is_remudas(&crd) => Ok(Dialect::Remuda),
        Err(error) if error.is_passing() => {
            Err(error).context("cannot tell who installed the CRDs")
        }
        _ => Ok(Dialect::Upstream),
    }
}

/// The namespace of the agents' records and Leases.
pub async fn ensure_namespace(server: &Server) -> Result<(), crate::client::ApiError> {
    let key = kinds::NAMESPACE.key("", crate::plan::Record::NAMESPACE);
    match server.get(&key).await {
        Ok(None) => server
            .write(&Write::Apply(Object::new(&key, "v1")), "remuda-record", false)
            .await
            .map(drop),
        // Whoever has only Roles has one there, so it exists.
        Err(error) if error.code() == Some(403) => Ok(()),
        found => found.map(drop),
    }
}
