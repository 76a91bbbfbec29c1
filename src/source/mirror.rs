//! Keeps a bare mirror of a remote repository.
//!
//! libgit2 cannot be interrupted and keeps its certificates in a global, so each fetch is a process
//! of its own.

use std::io::{BufRead, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use git2::{
    Cred, CredentialType, ErrorClass, FetchOptions, FetchPrune, ProxyOptions, RemoteCallbacks,
    RemoteRedirect,
};
use serde::{Deserialize, Serialize};

pub const FETCH_COMMAND: &str = "fetch-mirror";
const REMOTE_HEAD: &str = "refs/remuda/HEAD";
/// Only there for its name.
pub(super) const DEFAULT_BRANCH: &str = "refs/remuda/default";
const KNOWN_HOSTS: &str = ".ssh/known_hosts";
const SILENCE_LIMIT_MS: i32 = 60_000;
/// Each fetch adds a pack, a reader holds each open, and libgit2 never merges them.
const MAX_PACKS: usize = 200;

/// Each file is read at each fetch, so credentials can rotate.
#[derive(Clone, clap::Args, Serialize, Deserialize)]
#[cfg_attr(test, derive(Default))]
#[command(next_help_heading = "Git")]
pub struct Access {
    /// A token or password for HTTPS [default: Git's credential helper]
    #[arg(long, value_name = "FILE")]
    git_token_file: Option<PathBuf>,
    /// The user that goes with the token, unless the URL has one
    #[arg(long, value_name = "NAME", default_value = "x-access-token")]
    git_username: String,
    /// Further certificate authorities to trust, in PEM
    #[arg(long, value_name = "FILE")]
    git_ca_file: Option<PathBuf>,
    /// A private key for SSH [default: the SSH agent's]
    #[arg(long, value_name = "FILE")]
    git_ssh_key_file: Option<PathBuf>,
    /// The only SSH host keys to accept [default: ~/.ssh/known_hosts]
    #[arg(long, value_name = "FILE")]
    git_known_hosts: Option<PathBuf>,
    /// The deadline of one fetch
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = crate::text::duration::parse)]
    git_timeout: Duration,
}

#[derive(Serialize, Deserialize)]
pub struct Fetch {
    pub url: String,
    pub reference: Option<String>,
    pub folder: PathBuf,
    /// A commit whose files have been read whole before.
    pub sound: Option<String>,
    pub access: Access,
    /// An App's, which takes the place of `--git-token-file`.
    pub token: Option<String>,
}

impl Fetch {
    /// libgit2 looks for host keys in one place only, and takes a carriage return or a byte order mark for part of them.
    fn home(&self) -> Result<Option<tempfile::TempDir>> {
        let bytes = match &self.access.git_known_hosts {
            Some(file) => {
                std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?
            }
            None => dirs::home_dir()
                .and_then(|home| std::fs::read(home.join(KNOWN_HOSTS)).ok())
                .unwrap_or_default(),
        };
        let text = encoding_rs::UTF_8.decode(&bytes).0.replace('\r', "");

        // Another home would also hide the user's Git configuration.
        if self.access.git_known_hosts.is_none()
            && (text.as_bytes() == bytes || self.url.starts_with("http"))
        {
            return Ok(None);
        }

        let home = crate::process::folders::private_folder("remuda-ssh-")?;
        std::fs::create_dir(home.path().join(".ssh"))?;
        std::fs::write(home.path().join(KNOWN_HOSTS), text)?;
        Ok(Some(home))
    }

    pub fn run(&self) -> Result<()> {
        let mut command = Command::new(crate::process::executable::own_program()?);
        let home = self.home()?;
        command.envs(home.iter().map(|home| ("HOME", home.path())));
        let mut child = command
            .arg(FETCH_COMMAND)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()?;
        writeln!(
            child.stdin.as_mut().context("the fetch has no input")?,
            "{}",
            serde_json::to_string(self)?
        )?;

        let start = Instant::now();
        let status = loop {
            match child.try_wait()? {
                Some(status) => break status,
                None if start.elapsed() < self.access.git_timeout => {
                    std::thread::sleep(Duration::from_millis(5))
                }
                None => {
                    child.kill().and_then(|()| child.wait()).ok();
                    bail!(
                        "it took over {}, which is --git-timeout",
                        humantime::format_duration(self.access.git_timeout)
                    );
                }
            }
        };

        let mut complaint = String::new();
        child.stderr.take().map(|pipe| pipe.take(2000).read_to_string(&mut complaint));
        ensure!(
            status.success(),
            "{}",
            Some(complaint.trim()).filter(|it| !it.is_empty()).unwrap_or("the fetch crashed")
        );
        Ok(())
    }

