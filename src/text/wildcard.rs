//! The shell's `${V#pattern}` and `${V%pattern}`, with `*`, `?` and `[a-z]`.

enum Token {
    Many,
    One { ranges: Vec<(char, char)>, negated: bool },
}

pub fn trim_start(value: &str, pattern: &str, longest: bool) -> String {
    let length = matched_length(&tokens(pattern), value.chars(), longest);
    value.chars().skip(length).collect()
}

pub fn trim_end(value: &str, pattern: &str, longest: bool) -> String {
    let mut reversed = tokens(pattern);
    reversed.reverse();
    let length = matched_length(&reversed, value.chars().rev(), longest);
    value.chars().take(value.chars().count() - length).collect()
}

fn tokens(pattern: &str) -> Vec<Token> {
    let literal =
        |character: char| Token::One { ranges: vec![(character, character)], negated: false };
    let mut tokens = Vec::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        tokens.push(match character {
            '*' => Token::Many,
            '?' => Token::One { ranges: Vec::new(), negated: true },
            '\\' => literal(characters.next().unwrap_or('\\')),
            '[' if let Some((members, rest)) = characters.as_str().split_once(']') => {
                characters = rest.chars();
                class(members)
            }
            _ => literal(character),
        });
    }
    tokens
}

fn class(members: &str) -> Token {
    let listed: Vec<char> = members.strip_prefix(['^', '!']).unwrap_or(members).chars().collect();
    let mut ranges = Vec::new();
    let mut rest = listed.as_slice();
    while let [low, '-', high, tail @ ..] | [low @ high, tail @ ..] = rest {
        ranges.push((*low, *high));
        rest = tail;
    }
    Token::One { ranges, negated: members.starts_with(['^', '!']) }
}

/// How many leading characters the tokens match, or 0. All ways of matching advance together, so no
/// pattern is slow.
fn matched_length(
    tokens: &[Token],
    characters: impl Iterator<Item = char>,
    longest: bool,
) -> usize {
    let skip_stars = |mut reached: Vec<bool>| {
        for (index, token) in tokens.iter().enumerate() {
            reached[index + 1] |= reached[index] && matches!(token, Token::Many);
        }
        reached
    };
    let mut reached = skip_stars((0..=tokens.len()).map(|index| index == 0).collect());
    let mut best = if reached[tokens.len()] { Some(0) } else { None };

    for (character, length) in characters.zip(1..) {
        if best.is_some() && !longest {
            break;
        }
        let mut next = vec![false; reached.len()];
        for (index, token) in tokens.iter().enumerate().filter(|(index, _)| reached[*index]) {
            match token {
                Token::Many => next[index] = true,
                Token::One { ranges, negated } => {
                    next[index + 1] |=
                        ranges.iter().any(|(low, high)| (*low..=*high).contains(&character))
                            != *negated;
                }
            }
        }

        reached = skip_stars(next);
        if reached[tokens.len()] {
            best = Some(length);
        }
    }
    best.unwrap_or(0)
}
