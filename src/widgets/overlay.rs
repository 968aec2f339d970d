//! Gets rid of a layer that lies over a target: a consent banner, a newsletter box, a list that is still fading out.

use std::time::{Duration, Instant};

use actiondex_snapshot::{Flags, Node, NodeId, Term, has_words};

use super::calendar::is_any_floating;
use super::field::may_pay;
use super::popup::{LONGEST_FADE, button};
use crate::act::{Act, Actor};
use crate::browser::Key;
use crate::domain::{Reason, Stop};
use crate::index::View;
use crate::page::Aim;

/// How long a layer that nothing closes is given.
const LONGEST_STAY: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
enum Remedy {
    Press(Term),
    Escape,
    /// A click beside the layer, on something that does nothing.
    Outside,
    /// A click on the wordless button in its top corner.
    Corner,
    /// A click on a button whose longer text turns the layer down: "Continue on this site".
    Excuse,
}

/// The least committing first. Consent is given only where it cannot be declined.
const REMEDIES: [Remedy; 9] = [
    Remedy::Press(Term::Decline),
    Remedy::Press(Term::Settings),
    Remedy::Press(Term::Close),
    Remedy::Escape,
    Remedy::Outside,
    Remedy::Press(Term::Confirm),
    Remedy::Corner,
    Remedy::Press(Term::Accept),
    Remedy::Excuse,
];

/// For a calendar, where the ways out that commit nothing would discard our date.
const KEEPING: [Remedy; 4] =
    [Remedy::Press(Term::Confirm), Remedy::Outside, Remedy::Escape, Remedy::Press(Term::Close)];

/// Returns once nothing lies over the target, or the target is gone.
pub async fn clear(actor: &mut Actor<'_>, aim: Aim) -> Result<(), Stop> {
    actor.live.widen().await?;
    let started = Instant::now();
    let mut untried =
        if is_any_floating(&actor.view()) { [&KEEPING[..], &REMEDIES].concat() } else { REMEDIES.to_vec() };
    let (mut last_cover, mut has_seen_settings) = (None, false);
    while let Some(cover) = actor.obstacle(aim).await? {
        let view = actor.view();
        let layers = layers(&view, cover, aim.target);
        if last_cover.replace(cover).is_some_and(|last| last != cover && view.seen(last).is_none()) {
            untried = REMEDIES.to_vec();
        }
        let is_consent = layers.iter().any(|layer| view.lexicon.mentions(Term::Consent, &layer.text()));
        let is_fading =
            layers.first().is_some_and(|layer| layer.has(Flags::TRANSLUCENT) && layer.texts().next().is_some());
        let act_for = |remedy: Remedy| match remedy {
            Remedy::Escape => view.focus.map(|focus| Act::Key(focus, Key::Escape)),
            Remedy::Outside => outside(&view, cover, &layers).map(Act::click),
            Remedy::Excuse => layers.iter().find_map(|&layer| excuse(layer, &view)).map(Act::click),
            Remedy::Corner => layers.iter().find_map(|&layer| corner(layer)).map(Act::click),
            Remedy::Press(Term::Accept | Term::Settings) if !is_consent => None,
            Remedy::Press(Term::Settings) if has_seen_settings => None,
            // On a consent layer, "OK" accepts.
            Remedy::Press(Term::Confirm) if is_consent && untried.len() > REMEDIES.len() => None,
            Remedy::Press(Term::Settings) => layers.iter().find_map(|&layer| settings(layer, &view)).map(Act::click),
            Remedy::Press(term) => layers
                .iter()
                .find_map(|&layer| button(layer, term, &view.lexicon).or_else(|| icon(layer, term, &view)))
                .map(|node| Act::click(node.id())),
        };
        let next = untried.iter().enumerate().find_map(|(at, &remedy)| Some((at, act_for(remedy)?)));
        match next.filter(|_| !is_fading || started.elapsed() > LONGEST_FADE) {
            Some((at, act)) => {
                let opens_settings = matches!(untried.remove(at), Remedy::Press(Term::Settings));
                actor.fire(&[act]).await?;
                if opens_settings {
                    (untried, has_seen_settings) = (REMEDIES.to_vec(), true);
                    actor
                        .until(LONGEST_FADE, |now| now.texts().find(|text| text.is_newer_than(view.look)).map(drop))
                        .await?;
                }
            }
            None if started.elapsed() > LONGEST_STAY => {
                let name = layers
                    .iter()
                    .find(|layer| layer.texts().next().is_some())
                    .map_or_else(|| view.describe(cover), |layer| layer.describe());
                let reason = if is_consent { Reason::Consent } else { Reason::Covered };
                return Err(Stop::new(
                    reason,
                    format!("{name} lies over {} and will not close", view.describe(aim.target)),
                ));
            }
            None => actor.live.await_change(Actor::GLANCE).await?,
        }
    }
    Ok(())
}

