//! Looks for a control that is not in sight: behind a tab or a button, past a consent page, or yet to be drawn.

use std::time::Duration;

use actiondex_snapshot::{Control, Kind, Node, NodeId, Reach, Term, Tier};

use super::guess::by_position;
use crate::act::Actor;
use crate::domain::{Action, Reason, Stop};
use crate::index::View;
use crate::page::Aim;
use crate::results::{block, turned_away};
use crate::widgets::{self, Halt, Scene, State, Task, click, is_on, overlay, popup};

/// How long a page at rest may take to draw a form, through work that we cannot see.
pub const PATIENCE_FOR_FORM: Duration = Duration::from_secs(3);
/// The same for one control of a form that is there.
const PATIENCE_FOR_CONTROL: Duration = Duration::from_millis(500);

/// How many buttons that say nothing of themselves are opened.
const MOST_GUESSES: usize = 3;

pub enum Found {
    /// A button that may unfold it.
    Opener(Control),
    /// The page is not as it was.
    Change,
}

/// Remembers what has been tried, so that nothing is tried twice.
#[derive(Default)]
pub struct Seeker {
    tried: Vec<NodeId>,
    has_declined: bool,
}

impl Seeker {
    pub async fn seek(&mut self, actor: &mut Actor<'_>, tasks: &mut [Task<'_>], at: usize) -> Result<Found, Stop> {
        actor.trace.begin(&tasks[at].step.id);
        if actor.live.is_narrowed() {
            actor.live.widen().await?;
            return Ok(Found::Change);
        }
        let (view, response) = (actor.view(), actor.live.tab.response());
        let has_form = view.index().panel.is_some() || tasks.iter().any(|task| task.attempts > 0);
        if let Some(stop) = (!has_form && response.status >= 400).then(|| turned_away(&view, &response)).flatten() {
            return Err(stop);
        }
        if let Some(tab) = self.tab(&view, tasks[at].form).filter(|_| !has_form) {
            self.tried.push(tab.node);
            return press(actor, tab.handle).await;
        } else if !has_form && !self.has_declined && overlay::decline_page(actor).await? {
            self.has_declined = true;
            return Ok(Found::Change);
        } else if let Some(opener) = self.opener(&view, tasks, at).filter(|_| has_form) {
            self.tried.push(opener.node);
            return Ok(Found::Opener(opener));
        } else if let Some(onward) = onward(&view, &tasks[at]).filter(|onward| !self.tried.contains(onward)) {
            self.tried.push(onward);
            // The fields so far may be folded away now.
            tasks.iter_mut().filter(|task| task.attempts > 0).for_each(|task| task.is_set_out_of_sight = true);
            return press(actor, onward).await;
        }

        // A prompt may disable the form under it.
        let all = tasks.iter().flat_map(|task| view.index().likely(&task.step.label));
        for aim in all.filter(|each| each.control.reach == Reach::Disabled).map(|each| Aim::at(each.control.handle)) {
            if !self.tried.contains(&aim.target) && actor.obstacle(aim).await?.is_some() {
                self.tried.push(aim.target);
                return overlay::clear(actor, aim).await.map(|()| Found::Change);
            }
        }

        let task = &mut tasks[at];
        let mut state = State::Absent;
        let is_there = |view: &View| {
            state = widgets::inspect(task, &Scene::whole(view));
            let has_way_on = !has_form && (self.tab(view, task.form).is_some() || block(view, &response).is_some());
            (has_way_on || !matches!(state, State::Absent | State::Hidden)).then_some(())
        };
        let appeared = actor.until(if has_form { PATIENCE_FOR_CONTROL } else { PATIENCE_FOR_FORM }, is_there).await?;
        let (view, response) = (actor.view(), actor.live.tab.response());
        if let Some(stop) = turned_away(&view, &response).filter(|_| view.index().panel.is_none()) {
            return Err(stop);
        } else if appeared.is_some() || !has_form && !self.has_declined && overlay::decline_page(actor).await? {
            self.has_declined |= appeared.is_none();
            return Ok(Found::Change);
        }
        let stop = missing(&view, task, &state, has_form);
        let may_guess = stop.reason == Reason::NotFound && task.may_be_guessed();
        let guess = by_position(&view, tasks, at).filter(|_| may_guess).ok_or(stop.clone())?;
        actor.trace.note(format!("{}; trying the field that stands in its place", stop.message));
        tasks[at].take_guess(&Scene::whole(&view), &guess, stop);
        Ok(Found::Change)
    }

    /// Leaves a look-alike, such as the form for flight and hotel together, for the tab beside it. Returns whether it did.
    pub async fn switch_tab(&mut self, actor: &mut Actor<'_>, tasks: &mut [Task<'_>]) -> Result<bool, Stop> {
        let view = actor.view();
        let Some(tab) = passed_over_tab(&view, tasks[0].form).filter(|tab| !self.tried.contains(tab)) else {
            return Ok(false);
        };
        self.tried.push(tab);
        press(actor, tab).await?;
        tasks.iter_mut().for_each(Task::start_over);
        Ok(true)
    }

    /// The tab or link that brings up the form.
    fn tab(&self, view: &View, form: Option<&str>) -> Option<Control> {
        let candidates = view.index().labels.get(&format!("open_{}_form", form?))?;
        let usable = candidates
            .iter()
            .map(|each| &each.control)
            .filter(|own| own.reach == Reach::Usable && is_on(view, own) != Some(true));
        // A link leaves a page whose form may be on its way.
        let is_link = |own: &Control| view.page.get(own.node).is_some_and(Node::leads_away);
        usable
            .filter(|own| !self.tried.contains(&own.node) && !is_link(own))
            .min_by_key(|own| own.kind != Kind::Toggle)
            .cloned()
    }

    /// "More options", or a button that shows how many travel, since the cabin and the children are often behind it.
    fn opener(&self, view: &View, tasks: &[Task<'_>], at: usize) -> Option<Control> {
        let index = view.index();
        let panel = index.panel.and_then(|panel| view.page.get(panel));
        let is_near = |node: &Node<'_>| {
            panel.is_none_or(|panel| panel.rect().distance(node.rect()) <= view.lexicon.weights.position.beside_pixels)
        };
        let worded = panel
            .into_iter()
            .flat_map(Node::lineage)
            .take(3)
            .find_map(|outer| popup::button(outer, Term::MoreOptions, &view.lexicon));
        let unfolds = worded.filter(|node| is_near(node) && !node.affirms("aria-expanded")).map(Control::button);
        let is_setting = tasks[at].step.action.is_setting();
        let counts = tasks.iter().filter(|task| is_setting && task.step.action == Action::Count);
        let shows_count = counts.flat_map(|task| index.likely(&task.step.label)).map(|each| &each.control);
        let is_button = |control: &&Control| {
            control.kind == Kind::Button || control.kind == Kind::Text && !widgets::is_editable(view, control)
        };
        // What a popup holds is scored by its own words, so an opener without any is worth a look.
        let is_unexplained = |control: &&Control| {
            let node = view
                .page
                .get(control.node)
                .filter(|&node| is_setting && panel.is_some_and(|panel| panel.contains(node)));
            let opens = |node: Node<'_>| node.opens_popup() || widgets::shown(view, control).contains(char::is_numeric);
            // The cabin's button may open the party's popup too.
            let known = tasks.iter().filter(|task| task.step.action != Action::Choose || task.step.param.is_none());
            let is_known =
                known.filter_map(Task::control).any(|own| own.node == control.node || own.cell == control.cell);
            node.is_some_and(|node| opens(node) && !node.leads_away() && node.attribute("type") != Some("submit"))
                && !is_known
        };
        let unexplained = index.controls.iter().filter(is_button).filter(is_unexplained).take(MOST_GUESSES);
        let mut all = shows_count.filter(is_button).chain(&unfolds).chain(unexplained);
        all.find(|control| control.reach == Reach::Usable && !self.tried.contains(&control.node)).cloned()
    }
}

