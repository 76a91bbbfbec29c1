//! One run of kustomize or helm, which is made once for the same input, or put off by a preview.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use anyhow::Result;
use ring::digest::{Context, SHA256};

use super::Findings;
use super::parts::Reader;
use crate::object::Key;
use crate::text::Variables;

/// Whatever has all the words of one of these may make objects that lead to others, or that say how
/// others are read.
const NEVER_PUT_OFF: [&[&str]; 8] = [
    &["CustomResourceDefinition"],
    &["argoproj", "Application"],
    &["argoproj", "ApplicationSet"],
    &["fluxcd", "sourceRef"],
    &["fluxcd", "HelmRelease"],
    &["fluxcd", "GitRepository"],
    &["fluxcd", "HelmRepository"],
    &["fluxcd", "OCIRepository"],
];

pub struct Input<'a> {
    pub files: &'a [(String, Vec<u8>)],
    pub arguments: &'a [String],
    /// Those that are substituted in its output.
    pub variables: Option<&'a Variables>,
}

/// A run that has been put off.
pub struct Job {
    /// Of its input, and of all that is done to its output.
    pub digest: String,
    /// The hashes of the words in those, in order.
    words: Vec<u64>,
}

fn words(text: &str) -> impl Iterator<Item = u64> {
    let words = text.split(|next: char| !next.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    words.map(|word| BuildHasherDefault::<DefaultHasher>::default().hash_one(word))
}

fn digest<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> String {
    let mut context = Context::new(&SHA256);
    for piece in pieces {
        context.update(&piece.len().to_le_bytes());
        context.update(piece);
    }
    hex::encode(context.finish())
}

impl Input<'_> {
    fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        let files = self.files.iter().flat_map(|(name, bytes)| [name.as_bytes(), bytes]);
        files.chain(self.arguments.iter().map(String::as_bytes))
    }
}

impl Job {
    /// `None` for one that has to be run to know what it may make.
    fn of(reader: Reader, input: &Input, own_digest: &str) -> Option<Self> {
        let maker = reader.maker.map(ToString::to_string).unwrap_or_default();
        let variables = serde_json::json!(input.variables).to_string();
        let values = input.variables.into_iter().flatten().map(|(_, value)| value.as_bytes());

        let mut all = Vec::new();
        for piece in input.pieces().chain(values) {
            all.extend(words(str::from_utf8(piece).ok()?));
        }
        all.sort_unstable();
        all.dedup();
        let digest = digest([own_digest, &maker, &variables].map(str::as_bytes).into_iter());
        let mut job = Self { digest, words: all };
        if NEVER_PUT_OFF.iter().any(|all| all.iter().all(|word| job.has_words_of(word))) {
            return None;
        }

        job.words.extend(words(&maker));
        job.words.sort_unstable();
        Some(job)
    }

    fn has_words_of(&self, text: &str) -> bool {
        words(text).all(|word| self.words.binary_search(&word).is_ok())
    }

    /// Whether its output may declare or name this object. Overlays and templates put names
    /// together, so the words of one may stand apart.
    pub fn may_name(&self, key: &Key) -> bool {
        self.has_words_of(&key.name)
            && (key.namespace == "default" || self.has_words_of(&key.namespace))
    }
}

/// The digests of the jobs that a preview needs. It puts off all others.
pub type Needed = BTreeSet<String>;

pub struct Output {
    pub text: String,
    /// It depends on nothing but the input.
    pub is_repeatable: bool,
}

impl Reader<'_> {
    pub fn puts_off(self, job: &Job) -> bool {
        self.needed.is_some_and(|needed| !needed.contains(&job.digest))
    }

    /// What `run` prints. That is nothing, for a job that is put off.
    pub fn output_of(
        self,
        input: &Input,
        findings: &mut Findings,
        run: impl FnOnce() -> Result<Output>,
    ) -> Result<Arc<str>> {
        let digest = digest(input.pieces());
        if self.needed.is_some()
            && let Some(job) = Job::of(self, input, &digest).filter(|job| self.puts_off(job))
        {
            findings.put_off.push(job.into());
            return Ok(Arc::default());
        }
        if let Some(output) = self.options.memo.output(&digest) {
            return Ok(output);
        }

        let Output { text, is_repeatable } = run()?;
        let text = Arc::<str>::from(text);
        if is_repeatable {
            self.options.memo.keep_output(digest, text.clone());
        }
        Ok(text)
    }
}
