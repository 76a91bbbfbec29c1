//! A plan for a pull request.
//! All that comes from the repository stands in code blocks, where it can do nothing.

use std::collections::BTreeMap;

use super::{Commits, clipped, headline, objects, pools};
use crate::plan::{Plan, PoolForecast};
use crate::text::printable;

const MAX_CHARTS: usize = 3;
const MAX_POINTS: usize = 24;
const MAX_REMARKS: usize = 20;
const MAX_REMARK_CHARS: usize = 300;

/// What a page that is too long gives up, in this order. Totals and losses stay throughout.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Without {
    Nothing,
    Diffs,
    HarmlessPools,
    MachineNames,
    PoolNames,
    ClusterNames,
}

/// At most `limit` bytes long, unless the names of the deleted Clusters and pools alone are longer.
pub fn plan(plan: &Plan, commits: &Commits, limit: usize) -> String {
    use Without::*;
    let mut pages = [Nothing, Diffs, HarmlessPools, MachineNames, PoolNames]
        .into_iter()
        .map(|it| page(plan, commits, it));
    pages.find(|page| page.len() <= limit).unwrap_or_else(|| page(plan, commits, ClusterNames))
}

pub fn failure(error: &str) -> String {
    let lines = remarks(error.lines().map(str::to_owned), Without::Diffs);
    format!(
        "### Remuda plan\n\n**The plan failed. What this change would do is unknown.**\n\n{}",
        fenced("text", &lines)
    )
}

fn page(plan: &Plan, commits: &Commits, without: Without) -> String {
    let totals: String =
        headline::lines(plan).iter().map(|line| format!("- **{line}**\n")).collect();
    let mut blocks = vec![format!("### Remuda plan\n\n{totals}")];
    if without > Without::Nothing {
        blocks.push("Shortened to fit a comment; the job's output has all of it.\n".to_owned());
    }

    let open = |heading: &str, language: &str, lines: Vec<String>| {
        if lines.is_empty() {
            None
        } else {
            Some(format!("#### {heading}\n\n{}", fenced(language, &lines)))
        }
    };
    let folded = |heading: &str, lines: Vec<String>| {
        if lines.is_empty() {
            return None;
        }
        let body = fenced("diff", &lines);
        Some(format!("<details><summary>{heading}</summary>\n\n{body}\n</details>\n"))
    };

    let edits = |is_prior: bool| {
        if without < Without::Diffs { objects::edits(plan, is_prior) } else { Vec::new() }
    };
    blocks.extend(open(
        "Errors",
        "text",
        remarks(plan.errors.iter().map(ToString::to_string), without),
    ));

    blocks.extend(open(
        "Deleted objects",
        "diff",
        objects::deletions(plan, without >= Without::MachineNames),
    ));
    blocks.extend(open("Stages", "text", super::stages::lines(plan)));
    blocks.extend(open("Held back", "text", remarks(super::holds(plan).into_iter(), without)));
    blocks.extend(open("Machines", "diff", machines(plan, false, without)));
    blocks.extend(open("Infrastructure", "diff", remarks(objects::infrastructure(plan), without)));

    let groups = pools::groups(plan, false);
    let rolling = groups
        .iter()
        .map(|group| group.0[0])
        .filter(|pool| pool.remove > 0 && pool.course.len() > 2);
    if without < Without::HarmlessPools {
        blocks.extend(rolling.take(MAX_CHARTS).map(chart));
    }

    blocks.extend(open(
        "Warnings",
        "text",
        remarks(plan.warnings.iter().map(|warning| warning.summary()), without),
    ));
    blocks.extend(folded("Changes to objects", edits(false)));
    blocks.extend(folded("Deleted later", remarks(objects::postponed(plan).into_iter(), without)));
    blocks.extend(folded(
        "Due even without this change",
        [machines(plan, true, without), edits(true)].concat(),
    ));

    blocks.extend(commits.head.as_ref().map(|head| match &commits.base {
        Some(base) => format!("<sub>Commit {head:.8}, merged into {base:.8}.</sub>\n"),
        None => format!("<sub>Commit {head:.8}.</sub>\n"),
    }));
    blocks.join("\n")
}

fn remarks(lines: impl Iterator<Item = String>, without: Without) -> Vec<String> {
    match without {
        Without::Nothing => lines.collect(),
        _ => clipped(
            lines.map(|line| printable(&line).chars().take(MAX_REMARK_CHARS).collect()).collect(),
            MAX_REMARKS,
        ),
    }
}

fn machines(plan: &Plan, is_prior: bool, without: Without) -> Vec<String> {
    let is_risky =
        |pool: &PoolForecast| pool.remove > 0 || pool.certainty == crate::plan::Certainty::Unknown;
    let mut groups = pools::groups(plan, is_prior);
    groups.retain(|group| without < Without::HarmlessPools || is_risky(group.0[0]));
    if without < Without::PoolNames {
        let blocks: Vec<Vec<String>> =
            groups.iter().map(|group| group.lines(without < Without::MachineNames)).collect();
        return blocks.join(&String::new());
    }

    let mut losses: BTreeMap<String, u64> = BTreeMap::new();
    for pool in groups.iter().flat_map(|group| &group.0) {
        *losses.entry(format!("{}/{}", pool.key.namespace, pool.cluster)).or_default() +=
            u64::from(pool.remove);
    }

    let mut losses: Vec<(String, u64)> = losses.into_iter().collect();
    losses.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let lines =
        losses.iter().map(|(cluster, count)| format!("- {cluster} loses {count}")).collect();
    clipped(lines, if without == Without::PoolNames { usize::MAX } else { MAX_REMARKS })
}

fn chart(pool: &PoolForecast) -> String {
    // Each point stands for a stretch of the rollout, and shows its extremes.
    let stretches = || pool.course.chunks(pool.course.len().div_ceil(MAX_POINTS));
    let totals: Vec<u32> =
        stretches().filter_map(|part| part.iter().map(|(total, _)| *total).max()).collect();
    let available: Vec<u32> =
        stretches().filter_map(|part| part.iter().map(|(_, count)| *count).min()).collect();
    let name: String = pool
        .key
        .path()
        .chars()
        .filter(|it| it.is_ascii_alphanumeric() || "-./".contains(*it))
        .collect();

    let size = r##"%%{init: {"xyChart": {"width": 640, "height": 300, "titleFontSize": 14}, "themeVariables": {"xyChart": {"plotColorPalette": "#9ec5e8, #1a7f37"}}}}%%"##;
    let steps: Vec<usize> = (0..totals.len()).collect();
    format!(
        "```mermaid\n{size}\nxychart-beta\n  title \"{name}: machines (bars), available (line)\"\n  x-axis \"step\" {steps:?}\n  \
         y-axis 0 --> {}\n  bar {totals:?}\n  line {available:?}\n```\n",
        pool.max_total + 1
    )
}

/// The fence is longer than any run of backticks inside, so nothing can close it early.
/// Bots look for slash commands at the start of any line, in a code block too.
fn fenced(language: &str, lines: &[String]) -> String {
    let text = format!("\n{}\n", printable(&lines.join("\n"))).replace("\n/", "\n /");
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}{text}{fence}\n")
}
