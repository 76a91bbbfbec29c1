//! The web console.
//!
//! One set of watches feeds one [`View`], and every page reads that, so pages cost the API server
//! nothing. Only the actions reach the server, and they do so through [`crate::steer`].

mod access;
mod actions;
mod assets;
mod publisher;
mod routes;
mod watches;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;

use self::access::Access;
use self::actions::Actor;
use self::watches::Watches;
use crate::client::{Cache, Server};
use crate::plan::Agent;
use crate::report::console::View;

/// The same each time if it is free, so that a view's address stays good.
const PORT: u16 = 7330;

type Views = watch::Receiver<Arc<View>>;

#[derive(Default)]
pub struct Settings {
    pub listen: Option<SocketAddr>,
    pub is_read_only: bool,
    /// Other names than loopback's by which browsers reach it.
    pub public_hosts: Vec<String>,
    /// In place of a random one.
    pub token: Option<String>,
}

/// It serves until it is dropped.
pub struct Console {
    /// With the token, unless that was given.
    pub address: String,
    tasks: JoinSet<()>,
}

impl Console {
    pub async fn start(server: Server, agent: Agent, settings: Settings) -> Result<Self> {
        let listener = listen(&settings).await?;
        let mut bound = listener.local_addr()?;
        if bound.ip().is_unspecified() {
            bound.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let access = Access::new(bound, &settings)?;
        let address = match settings.token {
            Some(_) => format!("http://{bound}/"),
            None => format!("http://{bound}/?token={}", access.token()),
        };

        let mut tasks = JoinSet::new();
        let cache = Cache::watching(server);
        let watches = Watches::start(&cache, &agent, &mut tasks);
        let views = publisher::start(cache.clone(), watches, settings.is_read_only, &mut tasks);

        let actor = (!settings.is_read_only).then(|| Actor { cache, agent, views: views.clone() });
        let routes = routes::all(views, actor, access);
        tasks.spawn(async move { drop(axum::serve(listener, routes).await) });
        Ok(Self { address, tasks })
    }

    /// Returns only if a part of it has ended, since its pages would then be out of date for good.
    pub async fn failure(&mut self) -> anyhow::Error {
        match self.tasks.join_next().await {
            Some(Err(error)) => anyhow::Error::new(error).context("the console has stopped"),
            _ => anyhow::anyhow!("the console has stopped"),
        }
    }
}

async fn listen(settings: &Settings) -> Result<TcpListener> {
    let is_private =
        settings.listen.is_none_or(|it| it.ip().is_loopback()) && settings.public_hosts.is_empty();
    ensure!(
        is_private || settings.is_read_only,
        "a console that others can reach would act with your rights; add --read-only, or keep it \
         on loopback and without --public-host"
    );

    if let Some(address) = settings.listen {
        let bound = TcpListener::bind(address).await;
        return bound
            .with_context(|| format!("cannot listen on {address}; choose another --listen"));
    }
    let ports = [PORT, 0].map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    TcpListener::bind(&ports[..]).await.context("cannot listen on loopback; give --listen")
}
