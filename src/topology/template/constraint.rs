//! Versions and constraints on them, by the rules of Sprig's `semverCompare`.

use std::cmp::Ordering;
use std::sync::LazyLock;

use regex::Regex;
use semver::{BuildMetadata, Prerelease, Version};

use super::Failure;

const VERSION: &str = r"v?([0-9]+)(?:\.([0-9]+|[xX*]))?(?:\.([0-9]+|[xX*]))?(?:-([-.0-9A-Za-z]+))?(?:\+([-.0-9A-Za-z]+))?";

static WHOLE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(&format!("^{VERSION}$")).ok());
static TERM: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^[\s,]*(!=|>=|=>|<=|=<|~>|[=<>~^])?\s*([^\s,]+)[\s,]*").ok());

/// A version, and how many of its three numbers are given.
pub fn parse(text: &str) -> Option<(Version, usize)> {
    let found = WHOLE.as_ref()?.captures(text)?;
    let part = |index: usize| found.get(index).map_or("", |it| it.as_str());
    let numbers: Vec<u64> = (1..=3).map_while(|index| part(index).parse().ok()).collect();
    let number = |index: usize| numbers.get(index).copied().unwrap_or_default();

    let version = Version {
        pre: Prerelease::new(part(4)).ok()?,
        build: BuildMetadata::new(part(5)).ok()?,
        ..Version::new(number(0), number(1), number(2))
    };
    Some((version, numbers.len()))
}

pub fn is_met(constraint: &str, version: &Version) -> Result<bool, Failure> {
    let unsupported =
        || Failure::Unsupported("this form of constraint in `semverCompare`".to_owned());
    let mut is_met = false;
    for choice in constraint.split("||") {
        let range = choice.split_once(" - ").map(|(low, high)| format!(">={low} <={high}"));
        let mut rest = range.as_deref().unwrap_or(choice);
        let mut terms = Vec::new();
        while !rest.is_empty() || terms.is_empty() {
            let found =
                TERM.as_ref().and_then(|term| term.captures(rest)).ok_or_else(unsupported)?;
            let bound = parse(&found[2]).ok_or_else(unsupported)?;
            terms.push((found.get(1).map_or("=", |it| it.as_str()), bound));
            rest = &rest[found[0].len()..];
        }

        // A pre-release meets only a constraint that has one.
        let mut holds =
            version.pre.is_empty() || terms.iter().any(|(_, (it, _))| !it.pre.is_empty());
        for (operator, (bound, given)) in &terms {
            holds &= meets(version, operator, bound, *given).ok_or_else(unsupported)?;
        }
        is_met |= holds;
    }
    Ok(is_met)
}

fn meets(version: &Version, operator: &str, bound: &Version, given: usize) -> Option<bool> {
    let whole = version.cmp_precedence(bound);
    let leading = |count: usize| {
        let [ours, theirs] = [version, bound].map(|it| [it.major, it.minor]);
        ours[..count].cmp(&theirs[..count])
    };
    let stated: Ordering = if given == 3 { whole } else { leading(given) };

    Some(match operator {
        "=" => stated.is_eq() && whole.is_ge(),
        "!=" if version.pre.is_empty() && bound.pre.is_empty() => stated.is_ne(),
        ">" => stated.is_gt(),
        "<" => whole.is_lt(),
        ">=" | "=>" => whole.is_ge(),
        "<=" | "=<" => stated.is_le(),
        "~" | "~>" | "^" if (bound.major, bound.minor) == (0, 0) => return None,
        "^" if bound.major == 0 => whole.is_ge() && leading(2).is_eq(),
        "~" | "~>" => whole.is_ge() && leading(given.min(2)).is_eq(),
        "^" => whole.is_ge() && leading(1).is_eq(),
        _ => return None,
    })
}
