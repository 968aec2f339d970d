//! One step of one search: the value that it wants, and what is known of its control so far.

use actiondex_snapshot::{Candidate, Choice, Control, Index, Node, Reach, Rect, Tier};

use super::close_call::CloseCall;
use crate::act::Act;
use crate::browser::BrowserError;
use crate::domain::{Action, DateOrder, Query, Reason, Step, StepReport, Stop, Value};
use crate::index::View;

pub struct Task<'q> {
    pub step: &'q Step,
    /// Every step that it comes after, also by way of steps that do not apply.
    pub earlier: Vec<&'q String>,
    /// The lexicon's form that its label belongs to.
    pub form: Option<&'q str>,
    pub value: Option<Value>,
    /// For one number of a list, which of the label's controls is its own.
    pub nth: Option<usize>,
    /// The sum of the query's counts, which a button may show in place of each.
    pub party: u32,
    /// Whether a page may have no control for it.
    pub is_skippable: bool,
    /// Whether a wrong button here could take money.
    pub is_near_payment: bool,
    /// How often it has been acted on.
    pub attempts: u32,
    /// How often it has been picked in a calendar.
    pub picks: u32,
    /// Whether a driver, or a visit to a popup, has set it.
    pub is_set: bool,
    /// Whether it was set in a popup, so that its control need not be in sight.
    pub is_set_out_of_sight: bool,
    /// Whether its read-back proves less than usual.
    pub is_doubtful: bool,
    /// What a driver needs to recognise its own work: the suggestion picked, or a button's looks before the click.
    pub memo: String,
    /// Whether its stepper turned out to have the plus where the minus should be.
    pub is_reversed: bool,
    /// How the page writes dates, as this task's field showed.
    pub date_order: Option<DateOrder>,
    /// The controls, by what they showed, that turned out to do nothing for it.
    pub duds: Vec<String>,
    /// The labels of the options that the flow can ask of its control.
    pub askable: Vec<String>,
    /// Whether a results page can show that it was done on the right control.
    pub(super) is_verifiable: bool,
    pub(super) is_secret: bool,
    pub close_call: CloseCall<'q>,
    /// Where its control is a guess, why there was none to be sure of.
    pub before_guess: Option<Stop>,
    /// Its control as last found, and as last read.
    found: Option<(Candidate, StepReport)>,
    spot: Option<Spot>,
}

/// Where a control was, by which it is known again on a page that draws its whole form anew.
struct Spot {
    depth: u32,
    tag: String,
    rect: Rect,
}

impl Spot {
    fn fits(&self, node: Node<'_>) -> bool {
        let overlap = (-self.rect.gap_x(node.rect())).max(0.0) * (-self.rect.gap_y(node.rect())).max(0.0);
        (node.entry().depth, node.tag()) == (self.depth, &self.tag)
            && 2.0 * overlap > self.rect.area().min(node.rect().area())
    }
}

/// What is being looked at: the whole page, or a popup in it.
pub struct Scene<'v> {
    pub view: &'v View,
    pub index: &'v Index,
    pub popup: Option<Node<'v>>,
}

#[derive(Debug)]
pub enum State {
    /// The control shows the wanted value.
    Holds,
    /// There is no control in sight.
    Absent,
    /// The control is folded away, and has the wrong value.
    Hidden,
    /// These actions set it. Where they may change the layout, nothing can follow them in a batch.
    Direct {
        acts: Vec<Act>,
        ends_batch: bool,
    },
    /// Setting it takes several turns with the page.
    Dialogue(Control),
    /// It is set in the popup that this control opens.
    Opens(Control),
    Refused(Stop),
}

/// Why a driver did not finish.
#[derive(Debug)]
pub enum Halt {
    /// The page changed under it; its state must be read again.
    Replan,
    Stop(Stop),
}

impl Halt {
    /// For a caller that cannot plan again.
    pub fn or(self, changed: Stop) -> Stop {
        if let Halt::Stop(stop) = self { stop } else { changed }
    }
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Halt {
        Halt::Stop(stop)
    }
}

impl From<BrowserError> for Halt {
    fn from(error: BrowserError) -> Halt {
        Halt::Stop(error.into())
    }
}

