//! A date field: typed where it says how, and otherwise picked in the calendar that it opens.

use std::time::Duration;

use actiondex_snapshot::{
    Candidate, Control, Flags, Focus, Kind, Node, NodeId, Reach, Term, date_boxes, date_selects, fold, has_words,
};
use jiff::civil::Date;

use super::calendar::{Sheet, arrows, is_any_floating, is_disabled, listed_month, sheets};
use super::date_parts::{assignments, entries};
use super::date_pattern::Pattern;
use super::field::{aim_at, click, enter, is_editable};
use super::{Halt, Scene, State, Task, inspect_in_popup, popup, shown};
use crate::act::{Act, Actor};
use crate::browser::Key;
use crate::domain::dates::{Printed, dates_in};
use crate::domain::{Action, DateOrder, Reason, Stop, Value};
use crate::index::View;
use crate::page::Aim;

/// How long a page at rest may take to open or turn a calendar, through work that we cannot see.
const PATIENCE: Duration = Duration::from_millis(300);
const MOST_TURNS: usize = 36;
const DISABLED: &str = "is disabled in the calendar";

fn dates_shown(view: &View, control: &Control) -> Vec<Printed> {
    dates_in(&shown(view, control), &view.locale)
}

/// Whether the control is also the best one for the label that this one follows or is followed by: a range in one field.
fn is_shared(scene: &Scene<'_>, label: &str, control: &Control) -> bool {
    let is_date = |other: &str| other != label && scene.view.lexicon.shape_of(other) == Some(Term::Date);
    scene.index.labels.keys().any(|other| {
        is_date(other) && scene.index.choose(other).clear().is_some_and(|best| best.control.node == control.node)
    })
}

pub fn inspect(task: &mut Task<'_>, scene: &Scene<'_>, date: Date) -> Result<State, State> {
    let leader = scene.view.lexicon.leader_of(&task.step.label);
    // A field whose words name only one end of a range may hold both.
    let control = match (task.locate(scene), leader) {
        (Err(State::Absent), Some(leader)) => task.accept(
            scene,
            scene.index.choose_among(leader, |each| dates_shown(scene.view, &each.control).len() == 2),
        )?,
        (Err(State::Absent), None) if let Some(end) = scene.view.lexicon.follower_of(&task.step.label) => {
            let is_nowhere = scene
                .index
                .labels
                .get(&task.step.label)
                .is_none_or(|own| own.iter().all(|each| each.control.reach != Reach::Hidden));
            let control = task.accept(scene, scene.index.choose_among(end, |_| is_nowhere))?;
            task.is_doubtful = true;
            control
        }
        (other, _) => other?,
    };
    let selects = date_selects(scene.node(&control)?);
    if !selects.is_empty() {
        return Ok(match assignments(&selects, date, scene.view) {
            Some(acts) if acts.is_empty() => State::Holds,
            Some(acts) => State::direct(acts, false),
            None => State::not_offered(format!("{} has no options for {date}", scene.view.describe(control.node))),
        });
    }
    if let Some(acts) = entries(&date_boxes(scene.node(&control)?), date, scene.view) {
        return Ok(if acts.is_empty() { State::Holds } else { State::direct(acts, true) });
    }
    let dates = dates_shown(scene.view, &control);
    let printed = if leader.is_some() && (dates.len() > 1 || is_shared(scene, &task.step.label, &control)) {
        dates.get(1)
    } else {
        dates.first()
    };
    // `04/05` proves nothing unless we picked that day, or typed it in the order that the field asks for.
    if let Some(printed) =
        printed.filter(|printed| printed.is(date, task.date_order) && (task.is_set || !printed.is_ambiguous()))
    {
        task.date_order = task.date_order.or(printed.order_for(date));
        return Ok(State::Holds);
    }
    let is_native = scene.node(&control)?.attribute("type") == Some("date");
    Ok(if is_native {
        State::direct([Act::Assign(control.node, date.to_string())], false)
    } else {
        State::Dialogue(control)
    })
}

pub fn inspect_empty(task: &mut Task<'_>, scene: &Scene<'_>) -> Result<State, State> {
    let label = &task.step.label;
    let holds_date = |each: &Candidate| {
        dates_shown(scene.view, &each.control).len() > usize::from(is_shared(scene, label, &each.control))
    };
    let control = task.accept(scene, scene.index.choose_among(label, holds_date))?;
    if dates_shown(scene.view, &control).is_empty() {
        return Ok(State::Holds);
    } else if is_editable(scene.view, &control) && control.kind == Kind::Text {
        return Ok(super::text::type_into(&control, ""));
    }
    Ok(State::not_offered(format!(
        "{} holds a date that was not asked for, and cannot be emptied",
        scene.view.describe(control.node)
    )))
}