/// The form's own tab, where another one of its bar is the chosen one above the panel.
fn passed_over_tab(view: &View, form: Option<&str>) -> Option<NodeId> {
    let (index, reach) = (view.index(), 2.0 * view.lexicon.weights.position.beside_pixels);
    let panel = view.page.get(index.panel?)?.rect();
    let tabs = index.likely(&format!("open_{}_form", form?)).filter(|each| each.control.reach == Reach::Usable);
    let mut tabs =
        tabs.filter_map(|each| view.page.get(each.control.handle).filter(|tab| !tab.leads_away()).zip(Some(each)));
    let (tab, best) =
        tabs.find(|(tab, _)| tab.rect().y < panel.y + reach / 2.0 && tab.rect().distance(panel) <= reach)?;
    let is_other_chosen = |bar: Node<'_>| {
        bar.children().any(|other| {
            !other.contains(tab)
                && other.is_seen()
                && other.rect().same_row(tab.rect())
                && other.tag() != "form"
                && widgets::is_chosen(other, &view.lexicon)
        })
    };
    let is_passed_over = best.tier == Tier::High
        && is_on(view, &best.control) != Some(true)
        && tab.lineage().skip(1).take(2).any(is_other_chosen);
    is_passed_over.then_some(tab.id())
}

async fn press(actor: &mut Actor<'_>, button: NodeId) -> Result<Found, Stop> {
    match click(actor, Aim::at(button)).await {
        Err(Halt::Stop(stop)) => Err(stop),
        _ => Ok(Found::Change),
    }
}

/// The "Continue" of a search form that asks for its fields a few at a time.
fn onward(view: &View, task: &Task<'_>) -> Option<NodeId> {
    let is_field = matches!(task.step.action, Action::Place | Action::Date) && task.form.is_some();
    let panel = view.page.get(view.index().panel.filter(|_| is_field)?)?;
    let button = panel.lineage().take(2).find_map(|outer| popup::button(outer, Term::Onward, &view.lexicon))?;
    (!button.leads_away()).then_some(button.id())
}

fn missing(view: &View, task: &Task<'_>, state: &State, has_form: bool) -> Stop {
    let label = &task.step.label;
    if let State::Hidden = state {
        return Stop::new(
            Reason::NotKept,
            format!("a hidden control for {label} holds a value that was not asked for"),
        );
    } else if !has_form && overlay::is_consent_page(view) {
        return Stop::new(Reason::Consent, "the page asks for consent, and will not go");
    }
    let best =
        view.index().labels.get(label).and_then(|all| all.first()).map(|best| {
            format!("; the best candidate is {} at {:.2}", view.describe(best.control.node), best.confidence)
        });
    Stop::new(Reason::NotFound, format!("the page has no usable control for {label}{}", best.unwrap_or_default()))
}
