//! Opens and closes what a control of ours brings up: a list, a calendar, a panel of steppers.

use std::time::Duration;

use actiondex_snapshot::{Control, Flags, Lexicon, Node, NodeId, Term};

use super::Halt;
use super::field::{aim_at, click};
use crate::act::{Act, Actor};
use crate::browser::Key;
use crate::index::View;
use crate::page::Aim;

/// How long a page at rest may take to open or close a popup, through work that we cannot see.
const PATIENCE: Duration = Duration::from_millis(300);

/// How long a layer may take to fade in or out.
pub const LONGEST_FADE: Duration = Duration::from_secs(1);

/// Clicks a control, and returns what appeared.
pub async fn open(actor: &mut Actor<'_>, opener: &Control) -> Result<Option<NodeId>, Halt> {
    let since = actor.view().look;
    click(actor, aim_at(opener)).await?;
    let Some(popup) = actor.until(PATIENCE, |view| appeared(view, since, opener)).await? else { return Ok(None) };
    // A script may fade it in, which nothing can hurry.
    actor.until(LONGEST_FADE, |view| is_open(view, popup).then_some(())).await?;
    Ok(Some(popup))
}

/// Of the parts of the page with new text, the one nearest to the opener. A carousel has new text too.
fn appeared(view: &View, since: u32, opener: &Control) -> Option<NodeId> {
    let own = view.page.get(opener.handle);
    let is_own = |text: Node<'_>| {
        own.is_some_and(|own| {
            own.contains(text) && !text.lineage().take_while(|&each| each != own).any(|each| each.has(Flags::FLOATING))
        })
    };
    let mut parts: Vec<_> = view
        .texts()
        .filter(|&text| text.is_newer_than(since) && !is_own(text))
        .filter_map(|text| {
            let top =
                text.lineage().take_while(|node| node.entry().since > since).last().filter(|top| !top.is_text())?;
            let layer = text
                .lineage()
                .filter(|&node| node.has(Flags::FLOATING) && !own.is_some_and(|own| node.contains(own)))
                .last();
            Some(layer.unwrap_or(top))
        })
        .collect();
    parts.dedup();
    let distance = |part: &Node<'_>| own.map_or(0, |own| own.rect().distance(part.rect()) as u32);
    parts
        .into_iter()
        .min_by_key(|part| (!part.has(Flags::FLOATING), distance(part) / 100, std::cmp::Reverse(part.texts().count())))
        .map(Node::id)
}

/// The popup that a node is part of: the outermost floating box, or else the outermost part that appeared with it.
pub fn around(node: Node<'_>) -> Node<'_> {
    let since = node.entry().since;
    let is_page = |outer: &Node<'_>| matches!(outer.tag(), "body" | "form") && outer.entry().since < since;
    let floating = node.lineage().take_while(|outer| !is_page(outer)).filter(|outer| outer.has(Flags::FLOATING)).last();
    floating
        .or_else(|| node.lineage().take_while(|outer| outer.entry().since >= since && outer.tag() != "body").last())
        .unwrap_or(node)
}

/// Whether it is there, and not on its way out.
pub fn is_open(view: &View, popup: NodeId) -> bool {
    view.seen(popup).is_some_and(|node| node.texts().next().is_some() && !node.has(Flags::TRANSLUCENT))
}

/// The popup itself or, where the page has drawn it anew since an earlier view, the one in its place.
pub fn followed(view: &View, before: &View, popup: NodeId) -> Option<NodeId> {
    let old = before.page.get(popup)?;
    let is_in_its_place = |node: &Node<'_>| {
        node.is_newer_than(before.look)
            && node.entry().depth == old.entry().depth
            && node.attribute("class") == old.attribute("class")
            && (node.rect().x, node.rect().y) == (old.rect().x, old.rect().y)
    };
    let own = view.page.get(popup).or_else(|| view.page.nodes().find(is_in_its_place))?.id();
    is_open(view, own).then_some(own)
}

/// The button in a layer that says the term.
pub fn button<'p>(layer: Node<'p>, term: Term, lexicon: &Lexicon) -> Option<Node<'p>> {
    const MOST_NODES: usize = 12;
    let small = || {
        layer.subtree().filter(|node| {
            node.is_seen() && !node.is_text() && node.span().len() <= MOST_NODES && !node.has(Flags::DISABLED)
        })
    };
    let is_leaf = |node: &Node<'_>| node.children().all(Node::is_text);
    let worded = |node: &Node<'_>| node.rect().area() > 0.0 && lexicon.reads(term, *node);
    small().filter(|node| node.is_clickable()).find(worded).or_else(|| small().filter(is_leaf).find(worded))
}

/// Closes a popup so that it keeps what was chosen: by its own button if it has one, since Escape may discard that.
/// Its last button is taken for that if it says "Select" or, on a retry, whatever it says.
pub async fn close(actor: &mut Actor<'_>, popup: NodeId, opener: &Control, is_retry: bool) -> Result<(), Halt> {
    let view = actor.view();
    let Some(layer) = view.seen(popup).filter(|_| is_open(&view, popup)) else { return Ok(()) };
    let is_closed = |view: &View| (!is_open(view, popup)).then_some(());
    let is_last_button = |node: &Node<'_>| {
        let is_answer = node.tag() == "button"
            && node.text().contains(char::is_alphabetic)
            && !view.lexicon.reads(Term::Close, *node);
        (is_retry || view.lexicon.reads(Term::Book, *node))
            && is_answer
            && layer.has(Flags::FLOATING)
            && layer.texts().next_back().is_some_and(|last| node.contains(last))
    };
    let worded = [Term::Confirm, Term::Onward].into_iter().find_map(|term| {
        button(layer, term, &view.lexicon).filter(|_| term == Term::Confirm || layer.has(Flags::FLOATING))
    });
    if let Some(confirm) = worded.or_else(|| layer.subtree().find(is_last_button)) {
        return click(actor, Aim::at(confirm.id())).await;
    } else if !layer.has(Flags::FLOATING) {
        return Ok(());
    }
    if let Some(focus) = view.focus {
        actor.fire(&[Act::Key(focus, Key::Escape)]).await?;
    }
    if is_closed(&actor.view()).is_none() && actor.obstacle(aim_at(opener)).await?.is_none() {
        click(actor, aim_at(opener)).await?;
    }
    Ok(())
}
