//! Archives by their digest, and which one each version had. Any of it may be lost or damaged.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Address, Archive, sha256};

pub struct Cache(pub Option<PathBuf>);

fn file(folder: &Path, digest: &str, ending: &str) -> PathBuf {
    folder.join(format!("{}.{ending}", digest.replace(|it: char| !it.is_ascii_alphanumeric(), "-")))
}

fn note_of(folder: &Path, address: &Address) -> PathBuf {
    file(folder, &sha256(address.to_string().as_bytes()), "json")
}

impl Cache {
    /// The digest that this version had, and its archive if that is still whole.
    pub fn recall(&self, address: &Address) -> (Option<String>, Option<Archive>) {
        let read = |folder: &PathBuf| {
            let note = std::fs::read(note_of(folder, address)).ok()?;
            let [digest, content]: [String; 2] = serde_json::from_slice(&note).ok()?;
            let bytes = std::fs::read(file(folder, &content, "tgz")).ok();
            let whole = bytes.filter(|bytes| sha256(bytes) == content);
            Some((Some(digest.clone()), whole.map(|it| Archive { bytes: it.into(), digest })))
        };
        self.0.as_ref().and_then(read).unwrap_or_default()
    }

    pub fn keep(&self, address: &Address, archive: &Archive) {
        let Some(folder) = &self.0 else { return };
        let write = |path: PathBuf, bytes: &[u8]| -> std::io::Result<()> {
            std::fs::create_dir_all(folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(bytes)?;
            draft.persist(path)?;
            Ok(())
        };

        let content = sha256(&archive.bytes);
        let note = serde_json::json!([archive.digest, content]).to_string();
        let outcome = write(file(folder, &content, "tgz"), &archive.bytes)
            .and_then(|()| write(note_of(folder, address), note.as_bytes()));
        if let Err(error) = outcome {
            tracing::warn!("cannot keep a chart in {}: {error}", folder.display());
        }
    }
}
