//! A place field: follow the focus, type, and pick the right suggestion.

use std::time::Duration;

use actiondex_snapshot::{Control, Flags, Kind, Node, NodeId, Reach, Term, fold, has_words};

use super::field::{aim_at, click, enter, is_editable};
use super::fit::{Fit, Judge};
use super::suggestion;
use super::text::{select, type_into};
use super::{Halt, Scene, State, Task, is_chosen, shown};
use crate::act::{Act, Actor};
use crate::browser::Key;
use crate::domain::route::{codes_in, mentions};
use crate::domain::{Place, Reason, Stop};
use crate::index::View;
use crate::page::Aim;

/// How long a page at rest may take to show a list, or the real input, through work that we cannot see.
const PATIENCE: Duration = Duration::from_millis(300);

const MOST_FOCUS_ATTEMPTS: u32 = 3;
const MOST_TABS: usize = 12;

pub fn inspect(task: &mut Task<'_>, scene: &Scene<'_>, place: &Place) -> Result<State, State> {
    // A chip may stand in the place of its input until it is removed.
    let mut hidden = scene.index.likely(&task.step.label).filter(|each| each.control.reach == Reach::Hidden);
    let control = match (task.locate(scene), hidden.find(|each| chip_cross(scene.view, &each.control).is_some())) {
        (Err(State::Absent), Some(chipped)) => {
            task.note(scene, chipped);
            chipped.control.clone()
        }
        (other, _) => other?,
    };
    if control.kind == Kind::Select {
        let options = &scene.node(&control)?.facts().options;
        let best = judge(scene.view, place).best(options);
        if best.is_some() || control.handle == control.node {
            return Ok(select(scene, &control, best.map(|(at, _)| &options[at]), &place.asked));
        }
    }
    let field = scene.node(&control)?.facts();
    if let Some((at, _)) = judge(scene.view, place).best(&field.options).filter(|_| control.kind == Kind::Text) {
        return Ok(if field.text == field.options[at] {
            State::Holds
        } else {
            type_into(&control, &field.options[at])
        });
    }
    // Text that only looks right is not enough: many sites send the code of the last suggestion that was picked.
    let holds = task.is_set && shows(&shown(scene.view, &control), place, &task.memo);
    Ok(if holds { State::Holds } else { State::Dialogue(control) })
}

fn judge<'a>(view: &'a View, place: &'a Place) -> Judge<'a> {
    Judge { place, lexicon: &view.lexicon, locale: &view.locale }
}

/// Whether a field shows the place, given the suggestion that was picked for it.
fn shows(value: &str, place: &Place, picked: &str) -> bool {
    let (codes, folded) = (codes_in(value), fold(value));
    if codes.is_empty() {
        return place.is_named_in(&folded) || !folded.is_empty() && fold(picked).contains(&folded);
    }
    let (own, in_row) = (place.codes(), codes_in(picked));
    codes.iter().any(|(_, code)| {
        if in_row.is_empty() {
            own.contains(code) || own.is_empty()
        } else {
            in_row.iter().any(|(_, each)| each == code)
        }
    })
}

struct Pick {
    aim: Aim,
    text: String,
    fit: Fit,
}