/// Each attempt takes another way than the one before.
pub async fn drive(
    actor: &mut Actor<'_>,
    tasks: &mut [Task<'_>],
    at: usize,
    control: &Control,
    date: Date,
) -> Result<(), Halt> {
    let before = actor.view();
    let is_retry = tasks[at].attempts.is_multiple_of(2);
    let part = before.page.get(control.node).and_then(|node| own_part(&before, node, &tasks[at].step.label));
    click(actor, part.filter(|part| part.is_seen()).map_or(aim_at(control), |part| Aim::at(part.id()))).await?;
    // An earlier step may have opened the calendar, which the click has then closed.
    if !is_editable(&before, control) && is_any_floating(&before) && in_use(&actor.view(), date, before.look).is_empty()
    {
        click(actor, aim_at(control)).await?;
    }
    // A field in parts shows its pattern only while it has the focus.
    let stated = Pattern::stated(&before, control).or_else(|| Pattern::stated(&actor.view(), control));
    let takes_keys = |view: &View| {
        view.focused_field().is_some_and(|field| view.page.get(control.node).is_some_and(|own| own.contains(field)))
    };
    // A field may show what was typed and never tell its form, so a search that is tried again turns to the calendar.
    let by_keys = takes_keys(&actor.view())
        && (stated.is_some() && actor.hurry) != is_retry
        && !is_shared(&Scene::whole(&before), &tasks[at].step.label, control);
    if !by_keys && open_calendar(actor, control, date, before.look).await? {
        return match pick_in_calendar(actor, tasks, at, control, before.look).await {
            // The next attempt types it, and the field's answer to that decides.
            Err(Halt::Stop(stop))
                if stop.reason == Reason::NotOffered
                    && tasks[at].attempts == 1
                    && is_editable(&before, control)
                    && !stop.message.ends_with(DISABLED) =>
            {
                Err(Halt::Replan)
            }
            other => other,
        };
    } else if !takes_keys(&actor.view()) {
        // A switch that is captioned "Return date" brings up the field for it.
        let view = actor.view();
        let is_other = |each: &Candidate| {
            dates_shown(&view, &each.control).len() == 1
                && view
                    .page
                    .get(each.control.node)
                    .is_some_and(|node| node.texts().any(|text| text.is_newer_than(before.look)))
        };
        if dates_shown(&before, control).is_empty() && view.index().likely(&tasks[at].step.label).any(is_other) {
            tasks[at].duds.push(shown(&before, control));
            tasks[at].attempts -= 1;
        }
        return Err(Halt::Replan);
    }
    let known = tasks.iter().find_map(|task| task.date_order).or(before.locale.date_order);
    let Some(pattern) = stated
        .or_else(|| Some(Pattern::usual(known?, &shown(&before, control), before.locale.date_separator)))
        .or((date.day() > 12).then(|| Pattern::usual(DateOrder::MonthFirst, "", None)))
    else {
        return Err(Stop::new(
            Reason::Ambiguous,
            "the date field opens no calendar, and nothing says whether the day or the month comes first",
        )
        .into());
    };
    type_date(actor, control, &pattern.write(date)).await?;
    let task = &mut tasks[at];
    (task.is_set, task.date_order) = (true, Some(pattern.order));
    task.is_doubtful |= stated.is_none();
    Ok(())
}

/// Key by key, since a mask may listen to nothing else. A mask adds its own separators and drops ours.
async fn type_date(actor: &mut Actor<'_>, control: &Control, text: &str) -> Result<(), Halt> {
    let field = control.node;
    let keys = text.chars().map(|c| Act::Key(field, Key::Character(c)));
    if is_editable(&actor.view(), control) {
        return enter(actor, Act::overwrite(field, "").into_iter().chain(keys).chain([Act::Key(field, Key::Tab)]))
            .await;
    }
    // A field in parts moves on by itself as each part fills.
    let view = actor.view();
    let first = view.page.get(field).and_then(|node| node.subtree().find(|part| part.role() == "spinbutton"));
    let first = first.ok_or(Halt::Replan)?;
    if !view.focused_field().is_some_and(|focused| first.contains(focused)) {
        click(actor, Aim::at(first.id())).await?;
    }
    for key in keys.filter(|key| matches!(key, Act::Key(_, Key::Character('0'..='9')))) {
        enter(actor, [key]).await?;
    }
    Ok(())
}

/// Waits for the calendar that the click on the field opened, or else tries the icon beside it.
async fn open_calendar(actor: &mut Actor<'_>, control: &Control, date: Date, since: u32) -> Result<bool, Halt> {
    let is_open = |view: &View| (!in_use(view, date, since).is_empty()).then_some(());
    let view = actor.view();
    let is_icon =
        |node: &Node<'_>| node.is_seen() && node.is_clickable() && !has_words(*node) && node.id() != control.node;
    let icon = view
        .page
        .get(control.cell)
        .and_then(|cell| cell.subtree().filter(is_icon).find(|&icon| !view.lexicon.reads(Term::Close, icon)));
    // A field that can be typed in, with a button beside it, leaves the calendar to that button.
    let is_typed = view.focused_field().is_some() && icon.is_some_and(|icon| icon.tag() == "button");
    if actor.until(if is_typed { Actor::GLANCE } else { PATIENCE }, is_open).await?.is_some() {
        return Ok(true);
    }
    let Some(icon) = icon else { return Ok(false) };
    click(actor, Aim::at(icon.id())).await?;
    Ok(actor.until(PATIENCE, is_open).await?.is_some())
}

/// Where to click a field in parts: on its first number or, where it captions both ends of a range, on this one's.
fn own_part<'v>(view: &View, field: Node<'v>, label: &str) -> Option<Node<'v>> {
    let names =
        |text: &Node<'_>| view.lexicon.labels_in(&fold(&text.facts().text)).iter().any(|(own, _)| *own == label);
    let caption =
        || field.texts().find(names).map(Node::element).filter(|own| *own != field && field.tag() != "button");
    field
        .subtree()
        .skip(1)
        .find(|part| part.role() == "spinbutton")
        .or_else(|| caption().filter(|_| field.texts().count() > 2))
}

