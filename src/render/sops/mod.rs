//! Secrets and values that SOPS has encrypted. Age keys open them in process, and other keys through
//! the `sops` program.
//!
//! A file's MAC is checked before its values are used, and ciphertext never passes for a value.

mod file;
mod program;

use std::io::Read;
use std::sync::Arc;

use aes_gcm::aead::consts::U32;
use aes_gcm::aead::{Aead, Payload};
use aes_gcm::aes::Aes256;
use aes_gcm::{AesGcm, KeyInit};
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{Context, SHA256, SHA512, digest};
use serde_json::Value;

pub use self::file::open_file;
use crate::desired::sealed::{KEY_ADVICE, PLACEHOLDER};
use crate::object::Json;
use crate::text::yaml::{self, Node, Shape};

const PREFIX: &str = "ENC[AES256_GCM,";

type Cipher = AesGcm<Aes256, U32>;

#[derive(Clone, Default)]
pub struct Keys {
    age: Vec<Arc<age::x25519::Identity>>,
    /// The `sops` to run, if the operator asks for that.
    pub program: Option<String>,
}

impl Keys {
    /// Reads what `age-keygen` writes. The error is the number of a line that is no key.
    pub fn add(&mut self, text: &str) -> Result<(), usize> {
        for (line, number) in text.lines().map(str::trim).zip(1_usize..) {
            if !line.is_empty() && !line.starts_with('#') {
                self.age.push(Arc::new(line.parse().map_err(|_| number)?));
            }
        }
        Ok(())
    }

    /// `None` if the program is not to run, or an age key fits.
    fn run(
        &self,
        text: &str,
        format: &str,
        metadata: &Value,
    ) -> Option<Result<Vec<u8>, SopsFault>> {
        let program = self.program.as_ref().filter(|_| self.cipher(metadata).is_none())?;
        Some(program::decrypt(program, text, format, metadata))
    }

    fn cipher(&self, metadata: &Value) -> Option<Cipher> {
        let open = |recipient: &Value| {
            let armored = age::armor::ArmoredReader::new(recipient.text("/enc")?.as_bytes());
            let identities = self.age.iter().map(|key| &**key as &dyn age::Identity);
            let mut key = Vec::new();
            age::Decryptor::new(armored)
                .ok()?
                .decrypt(identities)
                .ok()?
                .read_to_end(&mut key)
                .ok()?;
            Cipher::new_from_slice(&key).ok()
        };
        metadata.items("/age").iter().find_map(open)
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SopsFault {
    #[error(
        "only Secrets are decrypted, since a preview would show anything else; move the values \
         into a Secret"
    )]
    NoSecret,
    #[error("even its kind is encrypted; {KEY_ADVICE}, or encrypt only `data` and `stringData`")]
    Opaque,
    #[error(
        "its SOPS MAC does not match, so it was changed after encryption; restore it, and edit it \
         with `sops`"
    )]
    Tampered,
    #[error(
        "only Secrets are decrypted, unless --sops-program is given, since a preview may show a \
         chart's values; give that, or move the values into a Secret"
    )]
    Values,
    #[error("it names a key server that is not yours; set VAULT_ADDR to it, if you trust it")]
    ForeignVault,
    #[error("{0}; check that `sops --decrypt` opens it here")]
    Program(String),
}

/// The documents that were encrypted together share it.
pub fn mac(document: &Node) -> Option<&Value> {
    match &document.get("sops")?.get("mac")?.shape {
        Shape::Scalar(mac) => Some(mac),
        _ => None,
    }
}

/// `text` is that of the documents.
fn open_any(documents: Vec<Node>, text: &str, keys: &Keys) -> Result<Vec<Value>, SopsFault> {
    let metadata = metadata(&documents);
    let Some(plain) = keys.run(text, "yaml", &metadata).transpose()? else {
        return open_trees(&metadata, documents, keys);
    };
    let plain = String::from_utf8_lossy(&plain);
    let parse = |chunk: yaml::Chunk| yaml::parse(chunk.text).transpose();
    let trees =
        yaml::split(&plain).into_iter().filter_map(parse).map(|it| it.map(Node::into_value));
    let trees: Result<Vec<Value>, yaml::Error> = trees.collect();
    trees.map_err(|_| SopsFault::Program("what sops printed is no YAML".to_owned()))
}

/// A chart's values.
pub fn open_values(document: Node, text: &str, keys: &Keys) -> Result<Value, SopsFault> {
    keys.program.as_ref().ok_or(SopsFault::Values)?;
    Ok(open_any(vec![document], text, keys)?.pop().unwrap_or_default())
}

