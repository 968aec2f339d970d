//! A trace as one HTML file that needs nothing else.
//!
//! All that came from a site travels as JSON, and the script puts it on the page as text. The page's own policy lets
//! that one script run and nothing load, so a slip there would still run none of the site's code.

use actiondex_snapshot::{Flags, Node, Rect};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Recording, SLOW_MS, Snapshot};

const SCRIPT: &str = include_str!("report.js");
const STYLE: &str = include_str!("report.css");
/// How many texts and fields are drawn of a page that has no screenshot.
const MOST_SHAPES: usize = 3000;
const MOST_ROWS: usize = 500;
const LONGEST_ROW: usize = 240;

impl Recording {
    /// The report. It states its own Content-Security-Policy; a server's header must allow [`Recording::policy`].
    pub fn html(&self) -> String {
        let data = json!({
            "summary": self.summary,
            "sha256": self.sha256,
            "params": self.params,
            "labels": self.labels,
            "steps": self.steps,
            "spans": self.spans,
            "events": self.events,
            "warnings": self.warnings,
            "offers": self.offers,
            "slowMs": SLOW_MS,
            "first": self.position_of(None).unwrap_or_default(),
            "pages": Vec::from_iter(self.snapshots.iter().map(page)),
        });
        format!(
            include_str!("report.html"),
            policy = Recording::policy(),
            style = STYLE,
            script = SCRIPT,
            data = data.to_string().replace('<', "\\u003c")
        )
    }

    /// The Content-Security-Policy under which a report works. It is the same for all.
    pub fn policy() -> String {
        let [script, style] = [SCRIPT, STYLE].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
        format!("default-src 'none'; img-src data:; script-src 'sha256-{script}'; style-src 'sha256-{style}'")
    }
}

fn page(snapshot: &Snapshot) -> Value {
    let rows = snapshot.rows.iter().take(MOST_ROWS).filter_map(|row| {
        let node = snapshot.page.get(row.node)?;
        let text: String = node.text().chars().take(LONGEST_ROW).collect();
        Some(json!({"text": text, "rect": node.rect(), "rejected": row.rejected}))
    });
    let is_drawn = |node: &Node<'_>| {
        let is_covered = |area: Rect| area.y <= node.rect().y && node.rect().bottom() <= area.bottom();
        (node.is_text() || matches!(node.tag(), "input" | "select" | "textarea" | "button") || node.has(Flags::POINTER))
            && node.is_seen()
            && !snapshot.screenshot.as_ref().is_some_and(|own| is_covered(own.area))
    };
    let shape = |node: Node<'_>| {
        let is_switch = matches!(node.attribute("type"), Some("radio" | "checkbox"));
        let own = Some(node.facts().text.as_str()).filter(|text| !text.is_empty() && !is_switch);
        json!({"rect": node.rect(), "text": own.or(node.attribute("placeholder")), "boxed": !node.is_text(), "struck": node.has(Flags::STRUCK)})
    };
    json!({
        "steps": snapshot.steps,
        "ms": snapshot.ms,
        "url": snapshot.url,
        "masked": snapshot.is_masked,
        "screenshot": snapshot.screenshot,
        "shapes": Vec::from_iter(snapshot.page.nodes().filter(is_drawn).take(MOST_SHAPES).map(shape)),
        "labels": snapshot.labels,
        "controls": snapshot.controls,
        "rows": Vec::from_iter(rows),
    })
}
