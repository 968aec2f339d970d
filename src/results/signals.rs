//! What a page says of its own state: blocked, broken, still loading, or without results.

use actiondex_snapshot::{Node, Term};

use super::rows::is_beside_the_point;
use crate::browser::Response;
use crate::domain::{Reason, Stop};
use crate::index::View;

const REFUSALS: [u16; 3] = [401, 403, 429];
/// A longer text, in bytes, is prose that may mention anything.
const LONGEST_NOTICE: usize = 240;

/// Whether the site turned us away. Ask only of a page that lacks what we came for: a form may have a "not a robot" box.
pub fn block(view: &View, response: &Response) -> Option<Stop> {
    let statuses = [Some(response.status), view.failed_request];
    if let Some(status) = statuses.into_iter().flatten().find(|status| REFUSALS.contains(status)) {
        return Some(Stop::new(Reason::Refused, format!("the site answered {status}")));
    }
    let said = |term| notice(view, term, |text| !text.lineage().any(Node::is_clickable));
    let challenge =
        said(Term::Blocked).or(view.lexicon.mentions(Term::Blocked, &view.title).then(|| view.title.clone()));
    let has_password = || view.page.nodes().any(|node| node.is_seen() && node.attribute("type") == Some("password"));
    match (challenge, said(Term::LogIn).filter(|_| has_password() || view.texts().count() < LONGEST_NOTICE / 8)) {
        (Some(text), _) => Some(Stop::new(Reason::Challenge, format!("the site asks whether we are human: {text:?}"))),
        (_, Some(text)) => Some(Stop::new(Reason::LogIn, format!("the site wants a log-in: {text:?}"))),
        _ => None,
    }
}

pub fn site_error(view: &View, response: &Response) -> Option<Stop> {
    if response.status >= 400 {
        return Some(Stop::new(Reason::SiteError, format!("the site answered {}", response.status)));
    }
    view.url.starts_with("chrome-error:").then(|| Stop::new(Reason::Unreachable, "the next page did not load"))
}

/// The first short text that holds the term.
pub fn notice(view: &View, term: Term, counts: impl Fn(Node<'_>) -> bool) -> Option<String> {
    let lines = view.page.root()?.lines();
    let is_it = |line: &actiondex_snapshot::Line<'_>| {
        line.text.len() <= LONGEST_NOTICE
            && view.lexicon.mentions(term, &line.text)
            && line.parts.iter().any(|&(_, text)| counts(text) && !is_beside_the_point(text))
    };
    lines.into_iter().find(is_it).map(|line| line.text)
}

/// A progress bar, a spinner, a skeleton or a word that says that more is on its way.
pub fn indicator(view: &View, is_fresh: impl Fn(Node<'_>) -> bool) -> Option<Node<'_>> {
    let lexicon = &view.lexicon;
    let is_unfinished = |node: Node<'_>| {
        let number = |name| node.attribute(name).and_then(|value| value.parse::<f32>().ok());
        let (now, most) = (number("aria-valuenow").or(number("value")), number("aria-valuemax").or(number("max")));
        now.is_none_or(|now| now < most.unwrap_or(if node.tag() == "progress" { 1.0 } else { 100.0 }))
    };
    let says_so = |text: &str| {
        let is_trailing = text.trim_end().ends_with("...") || text.trim_end().ends_with('…');
        lexicon.says(Term::Loading, text) || is_trailing && lexicon.mentions(Term::Loading, text)
    };
    view.page.nodes().filter(|node| node.is_seen() && node.rect().area() > 0.0).find(|&node| {
        if node.is_text() {
            return is_fresh(node) && says_so(&node.facts().text) && !is_beside_the_point(node);
        }
        let is_bar = (node.role() == "progressbar" || node.tag() == "progress") && is_unfinished(node);
        let is_blank = || node.tag() != "img" && node.texts().next().is_none() && lexicon.is_coded(Term::Loading, node);
        node.affirms("aria-busy") || is_fresh(node) && (is_bar || is_blank()) && !is_beside_the_point(node)
    })
}
