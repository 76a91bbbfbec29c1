//! The words with which people switch something on or off.

const ON: [&str; 7] = ["", "true", "yes", "y", "on", "1", "enabled"];
const OFF: [&str; 6] = ["false", "no", "n", "off", "0", "disabled"];

/// `None` for a word that is neither.
pub fn read(word: &str) -> Option<bool> {
    let is_among =
        |words: &[&str]| words.iter().any(|known| known.eq_ignore_ascii_case(word.trim()));
    if is_among(&ON) {
        Some(true)
    } else if is_among(&OFF) {
        Some(false)
    } else {
        None
    }
}