/// Decrypts documents that share a MAC. Without a key that fits, their values become placeholders.
pub fn open(documents: Vec<Node>, text: &str, keys: &Keys) -> Result<Vec<Value>, SopsFault> {
    let opened = open_any(documents, text, keys)?;
    if opened.iter().any(|document| document["kind"] == PLACEHOLDER) {
        return Err(SopsFault::Opaque);
    }
    if opened.iter().any(|document| document["kind"] != "Secret") {
        return Err(SopsFault::NoSecret);
    }
    Ok(opened)
}

fn metadata(documents: &[Node]) -> Value {
    documents
        .first()
        .and_then(|first| first.get("sops"))
        .cloned()
        .map(Node::into_value)
        .unwrap_or_default()
}

fn open_trees(
    metadata: &Value,
    documents: Vec<Node>,
    keys: &Keys,
) -> Result<Vec<Value>, SopsFault> {
    let mut opener = Opener {
        cipher: keys.cipher(metadata),
        hash: Context::new(&SHA512),
        covers_plain: !metadata.flag("/mac_only_encrypted"),
    };
    if !opener.covers_plain {
        opener.hash.update(digest(&SHA256, b"sops").as_ref());
    }

    let mut opened = Vec::new();
    for mut document in documents {
        if let Shape::Map(fields) = &mut document.shape {
            fields.retain(|(name, _)| name != "sops");
        }
        opened.push(opener.value("", document)?);
    }
    opener.cipher.iter().try_for_each(|cipher| verify(cipher, metadata, opener.hash.clone()))?;
    Ok(opened)
}

fn verify(cipher: &Cipher, metadata: &Value, hash: Context) -> Result<(), SopsFault> {
    let text = |field: &str| metadata[field].as_str().unwrap_or_default();
    let stated = decrypt(cipher, text("mac"), text("lastmodified"));
    if stated != Some(hex::encode_upper(hash.finish()).into_bytes()) {
        return Err(SopsFault::Tampered);
    }
    Ok(())
}

struct Opener {
    cipher: Option<Cipher>,
    /// Of every value, in the order of the file.
    hash: Context,
    covers_plain: bool,
}

impl Opener {
    /// `path` is each key on the way, with a colon after it. It is authenticated with the value.
    fn value(&mut self, path: &str, node: Node) -> Result<Value, SopsFault> {
        match node.shape {
            Shape::Map(fields) => {
                let field = |(name, node): (String, Node)| {
                    Ok((name.clone(), self.value(&format!("{path}{name}:"), node)?))
                };
                fields.into_iter().map(field).collect()
            }
            Shape::List(items) => {
                let is_comment = |item: &Node| match &item.shape {
                    Shape::Scalar(Value::String(text)) => text.ends_with(",type:comment]"),
                    _ => false,
                };
                items
                    .into_iter()
                    .filter(|item| !is_comment(item))
                    .map(|item| self.value(path, item))
                    .collect()
            }
            Shape::Scalar(Value::String(text)) if text.starts_with(PREFIX) => {
                let Some(cipher) = &self.cipher else { return Ok(PLACEHOLDER.into()) };
                let plain = decrypt(cipher, &text, path)
                    .and_then(|bytes| String::from_utf8(bytes).ok())
                    .ok_or(SopsFault::Tampered)?;
                self.hash.update(plain.as_bytes());
                if text.ends_with(",type:str]") {
                    return Ok(plain.into());
                }
                Ok(serde_json::from_str(&plain.to_lowercase()).unwrap_or(plain.into()))
            }
            Shape::Scalar(value) => {
                let text = match &value {
                    Value::Null => String::new(),
                    Value::Bool(flag) => if *flag { "True" } else { "False" }.to_owned(),
                    Value::String(text) => text.clone(),
                    number => number.to_string(),
                };
                if self.covers_plain {
                    self.hash.update(text.as_bytes());
                } else if !text.is_empty()
                    && (path.starts_with("data:") || path.starts_with("stringData:"))
                {
                    return Err(SopsFault::Tampered);
                }
                Ok(value)
            }
        }
    }
}

fn decrypt(cipher: &Cipher, text: &str, context: &str) -> Option<Vec<u8>> {
    let mut fields = text.strip_prefix(PREFIX)?.split(',');
    let mut next = |name: &str| BASE64_STANDARD.decode(fields.next()?.strip_prefix(name)?).ok();
    let data = next("data:")?;
    let nonce = next("iv:")?;
    let tag = next("tag:")?;
    let payload = Payload { msg: &[data, tag].concat(), aad: context.as_bytes() };
    cipher.decrypt(nonce.as_slice().try_into().ok()?, payload).ok()
}
