//! Secrets encrypted by SOPS for an age key.

use std::io::Read;
use std::sync::Arc;

use aes_gcm::aead::consts::U32;
use aes_gcm::aead::{Aead, Payload};
use aes_gcm::aes::Aes256;
use aes_gcm::{AesGcm, KeyInit};
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{Context, SHA256, SHA512, digest};
use serde_json::Value;

use super::Manifest;
use super::yaml::{Node, Shape};
use crate::api::json::{child, dotted, leaves};
use crate::api::problem::Problem;
use crate::api::{Json, kinds};

/// Stands for a value that could not be decrypted. It is no base64, so no server takes it as a Secret's data.
pub const PLACEHOLDER: &str = "(sops-encrypted)";
pub const KEY_ADVICE: &str = "name an age key that opens it in --age-key-file, SOPS_AGE_KEY_FILE or SOPS_AGE_KEY";
const PREFIX: &str = "ENC[AES256_GCM,";

type Cipher = AesGcm<Aes256, U32>;

#[derive(Clone, Default)]
pub struct Keys(Vec<Arc<age::x25519::Identity>>);

impl Keys {
    /// Reads what `age-keygen` writes. The error is the number of a line that is no key.
    pub fn add(&mut self, text: &str) -> Result<(), usize> {
        for (line, number) in text.lines().map(str::trim).zip(1_usize..) {
            if !line.is_empty() && !line.starts_with('#') {
                self.0.push(Arc::new(line.parse().map_err(|_| number)?));
            }
        }
        Ok(())
    }

    fn cipher(&self, metadata: &Value) -> Option<Cipher> {
        let open = |recipient: &Value| {
            let armored = age::armor::ArmoredReader::new(recipient.text("/enc")?.as_bytes());
            let identities = self.0.iter().map(|key| &**key as &dyn age::Identity);
            let mut key = Vec::new();
            age::Decryptor::new(armored).ok()?.decrypt(identities).ok()?.read_to_end(&mut key).ok()?;
            Cipher::new_from_slice(&key).ok()
        };
        metadata.items("/age").iter().find_map(open)
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("only Secrets are decrypted, since a preview would show anything else; move the values into a Secret")]
    NoSecret,
    #[error("even its kind is encrypted; {KEY_ADVICE}, or encrypt only `data` and `stringData`")]
    Opaque,
    #[error("its SOPS MAC does not match, so it was changed after encryption; restore it, and edit it with `sops`")]
    Tampered,
}

/// The documents that were encrypted together share it.
pub fn mac(document: &Node) -> Option<&Value> {
    match &document.get("sops")?.get("mac")?.shape {
        Shape::Scalar(mac) => Some(mac),
        _ => None,
    }
}

/// Decrypts documents that share a MAC. Without a key that fits, their values become placeholders.
pub fn open(documents: Vec<Node>, keys: &Keys) -> Result<Vec<Value>, Fault> {
    let metadata = documents.first().and_then(|first| first.get("sops")).cloned().map(Node::into_value);
    let metadata = metadata.unwrap_or_default();
    let mut opener = Opener {
        cipher: keys.cipher(&metadata),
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
    if opened.iter().any(|document| document["kind"] == PLACEHOLDER) {
        return Err(Fault::Opaque);
    }
    if opened.iter().any(|document| document["kind"] != "Secret") {
        return Err(Fault::NoSecret);
    }
    if let Some(cipher) = &opener.cipher {
        let text = |field: &str| metadata[field].as_str().unwrap_or_default();
        let stated = decrypt(cipher, text("mac"), text("lastmodified"));
        if stated != Some(hex::encode_upper(opener.hash.finish())) {
            return Err(Fault::Tampered);
        }
    }
    Ok(opened)
}

struct Opener {
    cipher: Option<Cipher>,
    /// Of every value, in the order of the file.
    hash: Context,
    covers_plain: bool,
}

impl Opener {
    /// `path` is each key on the way, with a colon after it. It is authenticated with the value.
    fn value(&mut self, path: &str, node: Node) -> Result<Value, Fault> {
        match node.shape {
            Shape::Map(fields) => {
                let field =
                    |(name, node): (String, Node)| Ok((name.clone(), self.value(&format!("{path}{name}:"), node)?));
                fields.into_iter().map(field).collect()
            }
            Shape::List(items) => {
                let is_comment = |item: &Node| matches!(&item.shape, Shape::Scalar(Value::String(text)) if text.ends_with(",type:comment]"));
                items.into_iter().filter(|item| !is_comment(item)).map(|item| self.value(path, item)).collect()
            }
            Shape::Scalar(Value::String(text)) if text.starts_with(PREFIX) => {
                let Some(cipher) = &self.cipher else { return Ok(PLACEHOLDER.into()) };
                let plain = decrypt(cipher, &text, path).ok_or(Fault::Tampered)?;
                self.hash.update(plain.as_bytes());
                let is_text = text.ends_with(",type:str]");
                Ok(serde_json::from_str(&plain.to_lowercase()).ok().filter(|_| !is_text).unwrap_or(plain.into()))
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
                } else if !text.is_empty() && (path.starts_with("data:") || path.starts_with("stringData:")) {
                    return Err(Fault::Tampered);
                }
                Ok(value)
            }
        }
    }
}

fn decrypt(cipher: &Cipher, text: &str, context: &str) -> Option<String> {
    let mut fields = text.strip_prefix(PREFIX)?.split(',');
    let mut next = |name: &str| BASE64_STANDARD.decode(fields.next()?.strip_prefix(name)?).ok();
    let (data, nonce, tag) = (next("data:")?, next("iv:")?, next("tag:")?);
    let payload = Payload { msg: &[data, tag].concat(), aad: context.as_bytes() };
    String::from_utf8(cipher.decrypt(nonce.as_slice().try_into().ok()?, payload).ok()?).ok()
}

/// Marks a Secret that has placeholders. Anything else that is still encrypted is an error, however it got here.
pub fn seal(manifest: &mut Manifest) -> Option<Problem> {
    let is_secret = manifest.object.is(&kinds::SECRET);
    let is_ciphertext = |pointer: &str, text: &str| {
        let decoded = (is_secret && pointer.starts_with("/data/")).then(|| BASE64_STANDARD.decode(text).ok()).flatten();
        text.starts_with(PREFIX) || decoded.is_some_and(|bytes| String::from_utf8_lossy(&bytes).contains(PREFIX))
    };
    let mut hidden = Vec::new();
    for (pointer, text) in leaves(&manifest.object, |text| is_secret || text.contains(['[', '('])) {
        let is_data = is_secret && (pointer.starts_with("/data/") || pointer.starts_with("/stringData/"));
        if is_ciphertext(&pointer, text) {
            let message = format!(
                "`{}` is SOPS ciphertext, which is never applied; encrypt a whole Secret manifest, and keep its `sops` block",
                dotted(&pointer)
            );
            return Some(manifest.problem(&pointer, message));
        } else if text.contains(PLACEHOLDER) && !is_data {
            return Some(manifest.problem(&pointer, format!("`{}` is encrypted; {KEY_ADVICE}", dotted(&pointer))));
        }
        hidden.extend(text.contains(PLACEHOLDER).then_some(pointer));
    }
    for pointer in hidden {
        manifest.is_sealed = true;
        manifest.object.cut(&pointer);
        let name = crate::api::json::steps(&pointer).last().unwrap_or_default();
        manifest.object.put(&child("/data", &name), PLACEHOLDER);
    }
    None
}
