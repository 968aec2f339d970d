//! An agent's batch of actions. Each is checked against the page as it then is, and the first that fails ends the batch.

use std::time::Duration;

use actiondex_snapshot::{Flags, Node, NodeId, Reach, Term, fold, has_word};
use jiff::civil::Date;

use super::items::{Item, quoted};
use super::{Visit, checkout, listing, within};
use crate::act::{Act, Missed};
use crate::browser::{BrowserError, Key};
use crate::domain::{Reason, Stop};
use crate::index::View;
use crate::page::{Aim, Call, Miss, Whose};
use crate::widgets::{aim_at, overlay, popup};

const MOST_DEEDS: usize = 50;
/// In characters.
const LONGEST_INPUT: usize = 500;
const MOST_OPTIONS_TOLD: usize = 8;
/// How long a page at rest may take to react, through work that we cannot see, such as opening a window.
const PATIENCE: Duration = Duration::from_millis(300);

/// Each names an item by its number.
#[derive(Clone, Debug)]
pub enum Deed {
    Click(usize),
    /// Replaces a field's text.
    Type(usize, String),
    /// Picks an option of a native select.
    Select(usize, String),
    Scroll(usize),
    /// Goes to whatever has the focus.
    Press(Key),
}

pub struct Report {
    pub text: String,
    /// Whether every action was carried out.
    pub is_complete: bool,
}

enum Failure {
    /// The page stays open.
    Refused(String),
    Fatal(Stop),
}

impl From<String> for Failure {
    fn from(why: String) -> Failure {
        Failure::Refused(why)
    }
}

impl From<BrowserError> for Failure {
    fn from(error: BrowserError) -> Failure {
        Failure::Fatal(error.into())
    }
}

fn refuse_if(holds: bool, why: &str) -> Result<(), String> {
    if holds { Err(why.into()) } else { Ok(()) }
}

