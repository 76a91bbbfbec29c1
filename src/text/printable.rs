//! Others' text, made safe for a terminal or a log.

/// Text from a repository or a server, with nothing left in it that could move a cursor or reorder
/// a line.
pub fn printable(text: &str) -> String {
    let is_unsafe = |letter: char| {
        letter.is_control() && letter != '\n'
            || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars()
        .flat_map(
            |letter| {
                if is_unsafe(letter) { letter.escape_default().collect() } else { vec![letter] }
            },
        )
        .collect()
}
