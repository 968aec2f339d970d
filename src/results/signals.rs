//! What a page says of its own state: blocked, broken, or without results.

use actiondex_snapshot::{Flags, Node, Term};

use super::rows::is_beside_the_point;
use crate::browser::Response;
use crate::domain::dates::dates_in;
use crate::domain::{Reason, Stop};
use crate::index::View;
use crate::widgets::count_before;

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
        (Some(text), _) => {
            Some(Stop::new(Reason::Challenge, format!("the site asks whether we are human: \"{text}\"")))
        }
        (_, Some(text)) => Some(Stop::new(Reason::LogIn, format!("the site wants a log-in: \"{text}\""))),
        _ => None,
    }
}

/// As [`block`], for a page that has offers: they may be a backdrop.
pub fn challenge_over(view: &View, response: &Response) -> Option<Stop> {
    let is_covered =
        notice(view, Term::Blocked, |text| text.lineage().any(|outer| outer.has(Flags::FLOATING))).is_some();
    (is_covered || REFUSALS.contains(&response.status)).then(|| block(view, response)).flatten()
}

/// Why a page lacks what we came for, where that is the site's doing.
pub fn turned_away(view: &View, response: &Response) -> Option<Stop> {
    block(view, response).or_else(|| site_error(view, response))
}

pub fn site_error(view: &View, response: &Response) -> Option<Stop> {
    if response.status >= 400 {
        return Some(Stop::new(Reason::SiteError, format!("the site answered {}", response.status)));
    }
    view.url.starts_with("chrome-error:").then(|| Stop::new(Reason::Unreachable, "the next page did not load"))
}

/// A page may say "no flights" when it failed to load them, or when its own filters hide them.
pub fn check_none(view: &View, none: &str, counts: impl Fn(Node<'_>) -> bool) -> Result<(), Stop> {
    if let Some(text) = notice(view, Term::Trouble, &counts) {
        return Err(Stop::new(Reason::SiteError, format!("the site says \"{text}\"")));
    }
    let after = view.texts().skip_while(|text| !none.contains(text.facts().text.trim())).filter(|&text| counts(text));
    let mut texts =
        after.take(3).map(|text| text.element().text()).filter(|text| dates_in(text, &view.locale).is_empty());
    match texts.find(|text| count_before(&view.lexicon, Term::Results, text) > Some(0)) {
        Some(text) => Err(Stop::new(Reason::Partial, format!("the page shows no offers, but says \"{text}\""))),
        None => Ok(()),
    }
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
