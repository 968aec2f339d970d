//! One of several: radio buttons, tabs, a lone checkbox, a native select, or a button that opens a list. Also switches.

use actiondex_snapshot::{Candidate, Choice, Control, Flags, Kind, Lexicon, Node, Reach, Term, fold};

use super::text::select;
use super::{Scene, State, Task, shown};
use crate::act::Act;
use crate::index::View;

const STATES: [&str; 4] = ["aria-checked", "aria-pressed", "aria-selected", "aria-current"];

/// Whether a toggle is on, where the page says so.
pub fn is_on(view: &View, control: &Control) -> Option<bool> {
    let (node, cell) = (view.page.get(control.node)?, view.page.get(control.cell)?);
    if node.tag() == "input" {
        return Some(node.has(Flags::CHECKED));
    }
    let own = || node.lineage().take_while(|outer| cell.contains(*outer)).chain(node.subtree());
    let declared = own().find_map(|each| STATES.into_iter().find_map(|state| each.attribute(state)));
    declared
        .map(|state| state != "false")
        .or_else(|| own().any(|each| view.lexicon.is_coded(Term::Selected, each)).then_some(true))
}

/// Whether an element says that it is the chosen one of several.
pub fn is_chosen(node: Node<'_>, lexicon: &Lexicon) -> bool {
    let declared = STATES.into_iter().find_map(|state| node.attribute(state));
    declared.map_or_else(|| lexicon.is_coded(Term::Selected, node), |state| state != "false")
}

pub fn inspect_switches(task: &mut Task<'_>, scene: &Scene<'_>, on: bool) -> Result<State, State> {
    if on {
        let control = task.locate(scene)?;
        return Ok(if is_on(scene.view, &control) == Some(true) { State::Holds } else { click(&control) });
    }
    let mut ticked = scene.index.likely(&task.step.label).filter(|each| is_on(scene.view, &each.control) == Some(true));
    Ok(match ticked.next() {
        Some(switch) if switch.control.reach == Reach::Hidden => State::Hidden,
        Some(switch) => {
            task.note(scene, switch);
            click(&switch.control)
        }
        None => State::Absent,
    })
}

fn click(control: &Control) -> State {
    State::direct([Act::click(control.handle)], true)
}

/// `option` is the label of the wanted one of the step's label's options.
pub fn inspect(task: &mut Task<'_>, scene: &Scene<'_>, option: &str) -> Result<State, State> {
    let options = Options { lexicon: &scene.view.lexicon, label: &task.step.label, wanted: option };
    let own = scene.index.choose(option);
    let own_node = own.clear().map(|own| own.control.node);
    let of_rivals = || {
        options.rivals().flat_map(|rival| scene.index.likely(rival)).filter(|each| Some(each.control.node) != own_node)
    };
    let rivals: Vec<_> = of_rivals().filter(|each| each.control.reach == Reach::Usable).collect();
    // A button that names one choice, with no others beside it, is showing the current one.
    let is_choice = |each: &Candidate| {
        let is_row = scene.popup.is_some()
            && Some(each.control.node) == own_node
            && !scene.node(&each.control).is_ok_and(Node::opens_popup);
        each.control.kind == Kind::Toggle || is_row || rivals.len() + usize::from(own_node.is_some()) > 1
    };

    match (own, &rivals[..]) {
        (Choice::Clear(own), _) if is_choice(own) => return Ok(inspect_option(task, scene, own, &rivals)),
        (Choice::Contested(..), _) => return task.accept(scene, own).map(|control| click(&control)),
        (Choice::None, [only]) if only.control.kind == Kind::Toggle && task.is_skippable => {
            task.note(scene, only);
            return Ok(if is_on(scene.view, &only.control) == Some(true) {
                click(&only.control)
            } else {
                State::Holds
            });
        }
        _ => {}
    }
    if let Some(row) = scene.popup.and_then(|popup| options.row_in(popup)) {
        return Ok(if task.is_set { State::Holds } else { State::direct([Act::click(row.id())], true) });
    }
    let is_listed =
        |holder: &Candidate| rivals.iter().any(|rival| rival.control.node == holder.control.node && is_choice(rival));
    // No page starts at a choice such as "multi-city", so a plain button that says it would switch to it.
    let switches = |holder: &Candidate| {
        let named = scene.view.lexicon.labels_in(&fold(&shown(scene.view, &holder.control)));
        let is_unasked = |label: &str| options.rivals().any(|rival| rival == label && !task.askable.contains(rival));
        let is_plain = |node: Node<'_>| holder.control.kind == Kind::Button && !node.opens_popup();
        scene
            .node(&holder.control)
            .is_ok_and(|node| node.leads_away() || is_plain(node) && named.iter().any(|(label, _)| is_unasked(label)))
    };
    let holder = scene.index.choose_among(&task.step.label, |each| {
        each.control.kind != Kind::Toggle && !is_listed(each) && !switches(each)
    });
    match task.accept(scene, holder) {
        Ok(control) => inspect_holder(task, scene, &control, &options),
        Err(State::Absent) if !rivals.is_empty() && !task.is_skippable => {
            Ok(State::not_offered(format!("the page offers other choices for {}, but not {option}", task.step.label)))
        }
        Err(State::Absent) => Ok(inspect_hidden(task, scene, &options, of_rivals())),
        Err(other) => Err(other),
    }
}

