//! A plan for a pull request. All that comes from the repository stands in code blocks, where it can do nothing.

use super::{fields, headline, outlook, printable, title};
use crate::plan::Plan;

pub fn plan(plan: &Plan) -> String {
    let mut page = format!(
        "### Remuda plan\n\n{}\n",
        headline(plan).iter().map(|line| format!("- **{line}**\n")).collect::<String>()
    );
    let mut section =
        |heading: &str, language: &str, lines: Vec<String>, is_folded: bool| match (lines.is_empty(), is_folded) {
            (true, _) => {}
            (_, true) => {
                page +=
                    &format!("<details><summary>{heading}</summary>\n\n{}\n</details>\n\n", fenced(language, &lines))
            }
            (_, false) => page += &format!("#### {heading}\n\n{}\n", fenced(language, &lines)),
        };
    section("Errors", "text", plan.errors.iter().map(ToString::to_string).collect(), false);
    section("Held back", "text", plan.held.iter().map(|hold| hold.message.clone()).collect(), false);
    section("Deleted objects", "text", plan.deletions().map(title).collect(), false);
    let indented = |line: String| if line.starts_with('-') { line } else { format!("  {line}") };
    let pools = plan
        .pools
        .iter()
        .flat_map(|pool| [pool.key.to_string()].into_iter().chain(outlook(pool).into_iter().map(indented)));
    section("Machines", "diff", pools.collect(), false);
    section("Warnings", "text", plan.warnings.iter().map(|warning| warning.summary()).collect(), false);
    let changes = plan
        .changes
        .iter()
        .flat_map(|change| [title(change)].into_iter().chain(change.fields.iter().flat_map(fields::lines)));
    section("Changes to objects", "diff", changes.collect(), true);
    page.trim_end().to_owned() + "\n"
}

/// The fence is longer than any run of backticks inside, so nothing can close it early.
fn fenced(language: &str, lines: &[String]) -> String {
    let text = printable(&lines.join("\n"));
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_block_or_move_the_cursor() {
        let block = fenced("text", &["````".into(), "@team\r/merge\u{1b}[2J".into()]);
        assert_eq!(block, "`````text\n````\n@team\\r/merge\\u{1b}[2J\n`````\n");
    }
}
