//! How many: a stepper, a number field, a select, or a button that opens one of those.

use std::cmp::Ordering;

use actiondex_snapshot::{Candidate, Choice, Control, Flags, Kind, Node, Reach, Term, fold};

use super::field::{aim_at, is_editable};
use super::numbers::{counts_beside, numbers};
use super::text::select;
use super::{Scene, State, Task, is_on, shown};
use crate::act::Act;
use crate::browser::Key;

/// How often a number that can also be typed is tried by its buttons.
const TRIES_BY_BUTTON: u32 = 2;

pub fn inspect(task: &mut Task<'_>, scene: &Scene<'_>, wanted: u32) -> Result<State, State> {
    let (label, lexicon) = (&task.step.label, &*scene.view.lexicon);
    let number = |text: &str| {
        counts_beside(lexicon, label, text)
            .first()
            .copied()
            .or_else(|| numbers(&fold(text)).next().map(|(_, number)| number))
            .or_else(|| {
                [(Term::One, 1), (Term::Two, 2)]
                    .into_iter()
                    .find(|&(term, _)| lexicon.mentions(term, text))
                    .map(|(_, number)| number)
            })
    };
    let value = |control: &Control| number(&shown(scene.view, control));
    // Of several rows that should all be at zero (children, teenagers), any that is not comes next.
    let stray = scene
        .index
        .likely(label)
        .find(|each| wanted == 0 && each.control.reach == Reach::Usable && value(&each.control) > Some(0));
    let is_opener = |control: &Control| {
        control.kind == Kind::Button || control.kind == Kind::Text && !is_editable(scene.view, control)
    };
    let choice = match scene.index.choose_among(label, |each| !is_opener(&each.control)) {
        _ if let Some(nth) = task.nth => nth_choice(scene, label, nth),
        Choice::None => scene.index.choose_among(label, |each| {
            scene.popup.is_none()
                || each.control.kind != Kind::Button
                || scene.node(&each.control).is_ok_and(Node::opens_popup)
        }),
        Choice::Clear(first) | Choice::Contested(first, _) if wanted == 0 => Choice::Clear(stray.unwrap_or(first)),
        Choice::Contested(a, b)
            if task.is_skippable && [a, b].iter().all(|each| value(&each.control) == Some(wanted)) =>
        {
            Choice::Clear(a)
        }
        other => other,
    };
    // A list's 0 is a value like any other, and not the same as nothing.
    let is_none = wanted == 0 && task.nth.is_none();
    if let Some(state) = task
        .nth
        .is_none()
        .then(|| inspect_row(task, scene, wanted).or_else(|| inspect_roster(task, scene, wanted)))
        .flatten()
    {
        return Ok(state);
    }
    let control = match task.accept(scene, choice) {
        Err(State::Absent) if !is_none => return Ok(pick_row(task, scene, wanted, number)),
        other => other?,
    };
    let now = value(&control);
    let is_number = shown(scene.view, &control).trim().chars().all(|c| c.is_ascii_digit());
    let is_typed = is_editable(scene.view, &control) && is_number && scene.node(&control)?.role() != "combobox";
    let is_untouched = task.attempts == 0 && !task.is_set && scene.popup.is_none() && task.nth.is_none();
    Ok(match (control.kind, control.steps, now) {
        (Kind::Select, ..) => {
            let options = &scene.node(&control)?.facts().options;
            let is_blank = is_none && now.is_none();
            if is_blank {
                State::Holds
            } else {
                select(
                    scene,
                    &control,
                    options
                        .iter()
                        .filter(|each| number(each) == Some(wanted))
                        .min_by_key(|each| each.contains('<') || !each.starts_with(char::is_numeric)),
                    &wanted.to_string(),
                )
            }
        }
        // "3 travellers", as a page comes, may be two adults and a child.
        _ if now == Some(wanted) && wanted > 1 && is_opener(&control) && is_untouched => State::Opens(control),
        _ if now == Some(wanted) => State::Holds,
        (_, None, Some(now))
            if task.is_set_out_of_sight
                && task.nth.is_none()
                && scene.popup.is_none()
                && (wanted..=task.party).contains(&now) =>
        {
            State::Holds
        }
        (_, Some((minus, plus)), Some(now)) if !(is_typed && task.attempts >= TRIES_BY_BUTTON) => {
            let distance = now.abs_diff(wanted);
            // Buttons without a sign may be the other way round.
            task.is_reversed ^= progress(task, distance) == Ordering::Greater;
            let button = if (now < wanted) != task.is_reversed { plus } else { minus };
            match scene.view.page.get(button).is_some_and(|button| button.has(Flags::DISABLED)) {
                false => State::direct(std::iter::repeat_n(Act::click(button), distance as usize), false),
                true if is_typed => type_count(&control, wanted),
                true => State::not_offered(format!("{label} goes no further than {now}")),
            }
        }
        _ if is_typed => type_count(&control, wanted),
        (_, _, None) if task.is_set || is_none => State::Holds,
        _ => State::Opens(control),
    })
}

