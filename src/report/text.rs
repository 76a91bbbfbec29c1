//! A plan for a terminal.

use anstyle::{AnsiColor, Style};

use super::{headline, objects, pools};
use crate::plan::Plan;
use crate::text::printable;

pub fn plan(plan: &Plan, has_colour: bool) -> String {
    let block = |lines: Vec<String>, style: Option<Style>| -> String {
        let paint = |line: &str| {
            let style = style.unwrap_or_else(|| match line.chars().next() {
                Some('-') => AnsiColor::Red.on_default(),
                Some('+') => AnsiColor::Green.on_default(),
                Some(' ') => Style::new(),
                _ => Style::new().bold(),
            });
            if has_colour { format!("{style}{line}{style:#}\n") } else { format!("{line}\n") }
        };
        printable(&lines.join("\n")).lines().map(paint).collect()
    };

    let yellow = Some(AnsiColor::Yellow.on_default());
    let part = |is_prior: bool| -> Vec<String> {
        let machines = pools::groups(plan, is_prior).into_iter().map(|group| group.lines(true));
        machines
            .chain([objects::edits(plan, is_prior)])
            .map(|lines| block(lines, None))
            .filter(|it| !it.is_empty())
            .collect()
    };

    let mut blocks = vec![
        block(headline::lines(plan), None),
        block(objects::deletions(plan, false), None),
        block(super::stages::lines(plan), None),
        block(super::holds(plan).iter().map(|line| format!("held: {line}")).collect(), yellow),
    ];
    blocks.extend(part(false));

    let prior = part(true);
    if !prior.is_empty() {
        blocks.push(block(vec!["Due even without this change:".to_owned()], yellow));
    }

    blocks.extend(prior);
    blocks.push(block(
        objects::postponed(plan).iter().map(|line| format!("later: {line}")).collect(),
        Some(Style::new()),
    ));
    blocks.push(block(
        plan.warnings.iter().map(|warning| format!("warning: {}", warning.summary())).collect(),
        yellow,
    ));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}
