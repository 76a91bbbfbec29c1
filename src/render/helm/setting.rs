//! One value for one path, which helm itself reads, as it reads `--set`.

use anyhow::{Result, ensure};

use super::Files;

pub struct Setting {
    path: String,
    pub value: String,
    /// `None` for a string that is taken as it is.
    flag: Option<&'static str>,
}

impl Setting {
    pub fn literal(path: &str, value: &str) -> Self {
        Self { path: path.to_owned(), value: value.to_owned(), flag: None }
    }

    /// `text` may have escapes, or be a list in braces. With `is_string` it is no number or switch.
    pub fn parsed(path: &str, text: &str, is_string: bool) -> Self {
        let is_typed = !is_string
            && (text.parse::<i64>().is_ok()
                || ["true", "false", "null"].contains(&&*text.to_lowercase()));
        match unescaped(text).filter(|_| !is_typed && !text.starts_with('{')) {
            // It may be a credential, so it is kept off the command line.
            Some(plain) if plain == text || is_string || plain.parse::<i64>().is_err() => {
                Self::literal(path, &plain)
            }
            _ => Self {
                flag: Some(if is_string { "--set-string" } else { "--set" }),
                ..Self::literal(path, text)
            },
        }
    }

    pub fn argument(&self, files: &mut Files) -> Result<String> {
        let Self { path, value, flag } = self;
        // Either would let it name a file of this machine.
        ensure!(
            !path.contains(['=', ',']) && !path.ends_with('\\'),
            "the path `{path}` of a value has a `=` or a `,`; give it among the values instead"
        );
        if let Some(flag) = flag {
            return Ok(format!("{flag}={path}={value}"));
        }
        let file = format!("value-{}", files.len());
        files.push((file.clone(), value.clone().into_bytes()));
        Ok(format!("--set-file={path}={file}"))
    }
}

/// `None` if a comma ends the value early.
fn unescaped(text: &str) -> Option<String> {
    let mut letters = text.chars();
    let mut plain = String::new();
    while let Some(letter) = letters.next() {
        match letter {
            ',' => return None,
            '\\' => plain.extend(letters.next()),
            _ => plain.push(letter),
        }
    }
    Some(plain)
}
