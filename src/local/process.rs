//! A server that cannot outlive its parent, however the parent ends.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, bail};

/// The parent holds the other end of standard input.
/// When that closes, the whole process group is killed.
const LEASH: &str = r#"exec 3<&0; { read -r _ <&3; kill -KILL 0; } & exec "$@" </dev/null 3<&-"#;

pub struct Process {
    child: Child,
    program: PathBuf,
    flags: String,
    log: PathBuf,
}

impl Process {
    pub fn spawn(program: &Path, flags: &str, folder: &Path) -> Result<Self> {
        let log = folder.join(program.file_name().unwrap_or_default()).with_extension("log");
        let output = File::create(&log)?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", LEASH, "sh"]).arg(program).args(flags.split_whitespace());

        // etcd takes settings from ETCD_* variables, which may be meant for a real one.
        command
            .env_clear()
            .env("ETCD_UNSUPPORTED_ARCH", "arm64")
            // Their heaps are small, so Go's default has them collect garbage all the time.
            .env("GOGC", "300")
            .current_dir(folder)
            .process_group(0);

        let child =
            command.stdin(Stdio::piped()).stdout(output.try_clone()?).stderr(output).spawn();
        Ok(Self {
            child: child.with_context(|| format!("cannot start {}", program.display()))?,
            program: program.to_owned(),
            flags: flags.to_owned(),
            log,
        })
    }

    pub fn stop(&mut self) {
        // Waiting closes standard input first.
        self.child.wait().ok();
    }

    pub fn start_again(&mut self, folder: &Path) -> Result<()> {
        *self = Self::spawn(&self.program, &self.flags, folder)?;
        Ok(())
    }

    pub fn check(&mut self) -> Result<()> {
        match self.child.try_wait()? {
            None => Ok(()),
            Some(status) => bail!(
                "{} stopped ({status}); its log ends:\n{}",
                self.program.display(),
                self.log_tail()
            ),
        }
    }

    pub fn log_tail(&self) -> String {
        let log = std::fs::read_to_string(&self.log).unwrap_or_default();
        let lines: Vec<&str> = log.lines().collect();
        lines[lines.len().saturating_sub(8)..].join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
}
