//! Reads and writes the agent's record, and its archive of rollouts.

use anyhow::{Context, Result, anyhow};
use jiff::{SignedDuration, Timestamp};

use super::{Syncer, install};
use crate::client::Server;
use crate::desired::Commit;
use crate::object::{Object, Write};
use crate::plan::records::archive::Archive;
use crate::plan::records::history::{Notice, NoticeKind};
use crate::plan::records::rollout::Rollout;
use crate::plan::{Agent, Record};
use crate::text::Problem;

const ATTEMPTS: usize = 8;

impl Syncer {
    /// An empty one where there is none, or no right to read it.
    /// The inner error says that it is damaged.
    pub async fn recall(&self) -> Result<Result<Record, String>> {
        match self.cache.server.get(&Record::key(&self.agent)).await {
            Err(error) if error.is_passing() => Err(error.into()),
            Ok(Some(stored)) => Ok(Record::read(&stored)),
            _ => Ok(Ok(Record::default())),
        }
    }

    pub(super) async fn read_record(&self) -> Result<(Record, Option<Object>)> {
        let server = &self.cache.server;
        let stored = server
            .get(&Record::key(&self.agent))
            .await
            .context("cannot read the agent's record")?;
        let mut record = match &stored {
            Some(stored) => Record::read(stored).map_err(|message| anyhow!(message))?,
            None => Record::default(),
        };

        for fresher in &self.memory().rollouts {
            let stale = record.history.open.iter_mut().find(|it| it.is_same(fresher));
            stale.into_iter().for_each(|stale| stale.catch_up_with(fresher));
        }
        self.show_notices(&record);

        record.dialect = Some(match self.dialect.or(record.dialect) {
            Some(dialect) => dialect,
            None => install::dialect_of_crds(server).await?,
        });
        Ok((record, stored))
    }

    fn show_notices(&self, stored: &Record) {
        let notices = &stored.history.notices;
        if self.notices.borrow().last() != notices.last() {
            self.notices.send_replace(notices.clone());
        }
    }

    /// Returns the race, if it lost one to a command or another sync. `deadline` is that of rollouts.
    pub(super) async fn remember(
        &self,
        record: &mut Record,
        stored: &mut Option<Object>,
        deadline: SignedDuration,
    ) -> Result<Option<Problem>> {
        let history = &mut record.history;
        self.memory().rollouts =
            history.open.iter().filter(|it| it.started.is_some()).cloned().collect();
        if !history.closed.is_empty() {
            match self.archive(&history.closed).await {
                Ok(()) => history.closed.clear(),
                Err(error) => tracing::warn!("cannot add to the history of rollouts: {error:#}"),
            }
        }
        let before = stored.as_ref().and_then(|stored| Record::read(stored).ok());
        if before.is_some_and(|before| !record.is_news_since(&before, deadline)) {
            return Ok(None);
        }

        let server = &self.cache.server;
        let failure = || format!("cannot write the agent's record, {}", Record::key(&self.agent));
        let mut wanted = record.stored(&self.agent);
        match stored {
            // A `remuda resume` in the meantime must not be undone.
            Some(stored) => wanted.put("/metadata/resourceVersion", stored.resource_version()),
            None => install::ensure_namespace(server).await.with_context(failure)?,
        }

        match server.write(&Write::Apply(wanted), &self.agent.field_manager(), false).await {
            Err(error) if error.is_conflict() => {
                return Ok(Some(Problem::general(format!("{}: {error}", failure()))));
            }
            answer => *stored = Some(answer.with_context(failure)?),
        }
        self.show_notices(record);
        Ok(None)
    }

    async fn archive(&self, closed: &[Rollout]) -> Result<()> {
        let server = &self.cache.server;
        let (mut archive, version) = read_archive(server, &self.agent).await?;
        archive.add(closed);

        let mut wanted = tokio::task::block_in_place(|| archive.stored(&self.agent));
        version.into_iter().for_each(|it| wanted.put("/metadata/resourceVersion", it));
        server.write(&Write::Apply(wanted), &self.agent.field_manager(), false).await?;
        Ok(())
    }

    /// Adds a notice, unless the last one about the sync has said the same. `errors` is empty once
    /// it works again.
    pub async fn tell_of_failure(&self, errors: &[String], commit: Option<Commit>) -> Result<()> {
        let (mut record, mut stored) = self.read_record().await?;
        let is_failing = !errors.is_empty();
        if std::mem::replace(&mut record.history.is_failing, is_failing) == is_failing {
            return Ok(());
        }

        let (kind, summary) = match is_failing {
            true => (NoticeKind::SyncFailing, "The sync is failing"),
            false => (NoticeKind::SyncRecovered, "The sync has recovered"),
        };
        let notice = Notice::new(kind, summary.to_owned(), Timestamp::now()).with_details(errors);
        record.history.tell(Notice { commit, ..notice });
        let race = self.remember(&mut record, &mut stored, SignedDuration::MAX).await?;
        race.map_or(Ok(()), |race| Err(anyhow!(race.message)))
    }
}

/// With its resource version, if it exists.
pub async fn read_archive(server: &Server, agent: &Agent) -> Result<(Archive, Option<String>)> {
    let Some(stored) = server.get(&Archive::key(agent)).await? else {
        return Ok(Default::default());
    };
    let archive = Archive::read(&stored).map_err(|message| anyhow!(message))?;
    Ok((archive, Some(stored.resource_version().to_owned())))
}

/// `edit` says whether it has changed anything. Returns the record, if it was written.
pub async fn edit_record(
    server: &Server,
    agent: &Agent,
    edit: impl Fn(&mut Record) -> bool,
) -> Result<Option<Record>> {
    let mut attempts = 0..ATTEMPTS;
    loop {
        let Some(stored) = server.get(&Record::key(agent)).await? else { return Ok(None) };
        let mut record = Record::read(&stored).map_err(|message| anyhow!(message))?;
        if !edit(&mut record) {
            return Ok(None);
        }

        let mut wanted = record.stored(agent);
        wanted.put("/metadata/resourceVersion", stored.resource_version());
        match server.write(&Write::Apply(wanted), &agent.field_manager(), false).await {
            Err(error) if error.is_conflict() && attempts.next().is_some() => {}
            written => {
                return written
                    .map(|_| Some(record))
                    .context("cannot write the agent's record; try again");
            }
        }
    }
}