fn inspect_option(task: &mut Task<'_>, scene: &Scene<'_>, own: &Candidate, rivals: &[&Candidate]) -> State {
    task.note(scene, own);
    let is_rival_on = rivals.iter().any(|rival| is_on(scene.view, &rival.control) == Some(true));
    let looks = scene.view.page.get(own.control.cell).map(looks_of).unwrap_or_default();
    match (is_on(scene.view, &own.control), is_rival_on) {
        (Some(true), false) => State::Holds,
        // Nothing says which one is chosen. One whose looks changed at our click took it.
        (None, false) | (Some(true), true) if task.attempts > 0 && !task.memo.is_empty() => {
            task.is_doubtful |= task.memo == looks && !task.is_skippable;
            State::Holds
        }
        _ => {
            task.memo = looks;
            click(&own.control)
        }
    }
}

fn looks_of(cell: Node<'_>) -> String {
    format!("{:?}", cell.subtree().map(|each| &each.facts().attributes).collect::<Vec<_>>())
}

fn inspect_holder(
    task: &Task<'_>,
    scene: &Scene<'_>,
    control: &Control,
    options: &Options<'_>,
) -> Result<State, State> {
    let (has_wanted, has_rival) = options.named_in(&shown(scene.view, control));
    let is_neutral = task.is_skippable && !has_rival;
    if control.kind != Kind::Select {
        return Ok(if is_neutral || task.is_set && (has_wanted || !has_rival) {
            State::Holds
        } else {
            State::Opens(control.clone())
        });
    }
    let all = &scene.node(control)?.facts().options;
    let fitting =
        all.iter().filter(|each| options.named_in(each).0).min_by_key(|each| (options.named_in(each).1, each.len()));
    let widest = || all.iter().find(|each| task.is_skippable && options.lexicon.says(Term::Any, each));
    Ok(if fitting.is_none() && is_neutral {
        State::Holds
    } else {
        select(scene, control, fitting.or_else(widest), options.wanted)
    })
}

/// Native controls that are folded away can still be read.
fn inspect_hidden<'i>(
    task: &mut Task<'_>,
    scene: &Scene<'_>,
    options: &Options<'_>,
    mut rivals: impl Iterator<Item = &'i Candidate>,
) -> State {
    let is_chosen = |each: &&Candidate| is_on(scene.view, &each.control) == Some(true);
    let list = scene.index.likely(options.label).find(|each| each.control.kind == Kind::Select);
    let (lists_wanted, lists_rival) =
        list.map(|list| options.named_in(&shown(scene.view, &list.control))).unwrap_or_default();
    if let Some(own) = scene.index.likely(options.wanted).find(is_chosen).or(list.filter(|_| lists_wanted)) {
        task.note(scene, own);
        State::Holds
    } else if lists_rival || rivals.any(|rival| is_chosen(&rival)) {
        State::Hidden
    } else {
        State::Absent
    }
}

struct Options<'a> {
    lexicon: &'a Lexicon,
    label: &'a str,
    wanted: &'a str,
}

impl Options<'_> {
    fn rivals(&self) -> impl Iterator<Item = &String> {
        self.lexicon.options_of(self.label).iter().filter(|option| *option != self.wanted)
    }

    /// Whether a text names the wanted option, and whether it names another.
    fn named_in(&self, text: &str) -> (bool, bool) {
        let named = self.lexicon.labels_in(&fold(text));
        let has = |option: &str| named.iter().any(|(label, _)| *label == option);
        (has(self.wanted), self.rivals().any(|rival| has(rival)))
    }

    /// The wanted row of a list whose rows do not look like controls.
    fn row_in<'p>(&self, popup: Node<'p>) -> Option<Node<'p>> {
        let rows: Vec<_> = popup.texts().map(|text| (text, self.named_in(&text.facts().text))).collect();
        let own = rows
            .iter()
            .filter(|(_, (wanted, _))| *wanted)
            .min_by_key(|(text, (_, rival))| (*rival, text.facts().text.len()))?;
        rows.iter().any(|&(_, named)| named == (false, true)).then(|| own.0.element())
    }
}
