//! A plan as one page that needs nothing else: no script, and no request.

mod markup;

use self::markup::Markup;
use super::{Commits, headline, objects, pools, stages};
use crate::plan::{Plan, PoolForecast};
use crate::text::plural::counted;

/// The colours and type that the console has too.
pub const THEME: &str = include_str!("theme.css");
const STYLE: &str = include_str!("plan.css");
const HEAD: &str = r#"<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<title>Remuda plan</title>"#;

/// A group with more pools than this is folded.
const MOST_OPEN: usize = 10;
const MOST_BARS: usize = 40;

pub fn plan(plan: &Plan, commits: &Commits) -> String {
    let origin = match (&commits.head, &commits.base) {
        (Some(head), Some(base)) => format!("Commit {head:.8}, merged into {base:.8}"),
        (Some(head), None) => format!("Commit {head:.8}"),
        (None, _) => "The working folder".to_owned(),
    };
    let title = Markup::text("Remuda plan").within("h1");
    let totals = list(headline::lines(plan)).within(r#"div class="card totals""#);

    let errors = list(plan.errors.iter().map(ToString::to_string));
    let warnings = list(plan.warnings.iter().map(|warning| warning.summary()));
    let prior = machines(plan, true).and(diff(&objects::edits(plan, true)));
    let parts = [
        title.and(Markup::text(&origin).within(r#"p class="muted""#)).within("header"),
        totals,
        section("Errors", framed(errors, r#"div class="card bad""#)),
        section("Deleted objects", diff(&objects::deletions(plan, false))),
        section("Stages", journey(plan)),
        section("Held back", framed(list(super::holds(plan)), r#"div class="card warn""#)),
        section("Machines", machines(plan, false)),
        section("Warnings", framed(warnings, r#"div class="card warn""#)),
        section("Changes to objects", diff(&objects::edits(plan, false))),
        section("Deleted later", framed(list(objects::postponed(plan)), r#"div class="card""#)),
        section("Due even without this change", prior),
    ];

    let body = Markup::from_iter(parts).within("main").into_string();
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<head>\n{HEAD}\n<style>\n{THEME}{STYLE}</style>\n</head>\n\
         <body>\n{body}\n</body>\n</html>\n"
    )
}

/// Nothing stays nothing.
fn framed(content: Markup, tag: &'static str) -> Markup {
    if content.is_empty() { content } else { content.within(tag) }
}

fn section(heading: &str, content: Markup) -> Markup {
    if content.is_empty() {
        return content;
    }
    Markup::text(heading).within("h2").and(content).within("section")
}

fn list(lines: impl IntoIterator<Item = String>) -> Markup {
    framed(lines.into_iter().map(|line| Markup::text(line.trim()).within("li")).collect(), "ul")
}

fn diff(lines: &[String]) -> Markup {
    let line = |line: &String| {
        Markup::text(line).within(match line.chars().next() {
            Some('-') => r#"div class="removed""#,
            Some('+') => r#"div class="added""#,
            Some(' ') => "div",
            _ => r#"div class="subject""#,
        })
    };
    framed(lines.iter().map(line).collect(), r#"div class="card diff""#)
}

fn journey(plan: &Plan) -> Markup {
    let card = |(leg, number)| {
        let mut lines = stages::leg(leg, number).into_iter();
        let heading = Markup::text(&lines.next().unwrap_or_default()).within("h3");
        heading.and(list(lines)).within(r#"div class="card""#)
    };
    let cards = framed(plan.stages.iter().zip(1..).map(card).collect(), r#"div class="stages""#);
    if cards.is_empty() {
        return cards;
    }
    cards.and(Markup::text(stages::NOT_STAGED).within(r#"p class="muted""#))
}

fn machines(plan: &Plan, is_prior: bool) -> Markup {
    let card = |group: &pools::Group| {
        let first = group.0[0];
        let (heading, lead) = match group.0.len() {
            1 => (first.key.to_string(), ""),
            count => (counted(count, &first.key.kind.name), "first at "),
        };
        let rows: Markup = group.0.iter().map(|it| pool(it, group.0.len() > 1)).collect();
        let rows = if group.0.len() > MOST_OPEN {
            Markup::text("Each pool and its machines").within("summary").and(rows).within("details")
        } else {
            rows
        };

        let causes = list(pools::reasons(plan, first, lead));
        Markup::text(&heading).within("h3").and(causes).and(rows).within(r#"div class="card""#)
    };
    pools::groups(plan, is_prior).iter().map(card).collect()
}

fn pool(pool: &PoolForecast, is_named: bool) -> Markup {
    let name =
        if is_named { Markup::text(&pool.key.path()).within("h4") } else { Markup::default() };
    let facts = list(pools::counts(pool).into_iter().chain(pools::drain(pool)));
    let removals = pool.removals.iter().map(|it| {
        Markup::text(&format!("- {} ({})", it.machine, it.reason)).within(r#"div class="removed""#)
    });
    let text = name.and(facts).and(framed(removals.collect(), r#"div class="diff""#));
    text.within("div").and(chart(pool)).within(r#"div class="pool""#)
}

/// Each bar stands for a stretch of the rollout, and shows its extremes.
fn chart(pool: &PoolForecast) -> Markup {
    if pool.remove == 0 || pool.course.len() < 3 {
        return Markup::default();
    }
    let stretches = pool.course.chunks(pool.course.len().div_ceil(MOST_BARS));
    let width = 100.0 / stretches.len() as f64;
    let percent = |share: f64| format!("{share:.1}%");
    let height = |count: u32| f64::from(count) * 100.0 / f64::from(pool.max_total.max(1));
    let bar = |tag: &'static str, index: usize, count: Option<u32>| {
        let height = height(count.unwrap_or_default());
        let sides = [
            ("x", width * (index as f64 + 0.1)),
            ("y", 100.0 - height),
            ("width", width * 0.8),
            ("height", height),
        ];
        Markup::default().with_values(tag, &sides.map(|(name, share)| (name, percent(share))))
    };

    let bars = stretches.enumerate().map(|(index, stretch)| {
        let all = bar(r#"rect class="all""#, index, stretch.iter().map(|step| step.0).max());
        all.and(bar(r#"rect class="available""#, index, stretch.iter().map(|step| step.1).min()))
    });
    let level = percent(100.0 - height(pool.min_available));
    let floor = Markup::default().with_values(
        r#"line class="floor" x1="0" x2="100%""#,
        &[("y1", level.clone()), ("y2", level)],
    );

    let caption = format!(
        "Step by step: available (filled), all (outlined), and the floor of {} (dashed)",
        pool.min_available
    );
    let picture =
        bars.collect::<Markup>().and(floor).within(r#"svg class="chart" aria-hidden="true""#);
    picture.and(Markup::text(&caption).within("figcaption")).within("figure")
}
