//! Certificate authorities, as Cluster API keeps them in Secrets.

use anyhow::{Context, Result};
use jiff::Timestamp;
use openssl::asn1::Asn1Time;
use openssl::bn::{BigNum, MsbOption};
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::rsa::Rsa;
use openssl::x509::extension::{
    BasicConstraints, ExtendedKeyUsage, KeyUsage, SubjectKeyIdentifier,
};
use openssl::x509::{X509, X509Builder, X509NameBuilder, X509NameRef};

use crate::object::Object;

const DAY: i64 = 86_400;
/// A host's clock may be behind.
const BACKDATING: i64 = 300;

/// In PEM. For the service accounts' key, `certificate` is the public key.
pub struct Pair {
    pub certificate: String,
    pub key: String,
}

impl Pair {
    pub fn of(secret: &Object) -> Result<Self> {
        let part = |name: &str| {
            secret
                .secret_text(name)
                .with_context(|| format!("{} has no `{name}`; restore it", secret.key()))
        };
        Ok(Self { certificate: part("tls.crt")?, key: part("tls.key")? })
    }

    pub fn new_signing_key() -> Result<Self> {
        let key = new_key()?;
        Self::encode(key.public_key_to_pem()?, &key)
    }

    pub fn new_authority(name: &str, days: u32) -> Result<Self> {
        let key = new_key()?;
        let mut subject = X509NameBuilder::new()?;
        subject.append_entry_by_text("CN", name)?;
        let subject = subject.build();
        let mut builder = draft(&subject, &subject, &key, days)?;
        builder.append_extension(BasicConstraints::new().critical().ca().pathlen(0).build()?)?;

        builder.append_extension(
            KeyUsage::new()
                .critical()
                .key_cert_sign()
                .digital_signature()
                .key_encipherment()
                .build()?,
        )?;

        builder.append_extension(
            SubjectKeyIdentifier::new().build(&builder.x509v3_context(None, None))?,
        )?;
        builder.sign(&key, MessageDigest::sha256())?;
        Self::encode(builder.build().to_pem()?, &key)
    }

    pub fn issue_client(&self, name: &str, group: &str, days: u32) -> Result<Self> {
        let key = new_key()?;
        let mut subject = X509NameBuilder::new()?;
        subject.append_entry_by_text("O", group)?;
        subject.append_entry_by_text("CN", name)?;
        let mut builder = draft(&subject.build(), self.parsed()?.subject_name(), &key, days)?;
        builder.append_extension(
            KeyUsage::new().critical().digital_signature().key_encipherment().build()?,
        )?;

        builder.append_extension(ExtendedKeyUsage::new().client_auth().build()?)?;
        // With no passphrase given, OpenSSL would ask the terminal for one.
        let signer = PKey::private_key_from_pem_passphrase(self.key.as_bytes(), b"")
            .ok()
            .context("the authority's key is not in plain PEM")?;
        builder.sign(&signer, MessageDigest::sha256())?;
        Self::encode(builder.build().to_pem()?, &key)
    }

    /// What a joining machine knows its cluster by.
    pub fn public_key_hash(&self) -> Result<String> {
        Ok(format!(
            "sha256:{}",
            hex::encode(openssl::sha::sha256(&self.parsed()?.public_key()?.public_key_to_der()?))
        ))
    }

    fn parsed(&self) -> Result<X509> {
        X509::from_pem(self.certificate.as_bytes())
            .ok()
            .context("the authority's certificate is not in PEM")
    }

    fn encode(certificate: Vec<u8>, key: &PKey<Private>) -> Result<Self> {
        Ok(Self {
            certificate: String::from_utf8(certificate)?,
            key: String::from_utf8(key.rsa()?.private_key_to_pem()?)?,
        })
    }
}

pub fn days_left(certificate: &[u8]) -> Option<i32> {
    Some(
        Asn1Time::days_from_now(0)
            .ok()?
            .diff(X509::from_pem(certificate).ok()?.not_after())
            .ok()?
            .days,
    )
}

fn new_key() -> Result<PKey<Private>> {
    Ok(PKey::from_rsa(Rsa::generate(2048)?)?)
}

fn draft(
    subject: &X509NameRef,
    issuer: &X509NameRef,
    key: &PKey<Private>,
    days: u32,
) -> Result<X509Builder> {
    let mut builder = X509::builder()?;
    let mut serial = BigNum::new()?;
    let now = Timestamp::now().as_second();
    serial.rand(127, MsbOption::ONE, false)?;
    builder.set_version(2)?;
    builder.set_serial_number(&*serial.to_asn1_integer()?)?;
    builder.set_subject_name(subject)?;
    builder.set_issuer_name(issuer)?;
    builder.set_pubkey(key)?;
    builder.set_not_before(&*Asn1Time::from_unix(now - BACKDATING)?)?;
    builder.set_not_after(&*Asn1Time::from_unix(now + i64::from(days) * DAY)?)?;
    Ok(builder)
}
