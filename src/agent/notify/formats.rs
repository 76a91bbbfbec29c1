//! A notice as each kind of receiver takes it. Text from Git stays text, and mentions nobody.

use serde_json::{Value, json};

use crate::plan::Agent;
use crate::plan::records::history::Notice;
use crate::text::printable;

/// Slack takes 3,000 in a section.
const MAX_LINE_CHARS: usize = 550;

/// The same each time that a notice is sent.
pub fn id(agent: &Agent, notice: &Notice) -> String {
    format!("{}-{}", agent.name(), notice.number)
}

/// The headline comes first.
fn lines(agent: &Agent, notice: &Notice) -> Vec<String> {
    let stage = notice.stage.as_ref().map_or_else(String::new, |stage| format!(" (stage {stage})"));
    let headline = format!("{}: {}{stage}", agent.name(), notice.summary);
    let commit = notice
        .commit
        .as_ref()
        .map(|it| format!("Commit {:.8} by {}: {}", it.id, it.author, it.subject));

    // A chat makes a mention of `@here`, but not with a zero-width space in it.
    let inert = |line: &String| {
        printable(line).chars().take(MAX_LINE_CHARS).collect::<String>().replace('@', "@\u{200b}")
    };
    [headline].iter().chain(&commit).chain(&notice.details).map(inert).collect()
}

pub fn slack(agent: &Agent, notice: &Notice) -> Value {
    let escaped =
        |line: String| line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let lines: Vec<String> = lines(agent, notice).into_iter().map(escaped).collect();
    let section = |line: &String| json!({"type": "section", "text": {"type": "plain_text", "text": line, "emoji": false}});
    json!({"text": lines.first(), "mrkdwn": false, "blocks": lines.iter().map(section).collect::<Value>()})
}

/// An Adaptive Card, for a Workflows webhook. A TextRun is not read as Markdown.
pub fn teams(agent: &Agent, notice: &Notice) -> Value {
    let block = |(index, line): (usize, String)| {
        let weight = if index == 0 { "Bolder" } else { "Default" };
        let text = line.replace('<', "<\u{200b}");
        json!({"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text, "weight": weight}]})
    };
    let card = json!({
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.4",
        "body": lines(agent, notice).into_iter().enumerate().map(block).collect::<Value>(),
    });
    json!({"type": "message", "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}]})
}

pub fn cloud_event(agent: &Agent, notice: &Notice) -> Value {
    let Notice { kind, time, commit, stage, summary, details, approval, .. } = notice;
    json!({
        "specversion": "1.0",
        "id": id(agent, notice),
        "source": format!("/remuda/{}", agent.name()),
        "type": format!("dev.remuda.{}", json!(kind).as_str().unwrap_or_default()),
        "time": time,
        "datacontenttype": "application/json",
        "data": {
            "summary": summary,
            "details": details,
            "commit": commit.as_ref().map(|commit| &commit.id),
            "author": commit.as_ref().map(|commit| &commit.author),
            "subject": commit.as_ref().map(|commit| &commit.subject),
            "stage": stage,
            "approval": approval,
        },
    })
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::desired::Commit;
    use crate::plan::records::history::NoticeKind;

    #[test]
    fn the_longest_notice_fits_each_service_and_mentions_nobody() {
        let loud = "<!channel> <@U1> @here <at>Ann</at> ".to_owned() + &"&\u{1f40e}".repeat(5000);
        for text in [loud, "&".repeat(5000), "\u{1f40e}".repeat(5000)] {
            let commit = Commit {
                id: "a".repeat(40),
                subject: text.clone(),
                author: "A".into(),
                seconds: 0,
            };
            let notice = Notice::new(NoticeKind::Stalled, text.clone(), Timestamp::UNIX_EPOCH);
            let notice = Notice { commit: Some(commit), ..notice.with_details(&vec![text; 100]) };
            let (slack, teams) =
                (slack(&Agent::default(), &notice), teams(&Agent::default(), &notice));

            let blocks = slack["blocks"].as_array().unwrap();
            assert!(
                blocks.len() <= 50 && teams.to_string().len() < 28_000,
                "{}",
                teams.to_string().len()
            );
            assert!(
                blocks
                    .iter()
                    .all(|it| it["text"]["text"].as_str().unwrap().chars().count() <= 3000)
            );
            for mention in ["<!channel", "<@U1", "@here", "<at>"] {
                assert!(!format!("{slack}{teams}").contains(mention), "{mention}");
            }
        }
    }
}