/// Compares how far a count is from the wanted one with the time before. An attempt that brought it nearer is free,
/// since a page that draws its buttons anew takes one click a batch.
fn progress(task: &mut Task<'_>, distance: u32) -> Ordering {
    let before = std::mem::replace(&mut task.memo, distance.to_string()).parse().ok().filter(|_| task.attempts > 0);
    let change = before.map_or(Ordering::Equal, |before| distance.cmp(&before));
    task.attempts -= u32::from(change == Ordering::Less && task.attempts > 1);
    change
}

/// A select of kinds for each person, and a button that adds one.
fn inspect_roster(task: &mut Task<'_>, scene: &Scene<'_>, wanted: u32) -> Option<State> {
    let (lexicon, label) = (&scene.view.lexicon, &task.step.label);
    let is_person = |each: &&Candidate| {
        let has_numbers =
            |node: Node<'_>| node.facts().options.iter().any(|option| option.starts_with(char::is_numeric));
        each.control.kind == Kind::Select && !scene.node(&each.control).is_ok_and(has_numbers)
    };
    let now = scene.index.likely(label).filter(is_person).count() as u32;
    let adds = |each: &&Candidate| {
        each.control.kind == Kind::Button && lexicon.mentions(Term::Increase, &shown(scene.view, &each.control))
    };
    let adder =
        scene.index.likely(label).find(adds).filter(|_| scene.popup.is_some() && (1..=wanted).contains(&now))?;
    progress(task, wanted - now);
    Some(if now == wanted { State::Holds } else { State::direct([Act::click(adder.control.handle)], true) })
}

/// The label's controls count in the order of the page.
fn nth_choice<'v>(scene: &Scene<'v>, label: &str, nth: usize) -> Choice<'v> {
    let mut all: Vec<_> = scene.index.likely(label).filter(|each| each.control.reach == Reach::Usable).collect();
    all.sort_by_key(|each| scene.view.page.get(each.control.node).map(Node::order));
    all.get(nth).map_or(Choice::None, |own| Choice::Clear(own))
}

/// A row of buttons numbered 1, 2, 3, with the label's word before it.
fn inspect_row(task: &mut Task<'_>, scene: &Scene<'_>, wanted: u32) -> Option<State> {
    const MOST_LEVELS: usize = 3;
    let (view, label) = (scene.view, &task.step.label);
    let numbered = |control: &Control| shown(view, control).trim_end_matches('+').parse::<u32>().ok();
    let row = scene
        .index
        .controls
        .iter()
        .filter(|each| matches!(each.kind, Kind::Toggle | Kind::Button) && each.reach == Reach::Usable);
    let row: Vec<_> = row.filter_map(|each| Some((numbered(each)?, each))).collect();
    let group = row
        .chunk_by(|a, b| a.0 + 1 == b.0)
        .filter(|group| (MOST_LEVELS..=10).contains(&group.len()) && group[0].0 <= 1)
        .find(|group| {
            let ends = view.page.get(group[0].1.handle).zip(view.page.get(group[group.len() - 1].1.handle));
            ends.is_some_and(|(first, last)| {
                let caption = first.shared_with(last).lineage().take(MOST_LEVELS).find_map(|outer| {
                    outer
                        .texts()
                        .take_while(|text| text.order() < first.order())
                        .filter(|text| text.facts().text.contains(char::is_alphabetic))
                        .last()
                });
                caption.is_some_and(|text| {
                    view.lexicon.labels_in(&fold(&text.facts().text)).iter().any(|(own, _)| own == label)
                })
            })
        })?;
    let Some((_, own)) = group.iter().find(|(number, _)| *number == wanted) else {
        return Some(State::not_offered(format!("{label} has no button for {wanted}")));
    };
    let says_which = group.iter().any(|(_, each)| is_on(view, each) == Some(true));
    task.is_doubtful = !says_which && !task.is_skippable;
    let holds = if says_which { is_on(view, own) == Some(true) } else { task.attempts > 0 };
    Some(if holds { State::Holds } else { State::direct([Act::click(own.handle)], true) })
}

/// Number fields commit when they lose the focus. Some take nothing but real keys.
fn type_count(control: &Control, count: u32) -> State {
    let keys = count.to_string().chars().map(Key::Character).collect::<Vec<_>>();
    let keys = [Key::SelectAll].into_iter().chain(keys).chain([Key::Tab]).map(|key| Act::Key(control.node, key));
    State::direct([Act::Click(aim_at(control))].into_iter().chain(keys), false)
}

/// A popup may be a plain list: "1 adult", "2 adults".
fn pick_row(task: &Task<'_>, scene: &Scene<'_>, wanted: u32, number: impl Fn(&str) -> Option<u32>) -> State {
    let has_steppers = scene.index.controls.iter().any(|control| control.kind == Kind::Stepper);
    let list = scene.popup.filter(|_| !has_steppers && task.attempts > 0 && !task.is_set);
    let rows: Vec<_> =
        list.into_iter().flat_map(Node::texts).filter_map(|text| Some((number(&text.facts().text)?, text))).collect();
    let counts_up = |at: usize| rows[at.saturating_sub(1)..].windows(2).take(2).any(|pair| pair[0].0 + 1 == pair[1].0);
    match (0..rows.len()).find(|&at| rows[at].0 == wanted && counts_up(at)).map(|at| rows[at].1) {
        Some(row) => State::direct([Act::click(row.element().id())], true),
        None => State::Absent,
    }
}
