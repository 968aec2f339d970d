//! How many: a stepper, a number field, a select, or a button that opens one of those.

use std::ops::Range;

use actiondex_snapshot::{Choice, Control, Flags, Kind, Lexicon, Reach, fold};

use super::field::is_editable;
use super::text::{select, type_into};
use super::{Scene, State, Task, shown};
use crate::act::Act;

/// How many bytes of a counting word may stand between a number and its noun, as 位 does in 2位成人.
const MOST_BYTES_BETWEEN: usize = 5;

pub fn inspect(task: &mut Task<'_>, scene: &Scene<'_>, wanted: u32) -> Result<State, State> {
    let (label, lexicon) = (&task.step.label, &*scene.view.lexicon);
    let number = |text: &str| {
        count_beside(lexicon, label, text).or_else(|| numbers(&fold(text)).next().map(|(_, number)| number))
    };
    let value = |control: &Control| number(&shown(scene.view, control));
    // Of several rows that should all be at zero (children, teenagers), any that is not comes next.
    let stray = scene
        .index
        .likely(label)
        .find(|each| wanted == 0 && each.control.reach == Reach::Usable && value(&each.control) > Some(0));
    let choice = match scene.index.choose_among(label, |each| each.control.kind != Kind::Button) {
        Choice::None if scene.popup.is_none() => scene.index.choose(label),
        Choice::Clear(first) | Choice::Contested(first, _) if wanted == 0 => Choice::Clear(stray.unwrap_or(first)),
        other => other,
    };
    let control = match task.accept(scene, choice) {
        Err(State::Absent) if wanted > 0 => return Ok(pick_row(task, scene, |text| number(text) == Some(wanted))),
        other => other?,
    };
    let now = value(&control);
    Ok(match (control.kind, control.steps, now) {
        (Kind::Select, ..) => {
            let options = &scene.node(&control)?.facts().options;
            let is_blank = wanted == 0 && now.is_none();
            if is_blank {
                State::Holds
            } else {
                select(scene, &control, options.iter().find(|each| number(each) == Some(wanted)), &wanted.to_string())
            }
        }
        _ if now == Some(wanted) => State::Holds,
        (_, Some((minus, plus)), Some(now)) => {
            let button = if now < wanted { plus } else { minus };
            if scene.view.page.get(button).is_some_and(|button| button.has(Flags::DISABLED)) {
                return Ok(State::not_offered(format!("{label} goes no further than {now}")));
            }
            State::direct(std::iter::repeat_n(Act::click(button), now.abs_diff(wanted) as usize), false)
        }
        _ if is_editable(scene.view, &control) && scene.node(&control)?.role() != "combobox" => {
            type_into(&control, &wanted.to_string())
        }
        (_, _, None) if task.is_set || wanted == 0 => State::Holds,
        _ => State::Opens(control),
    })
}

/// A popup may be a plain list: "1 adult", "2 adults".
fn pick_row(task: &Task<'_>, scene: &Scene<'_>, is_wanted: impl Fn(&str) -> bool) -> State {
    let has_steppers = scene.index.controls.iter().any(|control| control.kind == Kind::Stepper);
    let list = scene.popup.filter(|_| !has_steppers && task.attempts > 0 && !task.is_set);
    match list.and_then(|list| list.texts().find(|text| is_wanted(&text.facts().text))) {
        Some(row) => State::direct([Act::click(row.element().id())], true),
        None => State::Absent,
    }
}

/// The number that stands beside a label's word in a text: 2 in "1 room, 2 adults".
pub fn count_beside(lexicon: &Lexicon, label: &str, text: &str) -> Option<u32> {
    let folded = fold(text);
    let words: Vec<_> =
        lexicon.labels_in(&folded).into_iter().filter(|(own, _)| *own == label).map(|(_, at)| at).collect();
    let is_near = |end: usize, start: usize| {
        end <= start
            && start - end <= MOST_BYTES_BETWEEN
            && !folded[end..start].contains(|c: char| c.is_ascii_alphanumeric())
    };
    let before = numbers(&folded).find(|(at, _)| words.iter().any(|word| is_near(at.end, word.start)));
    before
        .or_else(|| numbers(&folded).find(|(at, _)| words.iter().any(|word| is_near(word.end, at.start))))
        .map(|(_, number)| number)
}

fn numbers(text: &str) -> impl Iterator<Item = (Range<usize>, u32)> {
    let starts = text
        .char_indices()
        .filter(|&(at, c)| c.is_ascii_digit() && !text[..at].ends_with(|c: char| c.is_ascii_digit()));
    starts.filter_map(|(at, _)| {
        let end = at + text[at..].bytes().take_while(u8::is_ascii_digit).count();
        Some((at..end, text[at..end].parse().ok()?))
    })
}
