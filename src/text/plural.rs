//! Numbers with their nouns.

pub fn counted(count: usize, noun: &str) -> String {
    if count != 1
        && let Some(stem) = noun.strip_suffix('y').filter(|it| !it.ends_with(['a', 'e', 'o', 'u']))
    {
        return format!("{count} {stem}ies");
    }
    let is_plural_already = noun.ends_with('s') && !noun.ends_with("ss") && !noun.ends_with("us");
    let ending = if count == 1 || is_plural_already {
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
