//! Numbers with their nouns.

pub fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 {
        ""
    } else if noun.ends_with('s') {
        "es"
    } else {
        "s"
    };
    format!("{count} {noun}{ending}")
}

pub fn machines_are(count: impl std::fmt::Display) -> String {
    match count.to_string().as_str() {
        "1" => "1 machine is".to_owned(),
        count => format!("{count} machines are"),
    }
}

/// The first `most` items, and how many more there are.
pub fn abridged(items: &[String], most: usize, separator: &str) -> String {
    if items.len() <= most {
        return items.join(separator);
    }
    format!("{}{separator}and {} more", items[..most].join(separator), items.len() - most)
}
