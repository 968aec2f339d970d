//! The signs by which a page shows that more is on its way.

use actiondex_snapshot::{Flags, Node, NodeId, Term};

use super::more::is_progress;
use super::rows::is_beside_the_point;
use crate::domain::dates::dates_in;
use crate::index::{Epoch, View};
use crate::widgets::numbers;

/// A taller box, in pixels, is no progress bar.
const TALLEST_BAR: f32 = 30.0;

pub enum Sign {
    /// A progress bar, a skeleton, or a word.
    Sure(NodeId),
    /// Something moves or is a placeholder, which may be decoration.
    Likely,
}

/// `rows` are those with a price. A saved page keeps for ever the placeholders of its pictures.
pub fn sign(view: &View, epoch: Epoch, rows: &[NodeId], is_saved: bool) -> Option<Sign> {
    let lexicon = &view.lexicon;
    let trails_off = |text: &str| text.trim_end().ends_with("...") || text.trim_end().ends_with('…');
    let says_so =
        |text: &str| lexicon.says(Term::Loading, text) || trails_off(text) && lexicon.mentions(Term::Loading, text);
    let mut found = None;
    for node in view.page.nodes().filter(|node| node.is_seen() && node.rect().area() > 0.0) {
        let (is_fresh, is_blank) = (epoch.precedes(node), || node.tag() != "img" && node.texts().next().is_none());
        let is_placeholder =
            || (node.affirms("aria-busy") || is_fresh && lexicon.is_coded(Term::Loading, node)) && is_blank();
        let is_sure = match () {
            () if node.is_text() && is_fresh && says_so(&node.facts().text) => true,
            () if node.is_text() => {
                let is_aside = || {
                    node.lineage().any(|outer| outer.is_clickable() || rows.contains(&outer.id()))
                        || is_beside_the_point(node)
                };
                let text = &node.facts().text;
                let hints = || trails_off(text) || lexicon.mentions(Term::Loading, text);
                found = found.or((is_fresh && hints() && !is_aside()).then_some(Sign::Likely));
                continue;
            }
            () if node.role() == "progressbar" || node.tag() == "progress" => is_fresh && is_unfinished(node),
            () if node.affirms("aria-busy") && !is_blank() => true,
            () if is_placeholder() => false,
            () if is_fresh && node.has(Flags::ANIMATED) && is_blank() => {
                found = found.or((!is_beside_the_point(node)).then_some(Sign::Likely));
                continue;
            }
            () => continue,
        };
        let is_in_row = || node.lineage().any(|outer| rows.contains(&outer.id()));
        if !is_sure && !is_placeholder() || is_beside_the_point(node) {
            continue;
        } else if is_sure && (node.is_text() || !is_in_row()) || !is_sure && !is_saved && !is_in_row() {
            return Some(Sign::Sure(node.id()));
        }
        found = Some(Sign::Likely);
    }
    found.or_else(|| shows_progress(view, epoch, rows).then_some(Sign::Likely))
}

fn is_unfinished(bar: Node<'_>) -> bool {
    let number = |name| bar.attribute(name).and_then(|value| value.parse::<f32>().ok());
    let (now, most) = (number("aria-valuenow").or(number("value")), number("aria-valuemax").or(number("max")));
    now.is_none_or(|now| now < most.unwrap_or(if bar.tag() == "progress" { 1.0 } else { 100.0 }))
}

/// Whether the page shows progress without saying so: a bar part of the way along its track, or "14 of 31 sites".
fn shows_progress(view: &View, epoch: Epoch, rows: &[NodeId]) -> bool {
    const FEWEST_SOURCES: u32 = 6;
    const MOST_SOURCES: u32 = 1000;
    const SHORTEST_TRACK: f32 = 200.0;
    let first = rows.first().and_then(|&row| view.page.get(row)).map_or(0, Node::order);
    view.page.nodes().take(first).any(|track| {
        let text = &track.facts().text;
        if track.is_text() && track.is_seen() && epoch.precedes(track) && is_progress(text) {
            let is_many = numbers(text).last().is_some_and(|(_, all)| (FEWEST_SOURCES..MOST_SOURCES).contains(&all));
            return is_many
                && !view.lexicon.mentions(Term::Results, text)
                && dates_in(text, &view.locale).is_empty()
                && view.locale.signs.amounts_in(text).is_empty()
                && numbers(text).count() == 2
                && text.split(' ').count() > 3;
        }
        let mut parts = track.children();
        let (Some(bar), None) = (parts.next(), parts.next()) else { return false };
        let (outer, inner) = (track.rect(), bar.rect());
        let is_thin = inner.height > 0.0
            && outer.height <= TALLEST_BAR
            && outer.width >= SHORTEST_TRACK
            && inner.width < outer.width - 1.0;
        is_thin
            && bar.is_seen()
            && bar.has(Flags::BLOCK)
            && bar.span().len() == 1
            && epoch.precedes(bar)
            && !is_beside_the_point(bar)
    })
}