/// A calendar may hold a choice that the form lacks, such as "One way".
async fn choose_in_calendar(actor: &mut Actor<'_>, tasks: &mut [Task<'_>], date: Date, since: u32) -> Result<(), Halt> {
    let is_unseen = |task: &&mut Task<'_>| {
        task.step.action == Action::Choose && task.step.param.is_none() && task.control().is_none()
    };
    for task in tasks.iter_mut().filter(is_unseen) {
        let view = actor.view();
        let Some(node) = in_use(&view, date, since).first().map(|sheet| popup::around(sheet.grid)) else { break };
        let index = view.score(node, Focus::Popup);
        if let Some(State::Direct { acts, .. }) =
            inspect_in_popup(task, &Scene { view: &view, index: &index, popup: Some(node) })
        {
            enter(actor, acts).await?;
            task.attempt();
            task.is_set_out_of_sight = true;
        }
    }
    Ok(())
}

/// The months that appeared since a look, and not those of another field that are still fading out.
fn in_use(view: &View, date: Date, since: u32) -> Vec<Sheet<'_>> {
    let mut all = sheets(view, date);
    if let Some(new) = all.iter().find(|sheet| sheet.is_newer_than(since)).map(|sheet| popup::around(sheet.grid)) {
        all.retain(|sheet| new.contains(sheet.grid) || sheet.is_newer_than(since));
    }
    all
}