    /// The child's side.
    #[allow(unsafe_code)]
    pub fn serve() -> Result<()> {
        let line = std::io::stdin()
            .lock()
            .lines()
            .next()
            .context("this command is only for Remuda's own use")??;
        let fetch: Self = serde_json::from_str(&line)
            .ok()
            .context("this command is only for Remuda's own use")?;

        // SAFETY: these set libgit2's globals without a lock, and no other thread exists yet.
        unsafe {
            git2::opts::set_server_connect_timeout_in_milliseconds(SILENCE_LIMIT_MS)?;
            git2::opts::set_server_timeout_in_milliseconds(SILENCE_LIMIT_MS)?;
            if let Some(file) = &fetch.access.git_ca_file {
                git2::opts::set_ssl_cert_file(file)
                    .ok()
                    .with_context(|| format!("{} holds no certificate in PEM", file.display()))?;
            }
        }

        std::thread::spawn(|| {
            // The input closes when the parent ends, however it does.
            std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).ok();
            std::process::exit(2);
        });
        fetch.refresh()
    }

    fn refresh(&self) -> Result<()> {
        let unwritable = || {
            format!(
                "cannot write to {}; free some space, or choose another --state-dir",
                self.folder.display()
            )
        };
        self.folder.parent().map(std::fs::create_dir_all).transpose().with_context(unwritable)?;

        let lock =
            std::fs::File::create(self.folder.with_extension("lock")).with_context(unwritable)?;
        lock.lock()?;
        let read = |file: &PathBuf| {
            std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))
        };
        let token = self.access.git_token_file.as_ref().map(read).transpose()?;
        let token = self
            .token
            .as_ref()
            .or(token.as_ref())
            .map(|text| text.trim_start_matches('\u{feff}').trim());

        let fresh = self.folder.with_extension("new");
        std::fs::remove_dir_all(&fresh).ok();
        let packs = sweep_packs(&self.folder);
        let existed = self.folder.exists();
        let outcome = self.fetch_into(&self.folder, token);
        let remote = [
            ErrorClass::Net,
            ErrorClass::Http,
            ErrorClass::Ssh,
            ErrorClass::Ssl,
            ErrorClass::Callback,
        ];
        let may_be_damaged =
            existed && outcome.as_ref().is_err_and(|error| !remote.contains(&error.class()));

        let is_cluttered =
            outcome.is_ok() && packs >= MAX_PACKS && sweep_packs(&self.folder) > packs;
        if !may_be_damaged && !is_cluttered {
            return outcome.map_err(explain);
        }

        // The mirror holds the last good commit, so it stays until a new one is whole.
        if let Err(error) = self.fetch_into(&fresh, token) {
            std::fs::remove_dir_all(&fresh).ok();
            return outcome.or(Err(explain(error)));
        }

        std::fs::remove_dir_all(&self.folder)
            .and_then(|()| std::fs::rename(&fresh, &self.folder))
            .with_context(unwritable)
    }

    fn fetch_into(&self, folder: &Path, token: Option<&str>) -> Result<(), git2::Error> {
        let repository = git2::Repository::init_bare(folder)?;
        let mut refspecs =
            vec!["+refs/heads/*:refs/heads/*".to_owned(), "+refs/tags/*:refs/tags/*".to_owned()];
        match self.reference.as_deref() {
            None => refspecs.push(format!("+HEAD:{REMOTE_HEAD}")),
            Some(name) if name.starts_with("refs/") => refspecs.push(format!("+{name}:{name}")),
            Some(_) => {}
        }
        // Without a token, the "user" may be one.
        let (address, named_user) =
            if token.is_some() { without_bare_user(&self.url) } else { (self.url.clone(), None) };
        let mut has_offered = false;
        let mut callbacks = RemoteCallbacks::new();
        let mut proxy = ProxyOptions::new();
        let mut options = FetchOptions::new();

        callbacks.credentials(|url, user, allowed| {
            let user = user.or(named_user.as_deref());
            let refusal =
                |text: &str| git2::Error::new(git2::ErrorCode::Auth, ErrorClass::Callback, text);
            match (token, &self.access.git_ssh_key_file) {
                _ if allowed.contains(CredentialType::USERNAME) => Cred::username("git"),
                // libgit2 asks again after each refusal, without end.
                _ if std::mem::replace(&mut has_offered, true) => {
                    Err(refusal("the server refused the credentials"))
                }
                (_, Some(key)) if allowed.contains(CredentialType::SSH_KEY) => {
                    Cred::ssh_key(user.unwrap_or("git"), None, key, None)
                }
                _ if allowed.contains(CredentialType::SSH_KEY) => {
                    Cred::ssh_key_from_agent(user.unwrap_or("git"))
                }
                (Some(token), _) => {
                    Cred::userpass_plaintext(user.unwrap_or(&self.access.git_username), token)
                }
                (None, _) => Cred::credential_helper(&git2::Config::open_default()?, url, user)
                    .map_err(|_| refusal("the server asks for credentials; give --git-token-file")),
            }
        });

        proxy.auto();
        // A token goes to no other host.
        options.follow_redirects(if token.is_some() {
            RemoteRedirect::None
        } else {
            RemoteRedirect::Initial
        });
        options
            .remote_callbacks(callbacks)
            .proxy_options(proxy)
            .prune(FetchPrune::On)
            .update_fetchhead(false);

        let mut remote = repository.remote_anonymous(&address)?;
        remote.fetch(&refspecs, Some(&mut options), None)?;
        // In a refspec, libgit2 takes a branch or a tag that is called HEAD for the default branch.
        if let Some(head) =
            remote.list()?.iter().find(|head| head.name() == "HEAD" && self.reference.is_none())
        {
            repository.reference(REMOTE_HEAD, head.oid(), true, "as the remote has it")?;
            if let Some(branch) = head.symref_target() {
                repository.reference_symbolic(
                    DEFAULT_BRANCH,
                    branch,
                    true,
                    "as the remote has it",
                )?;
            }
        }

        repository.reference_symbolic(
            "HEAD",
            REMOTE_HEAD,
            true,
            "follow the remote's default branch",
        )?;

        let commit = match repository.revparse_single(self.reference.as_deref().unwrap_or("HEAD")) {
            Err(error) if error.class() == ErrorClass::Reference => return Ok(()),
            found => found?.peel_to_commit()?,
        };
        if self.sound == Some(commit.id().to_string()) {
            Ok(())
        } else {
            read_all(&repository, commit.tree_id())
        }
    }
}