impl Visit<'_> {
    /// `admit` counts one more visit against the site's budget, or says why it cannot.
    pub async fn act(
        &mut self,
        deeds: &[Deed],
        budget: usize,
        admit: &(dyn Fn() -> Result<(), String> + Sync),
    ) -> Result<Report, Stop> {
        if let Err(why) = self.check_batch(deeds) {
            return Ok(Report { text: format!("nothing was done: {why}\n"), is_complete: false });
        }
        let before = self.actor.view();
        self.look().await?;
        let (mut done, mut refusal) = (0, None);
        while done < deeds.len() && refusal.is_none() {
            match self.carry_out(&deeds[done], admit).await {
                Ok(()) => done += 1,
                Err(Failure::Refused(why)) => refusal = Some(why),
                Err(Failure::Fatal(stop)) => return Err(stop),
            }
            self.check_page()?;
        }
        let stopped = refusal.as_ref().map(|why| format!("; action {} was refused: {why}", done + 1));
        let head = format!("did {done} of {}{}\n{}", deeds.len(), stopped.unwrap_or_default(), self.asides());
        let text = listing::changes(head, &self.actor.view(), &before, &mut self.numbers, budget);
        Ok(Report { text, is_complete: refusal.is_none() })
    }

    /// What can be told without the page.
    fn check_batch(&self, deeds: &[Deed]) -> Result<(), String> {
        refuse_if(!(1..=MOST_DEEDS).contains(&deeds.len()), &format!("a batch has from 1 to {MOST_DEEDS} actions"))?;
        for deed in deeds {
            if let Deed::Click(number) | Deed::Type(number, _) | Deed::Select(number, _) | Deed::Scroll(number) = *deed
            {
                refuse_if(!self.numbers.has_given(number), &format!("no listing has had the number {number}"))?;
            }
            if let Deed::Type(_, text) = deed {
                refuse_if(
                    text.chars().count() > LONGEST_INPUT,
                    &format!("a text has at most {LONGEST_INPUT} characters"),
                )?;
                refuse_if(text.contains(char::is_control), "a text has no line breaks or tabs; use press")?;
                refuse_if(checkout::is_card_number(text), "a card number is never typed")?;
            }
        }
        Ok(())
    }

    async fn take_turn(&mut self, admit: &(dyn Fn() -> Result<(), String> + Sync)) -> Result<(), String> {
        if !std::mem::take(&mut self.has_turn) {
            admit()?;
            self.engine.courtesy.take_turn(self.site).await.map_err(|stop| stop.message)?;
        }
        Ok(())
    }

    /// The item that a deed is for, if the deed may be done to it.
    fn target(&mut self, deed: &Deed) -> Result<Option<Item>, String> {
        let view = self.actor.view();
        let is_harmless = matches!(deed, Deed::Scroll(_) | Deed::Press(Key::Escape));
        refuse_if(!is_harmless && checkout::is_checkout(&view), "this page is a checkout, where any action may pay")?;
        let (Deed::Click(number) | Deed::Type(number, _) | Deed::Select(number, _) | Deed::Scroll(number)) = *deed
        else {
            return Ok(None);
        };
        let item = self.numbers.find(&view, number)?;
        let is_disabled = item.control.as_ref().is_some_and(|own| own.reach == Reach::Disabled);
        refuse_if(!is_harmless && is_disabled, &format!("{number} is disabled"))?;
        let problem = match (deed, item.kind) {
            (Deed::Click(_), "count") => "click the - or the + after it",
            (Deed::Click(_) | Deed::Type(..), "select") if is_native_select(&item) => "use select",
            (Deed::Select(..), kind) if kind != "select" => "click it, and then one of the options that appear",
            (Deed::Type(..), "text" | "heading" | "link" | "toggle") => "it takes no typing",
            _ => return Ok(Some(item)),
        };
        Err(format!("{number} is a {}: {problem}", item.kind))
    }

    async fn carry_out(&mut self, deed: &Deed, admit: &(dyn Fn() -> Result<(), String> + Sync)) -> Result<(), Failure> {
        let mut item = self.target(deed)?;
        let sends = sends(&self.actor.view(), deed, item.as_ref());
        if sends {
            self.take_turn(admit).await?;
            // The turn may have been long in coming.
            self.look().await.map_err(Failure::Fatal)?;
            item = self.target(deed)?;
        }
        let (epoch, deadline) = (self.actor.live.epoch(), self.engine.settings.deadline);
        within(deadline, async { Ok(self.perform(deed, item, sends).await) }).await.map_err(Failure::Fatal)??;
        let has_left = epoch.is_left(&self.actor.view());
        self.is_turned &= !(sends || has_left);
        if has_left && !sends {
            self.take_turn(admit).await.map_err(|why| Failure::Fatal(Stop::new(Reason::Paused, why)))?;
        }
        Ok(())
    }

    async fn perform(&mut self, deed: &Deed, item: Option<Item>, sends: bool) -> Result<(), Failure> {
        let (before, epoch) = (self.actor.view(), self.actor.live.epoch());
        let look = before.look;
        self.actor.live.tab.follow_any_window();
        match (deed, item) {
            (Deed::Click(_), Some(item)) => self.click(aim_of(&item), item.control.is_none()).await?,
            (Deed::Type(_, text), Some(item)) => self.type_into(&item, text).await?,
            (Deed::Select(_, text), Some(item)) => {
                let position = option(&before, item.element, text)?;
                self.send(&[Act::Assign(item.element, position.to_string())]).await?;
            }
            (Deed::Scroll(_), Some(item)) => drop(self.actor.reveal(item.element).await?),
            (Deed::Press(key), _) => self.press(*key).await?,
            (_, None) => {}
        }
        if sends || matches!(deed, Deed::Click(_)) {
            let has_reacted =
                move |view: &View| if sends { epoch.is_left(view) } else { view.look != look }.then_some(());
            self.actor.until(PATIENCE, has_reacted).await?;
        }
        // With no time to wait, this ends animations and leaves the page's timers alone.
        self.actor.live.refresh(Some(Call::Settle { whose: Whose::Input, hurry: true, limit: 0 })).await?;
        let is_fading = |node: Node<'_>| {
            node.has(Flags::TRANSLUCENT)
                && node.has(Flags::FLOATING)
                && node.is_newer_than(look)
                && node.texts().next().is_some()
        };
        self.actor.until(popup::LONGEST_FADE, |view| (!view.page.nodes().any(is_fading)).then_some(())).await?;
        if sends || epoch.is_left(&self.actor.view()) || self.actor.live.tab.is_navigating() {
            self.rest().await?;
        }
        Ok(())
    }

    async fn click(&mut self, aim: Aim, is_text: bool) -> Result<(), Failure> {
        let view = self.actor.view();
        let node = view.page.get(aim.target).ok_or_else(|| "it is gone".to_owned())?;
        refuse_if(checkout::may_reach_payment(&view, node), "it may pay, which no tool does")?;
        let is_file = |part: Node<'_>| part.attribute("type").is_some_and(|own| own.eq_ignore_ascii_case("file"));
        refuse_if(node.subtree().any(is_file), "it asks for a file, which no tool gives")?;
        refuse_if(view.lexicon.mentions(Term::Blocked, &node.text()), "it is a challenge, which is left to people")?;
        refuse_if(
            is_text && node.subtree().skip(1).any(Node::is_clickable),
            "it is text around a control; click that",
        )?;
        self.send(&[Act::Click(aim)]).await
    }

    async fn type_into(&mut self, item: &Item, text: &str) -> Result<(), Failure> {
        const NO_PASSWORD: &str = "a password is never typed";
        if item.kind == "date" {
            let date: Date = text.trim().parse().map_err(|_| "write a date as 2031-05-04".to_owned())?;
            return self.send(&[Act::Assign(item.element, date.to_string())]).await;
        }
        let before = self.actor.view();
        refuse_if(before.page.get(item.element).is_some_and(checkout::is_password), NO_PASSWORD)?;
        if before.focus != Some(item.element) || item.kind != "field" {
            self.click(aim_of(item), false).await?;
        }
        // The click may have opened a dialog that has the real field.
        let view = self.actor.view();
        let is_own = |field: &Node<'_>| {
            view.focus != before.focus || view.page.get(item.element).is_some_and(|own| own.contains(*field))
        };
        let field =
            view.focused_field().filter(is_own).ok_or_else(|| "it was clicked, and takes no typing".to_owned())?;
        refuse_if(checkout::is_password(field), NO_PASSWORD)?;
        refuse_if(checkout::is_checkout(&view), "the page has become a checkout")?;
        let whole = view.page.get(item.element).filter(|&own| own != field && own.contains(field));
        if let Some(first) = whole.and_then(|own| own.subtree().find(|part| part.role() == "spinbutton")) {
            // A date in parts moves on by itself as each part fills.
            self.click(Aim::at(first.id()), false).await?;
            for digit in text.chars().filter(char::is_ascii_digit) {
                self.send(&[Act::Key(item.element, Key::Character(digit))]).await?;
            }
            return Ok(());
        }
        let id = field.id();
        // A mask may listen to nothing but keys. A list of suggestions is better off with the whole text at once.
        let by_keys = text.contains(char::is_numeric) && !text.contains(char::is_alphabetic);
        let acts: Vec<_> = if by_keys {
            Act::overwrite(id, "").into_iter().chain(text.chars().map(|c| Act::Key(id, Key::Character(c)))).collect()
        } else {
            Act::overwrite(id, text).into_iter().chain([Act::Key(id, Key::Process)]).collect()
        };
        self.send(&acts).await
    }

    async fn press(&mut self, key: Key) -> Result<(), Failure> {
        let view = self.actor.view();
        let focus = view.focus.or(view.page.root().map(Node::id)).ok_or_else(|| "the page is empty".to_owned())?;
        if key != Key::Enter {
            return self.send(&[Act::Key(focus, key)]).await;
        }
        refuse_if(view.focused_field().is_none(), "Enter goes only to a field; click a button")?;
        refuse_if(
            checkout::pay_buttons(&view).next().is_some(),
            "the page has a button that may pay; click the one you mean",
        )?;
        match self.actor.fire(&[Act::Key(focus, key)]).await? {
            // The browser turns Enter into a click on the form's button, which the guard has held back.
            Some(Missed { begun: 1, miss: Miss::Covered { by } })
                if self.actor.view().page.get(by).is_some_and(is_submit) =>
            {
                self.click(Aim::at(by), false).await
            }
            Some(Missed { begun: 0, .. }) => Err("the field has lost the focus".to_owned().into()),
            _ => Ok(()),
        }
    }

    /// Nothing is cleared out of the way unasked: a layer's "OK" may agree to anything.
    async fn send(&mut self, acts: &[Act]) -> Result<(), Failure> {
        let Some(Missed { miss, .. }) = self.actor.fire(acts).await?.filter(|missed| missed.begun < acts.len()) else {
            return Ok(());
        };
        let why = match miss {
            Miss::Covered { by } => {
                self.numbers.covers =
                    overlay::layers(&self.actor.view(), by, acts[0].target()).into_iter().map(Node::id).collect();
                "something else is in the way; close it, or press Escape"
            }
            Miss::Changed => "it says something else now",
            Miss::Gone => "it is gone",
            Miss::Lost => "the input did not reach it",
        };
        Err(why.to_owned().into())
    }
}