async fn pick_in_calendar(
    actor: &mut Actor<'_>,
    tasks: &mut [Task<'_>],
    at: usize,
    control: &Control,
    since: u32,
) -> Result<(), Halt> {
    let date_of = |task: &Task<'_>| if let Some(Value::Date(date)) = task.value { Some(date) } else { None };
    let Some(date) = date_of(&tasks[at]) else { return Ok(()) };
    tasks[at].picks += 1;
    let is_retry = tasks[at].picks.is_multiple_of(2);
    choose_in_calendar(actor, tasks, date, since).await?;
    // A range that was complete starts over at the next click, so its start must be picked again.
    let earlier = tasks[..at].iter().rev().find_map(date_of).filter(|_| is_retry);
    if let Some(start) = earlier {
        pick_day(actor, start, since).await?;
    }
    let focus = actor.view().focus;
    let mut calendar = pick_day(actor, date, since).await?;
    (tasks[at].is_set, tasks[at].date_order) = (true, None);

    // A calendar with no button to confirm may take a frame or two to hand its day to the field.
    let has_answered = |view: &View| {
        let waits = view.seen(calendar).is_none_or(|own| popup::button(own, Term::Confirm, &view.lexicon).is_some())
            || view.focus != focus && view.focused_field().is_some();
        (waits || dates_shown(view, control).iter().any(|printed| printed.is(date, None))).then_some(())
    };
    actor.until(Actor::GLANCE, has_answered).await?;

    let view = actor.view();
    let found: Vec<_> = tasks.iter().filter(|task| task.control().is_some()).map(|task| &task.step.id).collect();
    let needed =
        tasks[at + 1..].iter_mut().filter(|task| task.step.needless_after.iter().all(|id| !found.contains(&id)));
    let later = needed.into_iter().find_map(|task| Some((date_of(task)?, task)));
    if let Some((end, task)) = later.filter(|_| popup::is_open(&view, calendar)) {
        let is_shown = dates_shown(&view, control).iter().any(|printed| printed.is(date, None));
        let has_moved_on =
            view.focus != focus && view.focus.zip(task.control()).is_some_and(|(focus, own)| focus == own.node);
        let is_one_field = task.control().is_some_and(|own| own.node == control.node);
        let is_range = !is_shown || has_moved_on || task.control().is_none();
        if is_one_field || is_range != is_retry {
            calendar = pick_day(actor, end, since).await?;
            task.attempt();
            task.picks += 1;
            (task.is_set, task.date_order) = (true, None);
        }
    }
    popup::close(actor, calendar, control, tasks[at].attempts > 2).await
}

/// Turns the calendar to a day and clicks it. Returns the calendar's popup.
async fn pick_day(actor: &mut Actor<'_>, date: Date, since: u32) -> Result<NodeId, Halt> {
    let refuse = |why: &str| Halt::from(Stop::new(Reason::NotOffered, format!("{date} {why}")));
    let (month, mut arrow) = (date.first_of_month(), 0);
    for _ in 0..MOST_TURNS {
        let view = actor.view();
        let sheets = in_use(&view, date, since);
        let (Some(first), Some(last)) = (sheets.first(), sheets.last()) else { return Err(Halt::Replan) };
        if let Some(sheet) = sheets.iter().find(|sheet| sheet.month == month) {
            let (number, cell) =
                sheet.day(date, &view.locale).ok_or_else(|| refuse("is missing from its month in the calendar"))?;
            if is_disabled(number, &view.lexicon) {
                return Err(refuse(DISABLED));
            }
            let aim =
                Aim { around: Some(cell.id()), witness: sheet.heading.map(|node| node.id()), ..Aim::at(number.id()) };
            click(actor, aim).await?;
            // A list takes the first touch after a scroll, ours or its own, for one that only stops it.
            let marks = |node: Node<'_>| {
                node.subtree()
                    .map(|part| {
                        ["class", "aria-selected", "aria-pressed"].map(|name| part.attribute(name).map(String::from))
                    })
                    .collect::<Vec<_>>()
            };
            let has_reacted =
                |now: &View| now.seen(cell.id()).is_none_or(|own| marks(own) != marks(cell)).then_some(());
            let calendar = popup::around(sheet.grid);
            let scrolls = sheet.grid.lineage().any(|outer| outer.has(Flags::SCROLLS) && calendar.contains(outer));
            if scrolls && actor.until(2 * PATIENCE, has_reacted).await?.is_none() {
                click(actor, aim).await?;
            }
            return Ok(popup::followed(&actor.view(), &view, calendar.id()).unwrap_or(calendar.id()));
        }
        let (forward, shown) = (month > last.month, (first.month, last.month));
        if let Some(heading) = listed_month(first, month, &view.locale)
            && actor.reveal(heading.id()).await?
        {
            actor
                .until(PATIENCE, |view| {
                    in_use(view, date, since).iter().any(|sheet| sheet.month == month).then_some(())
                })
                .await?;
            continue;
        }
        let button = arrows(&sheets, forward, &view.lexicon).get(arrow).map(|node| node.id());
        let heading = first.heading.into_iter().flat_map(|node| node.subtree());
        let selects: Vec<_> = heading.filter(|node| node.tag() == "select").collect();
        // One at a time, since a calendar draws its heading anew.
        let jump =
            assignments(&selects, date, &view).and_then(|acts| acts.into_iter().next()).filter(|_| button.is_none());
        match button {
            None if jump.is_some() => enter(actor, jump).await?,
            Some(button) => click(actor, Aim::at(button)).await?,
            // A list of months that scrolls.
            None if actor
                .reveal(if forward { last.last_day() } else { first.heading.unwrap_or(first.grid) }.id())
                .await? => {}
            None => return Err(refuse("is beyond the months that the calendar offers")),
        }
        let turned = |view: &View| {
            let sheets = in_use(view, date, since);
            Some((sheets.first()?.month, sheets.last()?.month)).filter(|&now| now != shown)
        };
        let is_closer = |(first, last): (Date, Date)| {
            if forward {
                (last > shown.1 || first > shown.0) && first <= month
            } else {
                (first < shown.0 || last < shown.1) && last >= month
            }
        };
        if !actor.until(PATIENCE, turned).await?.is_some_and(is_closer) && button.is_some() {
            arrow += 1;
        }
    }
    Err(refuse("could not be reached in the calendar"))
}