/// libgit2 would first try such a user with an empty password, which a server counts as a failed login.
fn without_bare_user(url: &str) -> (String, Option<String>) {
    let bare = url.split_once("://").filter(|(scheme, _)| scheme.starts_with("http")).and_then(
        |(scheme, rest)| {
            let (user, rest) =
                rest.split_once('@').filter(|(user, _)| !user.contains([':', '/', '%']))?;
            Some((format!("{scheme}://{rest}"), Some(user.to_owned())))
        },
    );
    bare.unwrap_or_else(|| (url.to_owned(), None))
}

/// Removes what a killed download has left, and counts the packs.
fn sweep_packs(mirror: &Path) -> usize {
    let mut packs = 0;
    for entry in std::fs::read_dir(mirror.join("objects/pack")).into_iter().flatten().flatten() {
        match entry.file_name().to_string_lossy() {
            name if name.starts_with("pack-") => packs += usize::from(name.ends_with(".pack")),
            _ => drop(std::fs::remove_file(entry.path())),
        }
    }
    packs
}

/// libgit2 checks each object against its ID as it reads it.
fn read_all(repository: &git2::Repository, root: git2::Oid) -> Result<(), git2::Error> {
    let store = repository.odb()?;
    let mut pending = vec![root];
    let mut seen = std::collections::HashSet::new();
    while let Some(tree) = pending.pop() {
        for entry in repository.find_tree(tree)?.iter().filter(|entry| seen.insert(entry.id())) {
            match entry.kind() {
                Some(git2::ObjectType::Tree) => pending.push(entry.id()),
                Some(git2::ObjectType::Blob)
                    if store.read_header(entry.id())?.0 as u64 <= super::MAX_FILE_BYTES =>
                {
                    drop(store.read(entry.id())?)
                }
                _ => {}
            }
        }
    }
    Ok(())
}

fn explain(error: git2::Error) -> anyhow::Error {
    let mend = match (error.code(), error.class()) {
        (git2::ErrorCode::Certificate, ErrorClass::Ssh) => {
            "; check the server's key, and put it in --git-known-hosts"
        }
        (git2::ErrorCode::Certificate, _) => "; give its authority with --git-ca-file",
        (git2::ErrorCode::Auth, _) => "",
        _ => "; check the address and the credentials",
    };
    anyhow!("{}{mend}", error.message())
}
