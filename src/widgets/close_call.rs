//! A step's close call: the menu that is put to Jev, and the candidate that its ruling comes to.

use actiondex_snapshot::{Candidate, Choice, Kind, Node, Reach, Source};
use serde_json::json;

use super::{Scene, Task, may_pay};
use crate::domain::{Reason, Ruling, Stop, Value};
use crate::jev::{Hearing, Menu};
use crate::trace::{Trace, captions, name};

/// How many nodes before a control, in document order, may hold its heading.
const NEARBY_NODES: usize = 200;
const MOST_CAPTIONS: usize = 3;
const LONGEST_TEXT: usize = 100;

#[derive(Default)]
pub struct CloseCall<'q> {
    /// Set only for a step that Jev may decide.
    hearing: Option<&'q Hearing<'q>>,
    menu: Option<Menu>,
    is_heard: bool,
    ruling: Option<Ruling>,
    is_followed: bool,
}

impl CloseCall<'_> {
    /// The ruling that the step's control was chosen by.
    pub fn followed(&self) -> Option<&Ruling> {
        self.ruling.as_ref().filter(|_| self.is_followed)
    }

    /// What the ruling makes of a choice, if it is still the contested one that was ruled on.
    pub fn decide<'v>(&mut self, scene: &Scene<'v>, choice: Choice<'_>) -> Option<Result<&'v Candidate, Stop>> {
        let (Choice::Contested(best, _), Some(menu), Some(ruling)) = (choice, &self.menu, &self.ruling) else {
            return None;
        };
        menu.entries.iter().find(|entry| entry.nodes.contains(&best.control.node))?;
        let Some(entry) = menu.entry(ruling) else {
            let message = format!("several controls are likely to be {}, and {ruling}", menu.label);
            return Some(Err(Stop::new(Reason::Ambiguous, message)));
        };
        let is_picked =
            |each: &&Candidate| each.control.reach == Reach::Usable && entry.nodes.contains(&each.control.node);
        let picked = scene.index.likely(&menu.label).find(is_picked)?;
        self.hearing?.follow(menu, ruling);
        self.is_followed = true;
        Some(Ok(picked))
    }
}

impl<'q> Task<'q> {
    /// Only a step whose results can prove it right, and so nothing of a passenger, a log-in or a payment.
    pub fn put_before(&mut self, hearing: Option<&'q Hearing<'q>>) {
        self.close_call.hearing = hearing.filter(|_| self.is_verifiable && !self.is_secret);
    }

    /// Draws up a menu, if the choice is contested and the step has had none.
    pub fn contest(&mut self, scene: &Scene<'_>, choice: Choice<'_>) {
        let (Choice::Contested(a, b), Some(_), None) = (choice, self.close_call.hearing, &self.close_call.menu) else {
            return;
        };
        let mut labels = scene.index.labels.iter();
        let Some((label, _)) = labels.find(|(_, all)| all.iter().any(|each| std::ptr::eq(each, a))) else { return };
        let margin = scene.view.lexicon.weights.tiers.margin;
        let is_close = |each: &&Candidate| {
            (0.0..margin).contains(&(a.confidence - each.confidence))
                && each.control.reach == Reach::Usable
                && [a, b].iter().any(|own| own.control.kind == each.control.kind)
        };
        let described = |each: &Candidate| {
            let node = scene.node(&each.control).ok().filter(|&node| !may_pay(scene.view, node))?;
            Some((node.id(), description(each, node)))
        };
        // Free text, numbers, and dates other than the trip's may be about a person.
        let action = match &self.value {
            Some(Value::Place(place)) => format!("enter the place {}", json!(place.asked)),
            Some(Value::Date(date)) if scene.view.lexicon.shape_of(label).is_some() => format!("enter the date {date}"),
            Some(Value::Choice(option)) => option.replace('_', " "),
            Some(_) => "set".into(),
            None => "click".into(),
        };
        self.close_call.menu =
            Menu::new(label, action, scene.index.likely(label).filter(is_close).filter_map(described));
    }
}

/// What a control is called, and never what has been entered in it.
fn description(candidate: &Candidate, node: Node<'_>) -> String {
    let control = &candidate.control;
    let quoted = |text: &str| json!(text.chars().take(LONGEST_TEXT).collect::<String>()).to_string();
    let called: Vec<_> = indexmap::IndexSet::<_>::from_iter(captions(control).map(quoted)).into_iter().collect();
    let coded =
        control.texts.iter().find(|(source, text)| *source == Source::Name && node.attribute("name") == Some(text));
    let before = node.page().between(node.order().saturating_sub(NEARBY_NODES)..node.order());
    let group = node.lineage().find(|outer| matches!(outer.tag(), "fieldset" | "section" | "form"));
    let is_own = |each: &Node<'_>| each.is_heading() && each.is_seen() && group.is_some_and(|own| own.contains(*each));
    let mut text = if control.kind == Kind::Text { "field".into() } else { name(control.kind) };
    text.extend(called.iter().take(MOST_CAPTIONS).map(|caption| format!(" {caption}")));
    text.extend(coded.map(|(_, own)| format!(", named {}", quoted(own))));
    text.extend(
        before
            .filter(is_own)
            .max_by_key(|heading| heading.order())
            .map(|heading| format!(", under {}", quoted(&heading.text()))),
    );
    text
}

/// Puts the menus that are new to Jev. Returns whether it ruled on any, so that the steps must be read again.
pub async fn hear_close_calls(tasks: &mut [Task<'_>], trace: &Trace) -> bool {
    let mut open: Vec<_> = tasks.iter_mut().map(|task| &mut task.close_call).collect();
    open.retain(|call| call.menu.is_some() && !call.is_heard);
    // A page that has been told a secret may show it anywhere.
    let Some(hearing) = open.first().and_then(|call| call.hearing).filter(|_| !trace.is_private()) else {
        return false;
    };
    let menus: Vec<_> = open.iter().flat_map(|call| &call.menu).collect();
    let rulings = hearing.rule(&menus, trace).await;
    let has_ruled = rulings.iter().any(Option::is_some);
    for (call, ruling) in open.into_iter().zip(rulings) {
        (call.is_heard, call.ruling) = (true, ruling);
    }
    has_ruled
}
