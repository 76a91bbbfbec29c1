//! Fresh keys for one control plane.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

pub struct Credentials {
    /// In DER.
    pub authority: Vec<u8>,
    pub token: String,
}

impl Credentials {
    pub fn write(folder: &Path) -> Result<Self> {
        // Every connection has a handshake, and the library's default curve makes that many times
        // slower.
        let key = || KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256);
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "remuda dev authority");
        let authority = CertifiedIssuer::self_signed(authority, key()?)?;
        let server_key = key()?;
        let accounts_key = key()?;
        let server = CertificateParams::new(["127.0.0.1".to_owned(), "localhost".to_owned()])?
            .signed_by(&server_key, &authority)?;

        let random = ring::rand::generate::<[u8; 32]>(&ring::rand::SystemRandom::new())
            .map_err(|_| anyhow!("the system has no source of randomness"))?;
        let token = hex::encode(random.expose());
        for (name, text) in [
            ("ca.crt", authority.pem()),
            ("server.crt", server.pem()),
            ("server.key", server_key.serialize_pem()),
            ("accounts.key", accounts_key.serialize_pem()),
            ("accounts.pub", accounts_key.public_key_pem()),
            ("tokens.csv", format!("{token},admin,admin,system:masters\n")),
        ] {
            write_private(&folder.join(name), &text)?;
        }
        Ok(Self { authority: authority.der().to_vec(), token })
    }
}

pub fn write_private(path: &Path, text: &str) -> Result<()> {
    let file = std::fs::File::options().write(true).create_new(true).mode(0o600).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}