/// The layer that the cover is part of. A bare backdrop keeps its dialog in another, so those in sight follow.
pub fn layers(view: &View, cover: NodeId, target: NodeId) -> Vec<Node<'_>> {
    let Some(cover) = view.page.get(cover) else { return Vec::new() };
    let is_layer = |node: &Node<'_>| {
        node.has(Flags::FLOATING) && !view.page.get(target).is_some_and(|target| node.contains(target))
    };
    let own = cover.lineage().filter(is_layer).last();
    let is_backdrop = own.is_none_or(|own| own.texts().next().is_none());
    let others = view
        .page
        .nodes()
        .rev()
        .filter(|node| is_backdrop && is_layer(node) && node.is_seen() && node.texts().next().is_some());
    own.into_iter().chain(others.filter(|node| !node.lineage().skip(1).any(|outer| is_layer(&outer)))).collect()
}

/// The cover if it is a bare backdrop, or else a plain text that is clear of the layers.
fn outside(view: &View, cover: NodeId, layers: &[Node<'_>]) -> Option<NodeId> {
    let is_backdrop = |node: &Node<'_>| {
        node.has(Flags::FLOATING)
            && node.children().next().is_none()
            && node.tag() == "div"
            && !node.has(Flags::POINTER)
    };
    let is_plain = |text: &Node<'_>| {
        let is_clear = layers.iter().all(|layer| layer.rect().distance(text.rect()) > 0.0);
        is_clear
            && !text.lineage().any(|outer| outer.is_clickable() || outer.tag() == "label")
            && text.element().children().all(Node::is_text)
    };
    view.page.get(cover).filter(is_backdrop).or_else(|| view.texts().find(is_plain).map(Node::element)).map(Node::id)
}

/// The button behind which a consent layer may keep its "reject". A link would lead away from the form.
fn settings(layer: Node<'_>, view: &View) -> Option<NodeId> {
    button(layer, Term::Settings, &view.lexicon).filter(|node| !node.leads_away()).map(Node::id)
}

/// A close button with no words, known only by its name in the source.
fn icon<'p>(layer: Node<'p>, term: Term, view: &View) -> Option<Node<'p>> {
    let is_it = |node: &Node<'_>| {
        node.is_seen() && node.is_clickable() && node.texts().next().is_none() && view.lexicon.is_coded(term, *node)
    };
    layer.subtree().find(is_it).filter(|_| term == Term::Close)
}

/// Never on a layer that names a price, where going on could cost that.
fn excuse(layer: Node<'_>, view: &View) -> Option<NodeId> {
    let buttons = || layer.subtree().filter(|node| node.is_seen() && node.is_clickable() && !node.leads_away());
    let is_free = view.locale.signs.amounts_in(&layer.text()).is_empty();
    let says = |term| buttons().find(|node| view.lexicon.mentions(term, &node.text()) && !may_pay(view, *node));
    says(Term::Decline).or_else(|| says(Term::Close)).or_else(|| says(Term::Onward).filter(|_| is_free)).map(Node::id)
}

fn corner(layer: Node<'_>) -> Option<NodeId> {
    /// In pixels: the most that such a button measures, and lies from the edges.
    const REACH: f32 = 56.0;
    let is_in_corner = |node: &Node<'_>| {
        let Some(dialog) = node.lineage().find(|&outer| has_words(outer)) else { return false };
        let (own, whole) = (node.rect(), dialog.rect());
        let from_side = (whole.right() - own.right()).abs().min((own.x - whole.x).abs());
        [own.width, own.height, from_side, (own.y - whole.y).abs()].iter().all(|&length| length <= REACH)
            && whole.height > REACH
    };
    let is_icon = |node: &Node<'_>| {
        node.is_seen() && node.is_clickable() && !has_words(*node) && !node.leads_away() && node.tag() != "input"
    };
    layer.subtree().filter(is_icon).find(is_in_corner).map(Node::id)
}

/// Whether the page speaks of consent, and has little else to say.
pub fn is_consent_page(view: &View) -> bool {
    const MOST_TEXTS: usize = 60;
    view.texts().count() <= MOST_TEXTS
        && view.page.root().is_some_and(|root| view.lexicon.mentions(Term::Consent, &root.text()))
}

/// On a page that is nothing but a request for consent, declines it. Returns whether there was a button for that.
pub async fn decline_page(actor: &mut Actor<'_>) -> Result<bool, Stop> {
    let answer = |view: &View, term| Some(button(view.page.root()?, term, &view.lexicon)?.id());
    let view = actor.view();
    if !is_consent_page(&view) || answer(&view, Term::Accept).or(answer(&view, Term::Decline)).is_none() {
        return Ok(false);
    } else if let Some(settings) =
        view.page.root().and_then(|root| settings(root, &view)).filter(|_| answer(&view, Term::Decline).is_none())
    {
        actor.fire(&[Act::click(settings)]).await?;
        actor.until(LONGEST_FADE, |view| answer(view, Term::Decline)).await?;
    }
    let view = actor.view();
    let Some(answer) = [Term::Decline, Term::Confirm, Term::Accept].into_iter().find_map(|term| answer(&view, term))
    else {
        return Ok(false);
    };
    actor.fire(&[Act::click(answer)]).await?;
    Ok(true)
}
