//! An error or a warning, with the place in the repository that it is about.

use std::collections::BTreeSet;
use std::fmt;

use super::secrecy;
use crate::object::Key;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: String,
    pub line: Option<usize>,
    /// The line as it is in the repository, with any secret masked.
    pub excerpt: Option<String>,
}

impl Place {
    pub fn file(path: &str) -> Self {
        Self { file: path.to_owned(), line: None, excerpt: None }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(out, "{}:{line}", self.file),
            None => write!(out, "{}", self.file),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub place: Option<Place>,
    pub object: Option<Key>,
    pub message: String,
}

impl Problem {
    pub fn general(message: impl Into<String>) -> Self {
        Self { place: None, object: None, message: message.into() }
    }

    pub fn at(place: Place, message: impl Into<String>) -> Self {
        Self { place: Some(place), ..Self::general(message) }
    }

    pub fn in_file(path: &str, message: impl Into<String>) -> Self {
        Self::at(Place::file(path), message)
    }

    pub fn about(object: &Key, message: impl Into<String>) -> Self {
        Self { object: Some(object.clone()), ..Self::general(message) }
    }

    pub fn conceal(&mut self, secrets: &BTreeSet<String>) {
        let names = self.object.iter_mut().flat_map(|key| [&mut key.namespace, &mut key.name]);
        let excerpt = self.place.iter_mut().flat_map(|place| &mut place.excerpt);
        for text in names.chain(excerpt).chain([&mut self.message]) {
            *text = secrecy::conceal(text, secrets);
        }
    }

    /// The problem on one line, without its excerpt.
    pub fn summary(&self) -> String {
        let place = self.place.iter().map(Place::to_string);
        let parts: Vec<String> = place.chain(self.object.iter().map(Key::to_string)).collect();
        if parts.is_empty() {
            self.message.clone()
        } else {
            format!("{}: {}", parts.join(": "), self.message)
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.summary())?;
        if let Some(Place { line: Some(line), excerpt: Some(excerpt), .. }) = &self.place {
            write!(out, "\n{line:>6} | {excerpt}")?;
        }
        Ok(())
    }
}

/// Every problem that was found, as one error.
#[derive(Clone, Debug, PartialEq)]
pub struct Problems(pub Vec<Problem>);

impl fmt::Display for Problems {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<String> = self.0.iter().map(Problem::to_string).collect();
        write!(out, "{}", lines.join("\nerror: "))
    }
}

impl std::error::Error for Problems {}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

/// "; did you mean …?" if one of `known` is a near miss, else nothing.
pub fn suggestion<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let distance = |name: &str| strsim::osa_distance(&given.to_lowercase(), &name.to_lowercase());
    let near = known.into_iter().map(|name| (distance(name), name)).min();
    near.filter(|(distance, _)| *distance <= (given.len() / 3).clamp(1, 3))
        .map_or_else(String::new, |(_, name)| format!("; did you mean `{name}`?"))
}
