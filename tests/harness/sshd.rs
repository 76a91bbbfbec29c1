//! A real sshd on loopback, which lets the user who runs the tests in with a key made for it.

use std::net::{TcpListener, TcpStream};
use std::process::Command;

use tempfile::TempDir;

use super::{Outcome, Running, has_program, until};

const SSHD: &str = "/usr/sbin/sshd";

pub struct Sshd {
    pub port: u16,
    pub user: String,
    pub host_key: String,
    _server: Running,
    folder: TempDir,
}

impl Sshd {
    pub fn start() -> Option<Self> {
        has_program(SSHD).then_some(())?;
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name).display().to_string();
        for name in ["host", "user"] {
            Outcome::of(Command::new("ssh-keygen").args([
                "-q",
                "-t",
                "ed25519",
                "-N",
                "",
                "-C",
                "",
                "-f",
                &path(name),
            ]))
            .exits(0);
        }
        // Only root's sshd needs it.
        std::fs::create_dir_all("/run/sshd").ok();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let settings = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {}\nAuthorizedKeysFile {}\nStrictModes no\nPidFile none\n\
             AuthenticationMethods publickey\nUsePAM yes\n",
            path("host"),
            path("user.pub")
        );
        std::fs::write(path("config"), settings).unwrap();
        let server = Running::start(Command::new(SSHD).args(["-D", "-e", "-f", &path("config")]));
        until("sshd listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        let user = Outcome::of(Command::new("id").arg("-un")).out.trim().to_owned();
        let host_key = std::fs::read_to_string(path("host.pub")).unwrap().trim().to_owned();
        Some(Self { port, user, host_key, _server: server, folder })
    }

    pub fn key_file(&self) -> String {
        self.folder.path().join("user").display().to_string()
    }
}