pub async fn drive(actor: &mut Actor<'_>, task: &mut Task<'_>, control: &Control, place: &Place) -> Result<(), Halt> {
    if let Some(cross) = chip_cross(&actor.view(), control) {
        click(actor, Aim::at(cross)).await?;
    }
    let before = actor.view();
    let revealed = || before.index().controls.iter().find(|each| each.node == control.node);
    let control = if control.reach == Reach::Hidden { revealed().unwrap_or(control) } else { control };
    click(actor, aim_at(control)).await?;
    let mut list = List { control, place, since: before.look, ignored: None };
    let input = actor.until(PATIENCE, |view| list.input(view)).await?;
    if input.is_none() && is_editable(&actor.view(), control) && task.attempts < MOST_FOCUS_ATTEMPTS {
        // A dialog that closes takes the focus back to where it was.
        return Err(Halt::Replan);
    }
    let spellings = place.spellings(&before.locale.language);

    let mut rows = Vec::new();
    let mut second_best = None;
    let (mut pick, mut by_keys) = (None, false);
    if let Some(input) = input {
        if actor.view().focus != Some(input) {
            click(actor, Aim::at(input)).await?;
        }
        // The first comes again at the end, for a list that wakes only for real keys.
        for (turn, spelling) in spellings.iter().chain(spellings.first()).enumerate() {
            if turn == spellings.len() && !rows.is_empty() {
                break;
            }
            by_keys = turn > 0 && (rows.is_empty() || by_keys);
            type_in(actor, input, spelling, by_keys).await?;
            pick = actor
                .until(PATIENCE, |view| {
                    list.pick(view).filter(|pick| {
                        pick.fit >= if place.is_area { Fit::Named } else { Fit::MainAirport } || place.city.is_none()
                    })
                })
                .await?;
            let view = actor.view();
            rows.extend(list.rows(&view).iter().map(suggestion::Row::text));
            second_best = second_best.max(list.pick(&view).map(|pick| (pick.fit, spelling)));
            if pick.is_some() {
                break;
            } else if rows.is_empty() && view.focus != Some(input) {
                // A late prompt has taken the focus, and the list with it.
                return Err(Halt::Replan);
            }
        }
        if let (None, Some((_, spelling))) = (&pick, second_best) {
            type_in(actor, input, spelling, by_keys).await?;
        } else if pick.is_none() && rows.is_empty() && input == control.node {
            // No list ever came, so the text is the value. Only the results can show that the site understood it.
            let code = place.codes().first().map_or(&*place.asked, |code| code);
            enter(actor, Act::overwrite(input, code).into_iter().chain([Act::Key(input, Key::Tab)])).await?;
            (task.is_set, task.is_doubtful, task.memo) = (true, true, code.into());
            return Ok(());
        }
    }
    if pick.is_none() {
        pick = actor.until(PATIENCE, |view| list.pick(view)).await?;
    }
    // A panel that cannot be searched may keep the place under another tab, or under its country.
    let tabs = if pick.is_none() && input.is_none() { list.tabs(&actor.view()) } else { Vec::new() };
    for tab in tabs {
        click(actor, Aim::at(tab)).await?;
        pick = actor.until(Actor::GLANCE, |view| list.pick(view)).await?;
        if pick.is_some() {
            break;
        }
    }
    let Some(mut pick) = pick else {
        let mut seen = std::collections::HashSet::new();
        rows.retain(|row| seen.insert(row.clone()));
        let offered = if rows.is_empty() {
            "nothing".into()
        } else {
            format!("\"{}\"", rows[..rows.len().min(5)].join("\", \"").replace('\t', " "))
        };
        return Err(Stop::new(
            Reason::NotOffered,
            format!("no suggestion is clearly {}; the page offers {offered}", place.asked),
        )
        .into());
    };
    let typed = shown(&actor.view(), control);
    click(actor, pick.aim).await?;
    // A heading may look like any other row.
    let is_ignored = |view: &View| view.seen(pick.aim.target).is_some() && shown(view, control) == typed;
    list.ignored = Some(pick.text.clone());
    if is_ignored(&actor.view())
        && let Some(next) = list.pick(&actor.view()).filter(|next| next.fit >= Fit::MainAirport)
        && actor.until(PATIENCE, |view| (!is_ignored(view)).then_some(())).await?.is_none()
    {
        click(actor, next.aim).await?;
        pick = next;
    }
    task.is_doubtful |= pick.fit == Fit::Named && place.city.is_some();
    actor
        .until(PATIENCE, |view| {
            shows(&shown(view, control), place, &pick.text).then_some(()).or(view
                .page
                .get(control.node)
                .is_none()
                .then_some(()))
        })
        .await?;
    (task.is_set, task.memo) = (true, pick.text);
    Ok(())
}

/// The button that removes a place which the field holds as a chip, beside an input with no text.
fn chip_cross(view: &View, control: &Control) -> Option<NodeId> {
    let node = view.page.get(control.node).filter(|node| node.tag() == "input" && node.facts().text.is_empty())?;
    let removes = |each: &Node<'_>| {
        let is_named = |term| {
            view.lexicon.reads(term, *each)
                || each.attribute("aria-label").is_some_and(|name| view.lexicon.mentions(term, name))
        };
        // A field that is full takes no typing, and its chip may have a cross with no name.
        let is_full = || !node.has(Flags::EDITABLE) && each.parent().is_some_and(|chip| chip.tag() == "li");
        let is_cross = each.is_clickable() && [Term::Close, Term::Decrease].into_iter().any(is_named)
            || each.tag() == "svg" && is_full();
        is_cross && each.is_seen() && !each.contains(node) && !has_words(*each)
    };
    let is_in_chip = |cross: &Node<'_>| cross.parent().is_some_and(|chip| !chip.contains(node) && has_words(chip));
    // The field beside it may have nothing but a chip, and so lie within this one's cell.
    let cell = view.page.get(control.cell)?;
    let is_own = |outer: &Node<'_>| {
        cell.contains(*outer)
            && !outer.subtree().any(|other| {
                other.tag() == "input" && other != node && other.attribute("type") == node.attribute("type")
            })
    };
    node.lineage().take_while(is_own).last()?.subtree().filter(removes).find(is_in_chip).map(Node::id)
}

