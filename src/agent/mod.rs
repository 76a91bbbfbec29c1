//! The long-running agent: the sync loop, the reconcilers and the actuators, on one cache.

mod feed;
mod http;
mod journal;
mod sync_loop;

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Result, bail};
use tokio::sync::watch;
use tokio::task::JoinSet;

pub use feed::Feed;

use crate::apply::{Syncer, install};
use crate::fleet::Dialect;
use crate::live::{Cache, Server};
use crate::plan::Agent;
use crate::{actuator, controllers};

pub struct Settings {
    pub agent: Agent,
    /// Without one, only the reconcilers and the actuators run.
    pub feed: Option<Feed>,
    pub runs_core: bool,
    /// Where the simulator keeps its instances, if it runs.
    pub simulator: Option<PathBuf>,
    /// Where the exec actuator finds its programs, if it runs.
    pub programs: Option<PathBuf>,
    pub actuators: actuator::Settings,
    pub listen: Option<SocketAddr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Starting,
    Working,
    Settled,
    /// The source or a pass has an error. The agent goes on.
    Troubled,
}

/// Returns only if the agent cannot start, or a part of it has died.
pub async fn run(server: Server, settings: Settings, state: watch::Sender<State>) -> Result<std::convert::Infallible> {
    let (cache, mut tasks) = (Cache::watching(server), JoinSet::new());
    if let Some(address) = settings.listen {
        http::serve(address, state.subscribe(), &mut tasks).await?;
    }
    if settings.runs_core {
        controllers::start_core(&cache, &mut tasks).await?;
    }
    if let Some(folder) = &settings.simulator {
        actuator::sim::start(&cache, folder, settings.actuators, &mut tasks).await?;
    }
    if let Some(folder) = &settings.programs {
        actuator::exec::start(&cache, folder, settings.actuators, &mut tasks).await?;
    }
    match settings.feed {
        Some(feed) => {
            let dialect =
                if settings.runs_core { Dialect::Remuda } else { install::dialect_of_crds(&cache.server).await };
            let syncer = Syncer { cache, agent: settings.agent, dialect: Some(dialect) };
            let readings = feed.start(syncer.last_good_commit().await, &mut tasks)?;
            tasks.spawn(sync_loop::run(syncer, readings, state));
        }
        None => drop(state.send_replace(State::Settled)),
    }
    // Half an agent must not go on: it might delete machines and make none.
    match tasks.join_next().await {
        Some(Err(error)) => bail!("a part of the agent has failed: {error}"),
        _ => bail!("a part of the agent has stopped"),
    }
}