/// One that a script draws has a handle of its own, and opens like any popup.
fn is_native_select(item: &Item) -> bool {
    item.control.as_ref().is_some_and(|own| own.handle == own.node)
}

fn is_submit(node: Node<'_>) -> bool {
    node.attribute("type").map_or(node.tag() == "button", |own| own == "submit")
}

/// A field's click may land on what is drawn over it. A button's lands on the button.
fn aim_of(item: &Item) -> Aim {
    match &item.control {
        Some(control) if matches!(item.kind, "field" | "picker" | "select") => aim_at(control),
        Some(control) => Aim::at(control.handle),
        None => Aim::at(item.element),
    }
}

/// Whether the deed is likely to ask the site for another page or search.
fn sends(view: &View, deed: &Deed, item: Option<&Item>) -> bool {
    let is_search = |item: &Item| view.index().likely("submit_search").any(|each| each.control.node == item.element);
    let is_sender = |node: Node<'_>| node.leads_away() || node.attribute("type") == Some("submit");
    match (deed, item) {
        (Deed::Click(_), Some(item)) => is_search(item) || view.page.get(item.element).is_some_and(is_sender),
        (Deed::Press(Key::Enter), _) => view.focused_field().is_some_and(|field| !field.affirms("aria-expanded")),
        _ => false,
    }
}

/// The position of the option with this text or, failing that, of the only one that holds it.
fn option(view: &View, select: NodeId, text: &str) -> Result<usize, String> {
    let (options, wanted) = (view.page.get(select).map_or(&[][..], |own| &own.facts().options), fold(text));
    let usable = || options.iter().enumerate().filter(|(_, option)| !option.is_empty());
    let holding: Vec<_> = usable().filter(|(_, option)| has_word(&fold(option), &wanted)).collect();
    match (usable().find(|(_, option)| fold(option) == wanted), &holding[..]) {
        (Some((at, _)), _) | (None, &[(at, _)]) => Ok(at),
        _ => {
            let (count, near) =
                if holding.is_empty() { ("no", usable().collect()) } else { ("more than one", holding) };
            let told: Vec<_> = near.iter().take(MOST_OPTIONS_TOLD).map(|(_, option)| quoted(option)).collect();
            Err(format!("{count} option is {}; it has such as {}", quoted(text), told.join(" ")))
        }
    }
}
