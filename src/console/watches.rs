//! All that the console asks of the API server while nobody acts.
//! It reads no Secret, and no ConfigMap but the agent's two.

use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::agent;
use crate::client::{ApiError, Cache, Selected, Selection, Server};
use crate::object::kinds;
use crate::plan::records::archive::Archive;
use crate::plan::{Agent, Record};
use crate::report::status::kinds_with_images;

const LOOK_EVERY: Duration = Duration::from_secs(2);
const RETRY_IMAGES: Duration = Duration::from_secs(30);
/// A provider that is installed later brings kinds of its own.
const DISCOVER_EVERY: Duration = Duration::from_secs(60);
/// A watch can fall silent without breaking.
const PATIENCE: Duration = Duration::from_secs(8);

pub struct Watches {
    /// `None` until the first lists have ended.
    pub listing: watch::Receiver<Option<Listing>>,
    pub pulse: watch::Receiver<Option<Pulse>>,
    pub record: watch::Receiver<Selected>,
    pub archive: watch::Receiver<Selected>,
    pub sync: watch::Receiver<Selected>,
    pub drift: watch::Receiver<Selected>,
}

#[derive(Clone)]
pub struct Listing {
    pub fleet: Result<(), ApiError>,
    pub images: Result<(), ApiError>,
}

#[derive(Clone)]
pub struct Pulse {
    pub is_answered: bool,
    pub agent_alive: Option<bool>,
    pub user: Option<String>,
}

impl Watches {
    pub fn start(cache: &Cache, agent: &Agent, tasks: &mut JoinSet<()>) -> Self {
        let (listings, listing) = watch::channel(None);
        let (pulses, pulse) = watch::channel(None);
        tasks.spawn(follow_fleet(cache.clone(), listings));
        tasks.spawn(take_pulse(cache.server.clone(), agent.clone(), pulses));

        let mut follow = |selection: Selection| {
            let (sender, receiver) = watch::channel(Selected::default());
            tasks.spawn(selection.keep_current(cache.server.clone(), sender));
            receiver
        };
        let fields = "reason=DriftCorrected,source=remuda".to_owned();
        Self {
            listing,
            pulse,
            record: follow(Selection::one(Record::key(agent))),
            archive: follow(Selection::one(Archive::key(agent))),
            sync: follow(Selection::one(kinds::GIT_SYNC.key(Record::NAMESPACE, agent.name()))),
            drift: follow(Selection { kind: kinds::EVENT, namespace: String::new(), fields }),
        }
    }
}

/// A kind that is followed already costs no request.
async fn follow_fleet(cache: Cache, listings: watch::Sender<Option<Listing>>) {
    let mut discovered = Instant::now();
    let mut images = Ok(());
    let mut tried = Instant::now();
    loop {
        if discovered.elapsed() > DISCOVER_EVERY {
            cache.discover().await.ok();
            discovered = Instant::now();
        }

        let fleet = cache.follow_kinds(&cache.server.catalog().fleet()).await;
        if images.is_ok() || tried.elapsed() > RETRY_IMAGES {
            images = cache.follow_kinds(&Vec::from_iter(cache.read(kinds_with_images))).await;
            tried = Instant::now();
        }
        let is_listed = fleet.is_ok();
        let former = listings.send_replace(Some(Listing { fleet, images: images.clone() }));
        if is_listed && former.is_none_or(|it| it.fleet.is_err()) {
            tracing::debug!("the fleet is listed");
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

async fn take_pulse(server: Server, agent: Agent, pulses: watch::Sender<Option<Pulse>>) {
    let user = tokio::time::timeout(PATIENCE, server.user_name()).await.ok().and_then(Result::ok);
    loop {
        let ask = async {
            let agent_alive = agent::is_alive(&server, &agent).await;
            (agent_alive.is_some() || server.is_ready().await, agent_alive)
        };
        let (is_answered, agent_alive) =
            tokio::time::timeout(PATIENCE, ask).await.unwrap_or_default();
        pulses.send_replace(Some(Pulse { is_answered, agent_alive, user: user.clone() }));
        tokio::time::sleep(LOOK_EVERY).await;
    }
}