/// The whole text goes in at once, so that no list for a part of it can linger. `by_keys`, its last letter is a key.
async fn type_in(actor: &mut Actor<'_>, input: NodeId, text: &str, by_keys: bool) -> Result<(), Halt> {
    let (last, key) = text
        .char_indices()
        .next_back()
        .filter(|&(at, _)| by_keys && at > 0)
        .map_or((text.len(), Key::Process), |(at, c)| (at, Key::Character(c)));
    enter(actor, Act::overwrite(input, &text[..last]).into_iter().chain([Act::Key(input, key)])).await
}

/// What appeared since a field was clicked.
struct List<'a> {
    control: &'a Control,
    place: &'a Place,
    since: u32,
    /// The row that was clicked to no effect.
    ignored: Option<String>,
}

impl List<'_> {
    /// Where to type: the field itself, or the input that it opened.
    fn input(&self, view: &View) -> Option<NodeId> {
        let is_ours = |field: &Node<'_>| {
            field.entry().since > self.since
                || view.page.get(self.control.cell).is_some_and(|cell| cell.contains(*field))
                || field.lineage().any(|outer| outer.has(Flags::FLOATING))
        };
        let opened = || view.page.nodes().find(|node| node.has(Flags::EDITABLE) && node.is_newer_than(self.since));
        view.focused_field().filter(is_ours).or_else(opened).map(Node::id)
    }

    fn rows<'v>(&self, view: &'v View) -> Vec<suggestion::Row<'v>> {
        let own = view.page.get(self.control.handle);
        let is_offered =
            |text: &Node<'_>| text.is_newer_than(self.since) || text.lineage().any(|outer| outer.role() == "option");
        suggestion::rows(view.texts().filter(|&text| {
            is_offered(&text) && !own.is_some_and(|own| own.contains(text) && !is_floating_in(own, text))
        }))
    }

    /// The rows that are no places and may bring up others: the place's country, and then the tabs.
    fn tabs(&self, view: &View) -> Vec<NodeId> {
        let rows = self.rows(view);
        let is_tab = |row: &&suggestion::Row<'_>| {
            let has_chosen = |bar: Node<'_>| bar.children().any(|each| is_chosen(each, &view.lexicon));
            row.node.role() == "tab"
                || row.node.parent().is_some_and(has_chosen) && mentions(&row.text(), &[], |_| false).is_empty()
        };
        let countries = rows.iter().filter(|row| judge(view, self.place).is_its_country(&row.text()));
        countries.chain(rows.iter().filter(is_tab)).map(|row| row.node.id()).take(MOST_TABS).collect()
    }

    fn pick(&self, view: &View) -> Option<Pick> {
        let mut rows = self.rows(view);
        rows.retain(|row| !row.texts.is_empty() && !row.node.has(Flags::DISABLED));
        // A row that takes no click heads a group of those that do.
        let takes_click =
            |row: &suggestion::Row<'_>| row.node.subtree().chain(row.node.lineage().take(3)).any(Node::is_clickable);
        if rows.iter().any(|row| row.node.is_clickable()) {
            rows.retain(takes_click);
        }
        rows.retain(|row| self.ignored.as_ref().is_none_or(|ignored| *ignored != row.text()));
        let mut texts: Vec<_> = rows.iter().map(suggestion::Row::text).collect();
        let (at, fit) = judge(view, self.place).best(&texts)?;
        let row = Some(rows[at].node.id());
        Some(Pick {
            aim: Aim { around: row, witness: row, ..Aim::at(rows[at].texts[0].element().id()) },
            text: texts.swap_remove(at),
            fit,
        })
    }
}

fn is_floating_in(outer: Node<'_>, node: Node<'_>) -> bool {
    node.lineage().take_while(|&each| each != outer).any(|each| each.has(Flags::FLOATING))
}