impl State {
    pub fn direct(acts: impl IntoIterator<Item = Act>, ends_batch: bool) -> State {
        State::Direct { acts: acts.into_iter().collect(), ends_batch }
    }

    pub fn refusal(self) -> Option<Stop> {
        if let State::Refused(stop) = self { Some(stop) } else { None }
    }

    pub fn not_offered(message: String) -> State {
        State::Refused(Stop::new(Reason::NotOffered, message))
    }
}

impl<'v> Scene<'v> {
    pub fn whole(view: &'v View) -> Scene<'v> {
        Scene { view, index: view.index(), popup: None }
    }

    fn is_in_panel(&self, candidate: &Candidate) -> bool {
        let panel = self.popup.or_else(|| self.view.page.get(self.index.panel?));
        panel.zip(self.node(&candidate.control).ok()).is_some_and(|(panel, node)| panel.contains(node))
    }

    pub fn node(&self, control: &Control) -> Result<Node<'v>, State> {
        self.view.page.get(control.node).ok_or(State::Absent)
    }
}

impl<'q> Task<'q> {
    /// One task or, for a list, one for each of its numbers.
    pub fn all(step: &'q Step, query: &'q Query) -> Vec<Task<'q>> {
        let Some(Value::Counts(list)) = query.value_of(step) else { return vec![Task::new(step, query)] };
        let task = |(nth, count)| Task { value: Some(Value::Count(count)), nth: Some(nth), ..Task::new(step, query) };
        list.into_iter().enumerate().map(task).collect()
    }

    pub fn new(step: &'q Step, query: &'q Query) -> Task<'q> {
        let mut earlier: Vec<_> = step.after.iter().collect();
        for other in query.flow.steps.iter().rev() {
            if earlier.contains(&&other.id) {
                earlier.extend(&other.after);
            }
        }
        Task {
            step,
            earlier,
            form: query.flow.form.as_deref(),
            party: query.values().map(|(_, value)| if let Value::Count(count) = value { *count } else { 0 }).sum(),
            is_set_out_of_sight: false,
            value: query.value_of(step),
            nth: None,
            is_skippable: step.optional || step.param.as_ref().is_some_and(|param| query.is_default(param)),
            is_near_payment: step.confirmed_by.is_empty()
                && query.flow.steps.iter().any(|other| other.action == Action::Pay),
            attempts: 0,
            picks: 0,
            is_set: false,
            is_doubtful: false,
            is_reversed: false,
            memo: String::new(),
            date_order: None,
            duds: Vec::new(),
            askable: query.flow.options_of(&step.label),
            is_verifiable: (step.param.is_some() || !step.confirmed_by.is_empty())
                && query
                    .flow
                    .steps
                    .iter()
                    .skip_while(|other| other.id != step.id)
                    .filter(|other| other.action.ends_stage())
                    .nth(1)
                    .is_some_and(|next| next.action == Action::ReadOffers),
            before_guess: None,
            is_secret: step.param.as_ref().is_some_and(|param| query.flow.is_secret(param)),
            close_call: CloseCall::default(),
            found: None,
            spot: None,
        }
    }

    /// The control for the step's label, or the state that says why there is none.
    pub fn locate(&mut self, scene: &Scene<'_>) -> Result<Control, State> {
        let is_dud =
            |each: &Candidate| !self.duds.is_empty() && self.duds.contains(&super::shown(scene.view, &each.control));
        self.accept(scene, scene.index.choose_among(&self.step.label, |each| !is_dud(each)))
    }

    /// As [`Task::locate`], from a choice that the caller narrowed down.
    pub fn accept(&mut self, scene: &Scene<'_>, choice: Choice<'_>) -> Result<Control, State> {
        // A filled field shows its value and not its purpose, so the one that we acted on stays ours.
        // So does one that was in a form whose other fields have lost their words.
        let is_ours = (self.attempts > 0 || self.before_guess.is_some()) && self.duds.is_empty()
            || scene.popup.is_none() && scene.index.panel.is_none() && self.form.is_some() && self.step.param.is_some();
        let ours = self.found.as_ref().filter(|_| is_ours).and_then(|(old, _)| {
            let is_redrawn = scene.popup.is_none() && scene.view.page.get(old.control.node).is_none();
            let is_in_its_place = |new: &Control| {
                scene.node(new).is_ok_and(|node| self.spot.as_ref().is_some_and(|spot| spot.fits(node)))
            };
            let is_same = |new: &&Control| {
                new.reach == Reach::Usable
                    && (new.node == old.control.node
                        || new.kind == old.control.kind
                            && (new.cell == old.control.cell || is_redrawn && is_in_its_place(new)))
            };
            Some(Candidate { control: scene.index.controls.iter().find(is_same)?.clone(), ..old.clone() })
        });
        if ours.is_none() {
            self.contest(scene, choice);
        }
        let candidate = match (choice, ours) {
            (Choice::Clear(best), ours) if best.tier == Tier::High || ours.is_none() => best.clone(),
            (_, Some(ours)) => ours,
            _ if let Some(ruled) = self.close_call.decide(scene, choice) => ruled.map_err(State::Refused)?.clone(),
            (Choice::Contested(a, b), None) if self.is_verifiable && scene.is_in_panel(a) && scene.is_in_panel(b) => {
                self.is_doubtful = true;
                a.clone()
            }
            (Choice::Contested(a, b), None) => {
                let name =
                    |each: &Candidate| format!("{} ({:.2})", scene.view.describe(each.control.node), each.confidence);
                let message = format!("{} and {} are both likely to be {}", name(a), name(b), self.step.label);
                return Err(State::Refused(Stop::new(Reason::Ambiguous, message)));
            }
            _ => return Err(State::Absent),
        };
        self.note(scene, &candidate);
        Ok(candidate.control)
    }

    pub fn may_be_guessed(&self) -> bool {
        self.is_verifiable && self.form.is_some() && self.found.is_none()
    }

    pub fn take_guess(&mut self, scene: &Scene<'_>, guess: &Candidate, otherwise: Stop) {
        self.note(scene, guess);
        (self.before_guess, self.is_doubtful) = (Some(otherwise), true);
    }

    /// Records the control that is being read.
    pub fn note(&mut self, scene: &Scene<'_>, candidate: &Candidate) {
        let report = StepReport {
            id: self.step.id.clone(),
            label: self.step.label.clone(),
            confidence: crate::domain::rounded(candidate.confidence),
            tier: candidate.tier,
            control: scene.view.describe(candidate.control.node),
            value: super::shown(scene.view, &candidate.control),
            jev: self.close_call.followed().cloned(),
        };
        self.found = Some((candidate.clone(), report));
        self.spot = scene.node(&candidate.control).ok().map(|node| Spot {
            depth: node.entry().depth,
            tag: node.tag().into(),
            rect: node.rect(),
        });
    }

    /// Forgets what was done on another form.
    pub fn start_over(&mut self) {
        (self.attempts, self.is_set, self.is_set_out_of_sight, self.found) = (0, false, false, None);
    }

    /// Counts an action on the control as last found.
    pub fn attempt(&mut self) {
        self.attempts += 1;
        self.is_doubtful |= self.tier() == Some(Tier::Fallback);
    }

    pub fn tier(&self) -> Option<Tier> {
        self.found.as_ref().map(|(candidate, _)| candidate.tier)
    }

    pub fn control(&self) -> Option<&Control> {
        self.found.as_ref().map(|(candidate, _)| &candidate.control)
    }

    /// Whether only the results page can vouch for it: a read-back succeeds on the wrong field too.
    pub fn is_unsure(&self) -> bool {
        self.is_doubtful
            || self.close_call.followed().is_some()
            || !self.is_skippable && self.attempts == 0 && self.tier() == Some(Tier::Fallback)
    }

    /// The parameters whose showing on the results page vouches for it.
    pub fn witnesses(&self) -> Vec<String> {
        let Step { confirmed_by, param, id, optional, .. } = self.step;
        match param {
            _ if !confirmed_by.is_empty() => confirmed_by.clone(),
            None if *optional => Vec::new(),
            param => vec![param.as_ref().unwrap_or(id).clone()],
        }
    }

    pub fn report(&self) -> Option<StepReport> {
        let (_, report) = self.found.as_ref()?;
        let is_picked = matches!(self.value, Some(Value::Place(_))) && !self.memo.is_empty();
        Some(StepReport {
            value: if is_picked { &self.memo } else { &report.value }.replace('\t', " "),
            ..report.clone()
        })
    }
}
