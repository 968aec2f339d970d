//! Steers a session from window to window and frame to frame. Nothing tells it what has changed, so it asks.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use fantoccini::Client;
use fantoccini::actions::Actions;
use fantoccini::elements::Element;
use fantoccini::error::{CmdError, ErrorStatus};
use serde_json::{Value as Json, json};
use tokio::sync::{mpsc, watch};
use tokio::time::sleep;
use url::Url;

use super::bidi::{Bidi, Exchange};
use super::session::described;
use crate::browser::connection::Event;
use crate::browser::state::{Following, State, Window};
use crate::browser::{BrowserError, Response, World};
use crate::page::{ASK_HOSTED, ENTRY, HOSTED, Question, Reply};

/// Between two questions about a document that is on its way.
const POLL: Duration = Duration::from_millis(10);
/// Between two visits to a window on another site, which may yet lead back. A visit hides the page that we are on.
const REVISIT: Duration = Duration::from_millis(500);
/// A driver fails in many ways while one document replaces another, but not this often in a row.
const MOST_FAILURES: usize = 20;
/// How the addresses of the pages begin that browsers show in place of a site's.
const ERROR_PAGES: [&str; 5] =
    ["chrome-error:", "about:neterror", "about:certerror", "about:blocked", "about:httpsonlyerror"];
/// A frame is named by its window's handle and then each `<iframe>` on the way to it, with this between them.
pub const INTO_FRAME: &str = "\n";

pub struct Pilot {
    client: Client,
    pub bidi: Option<Bidi>,
    /// The session's window that is not the tab's.
    bystander: Option<String>,
    pub state: watch::Sender<State>,
    pub events: mpsc::UnboundedReceiver<Event>,
    /// By window.
    responses: HashMap<String, Response>,
    /// The frame that the session is in. Empty if that is not known.
    place: Vec<String>,
    last_number: u64,
    revisited: Instant,
}

fn status_of(error: &CmdError) -> Option<&ErrorStatus> {
    if let CmdError::Standard(own) = error { Some(&own.error) } else { None }
}

impl Pilot {
    pub fn new(client: Client, bidi: Option<Bidi>, first_window: &str, state: watch::Sender<State>) -> Pilot {
        let (listener, events) = mpsc::unbounded_channel();
        bidi.iter().for_each(|bidi| bidi.listen(listener.clone()));
        let (bystander, responses) = (bidi.is_some().then(|| first_window.into()), HashMap::new());
        Pilot {
            client,
            bidi,
            bystander,
            state,
            events,
            responses,
            place: Vec::new(),
            last_number: 0,
            revisited: Instant::now(),
        }
    }

    /// Makes a window the tab's own, and forgets all others.
    pub fn begin(&mut self, window: String) {
        self.responses.clear();
        self.state
            .send_replace(State { windows: vec![Window { target: window, ..Window::default() }], ..State::default() });
    }

    pub fn hear(&mut self, event: &Event) {
        let Some(Exchange { method, address, navigated, response }) = Exchange::of(event) else { return };
        self.state.send_modify(|state| {
            let is_page = navigated.as_ref().is_some_and(|frame| state.window(frame).is_some());
            state.note_traffic(&method, &address, is_page);
            // It may be for a window that we have yet to learn of.
            if navigated.is_some() {
                state.posts.note_request(&method);
            }
        });
        self.responses.extend(navigated.map(|frame| (frame, response)));
    }

    pub async fn navigate(&mut self, url: &Url) -> Result<(), BrowserError> {
        let unreachable = |cause: String| BrowserError::Unreachable { url: url.to_string(), cause };
        let before = self.top().await?;
        self.ask(&before.session, Question::default()).await?;
        self.client.goto(url.as_str()).await.map_err(|error| unreachable(described(&error)))?;
        let reply = loop {
            let reply = self.ask(&before.session, Question::default()).await?;
            if reply.document != before.context && reply.address != "about:blank" {
                break reply;
            }
            sleep(POLL).await;
        };
        let response = self.state.borrow().shown().map(|window| window.response.clone()).unwrap_or_default();
        if ERROR_PAGES.iter().any(|page| reply.address.starts_with(page)) && !response.is_error() {
            let code = Url::parse(&reply.address)
                .ok()
                .and_then(|own| Some(own.query_pairs().find(|(name, _)| name == "e")?.1.into()));
            return Err(unreachable(code.unwrap_or("the browser shows its error page".into())));
        } else if reply.address.starts_with("http") && response.status == 0 && self.bidi.is_none() {
            return Err(BrowserError::Unsupported(
                "this browser does not tell a page's HTTP status, so a block could pass for an answer",
            ));
        }
        Ok(())
    }

    pub async fn top(&mut self) -> Result<World, BrowserError> {
        loop {
            self.survey().await?;
            let window =
                self.state.borrow().shown().map(|window| window.target.clone()).ok_or(BrowserError::Crashed)?;
            if let Some(known) = self.state.borrow().worlds.get(&window) {
                return Ok(known.clone());
            }
            match self.world_of(&window).await {
                Err(BrowserError::Navigated) => sleep(POLL).await,
                other => return other,
            }
        }
    }

    pub async fn left(&mut self, world: &World) -> Result<(), BrowserError> {
        while self.top().await? == *world {
            sleep(POLL).await;
            self.state.send_modify(|state| drop(state.worlds.remove(&world.session)));
        }
        Ok(())
    }

    pub async fn world_of(&mut self, frame: &str) -> Result<World, BrowserError> {
        Ok(World { session: frame.into(), context: self.ask(frame, Question::default()).await?.document })
    }

    /// Learns which windows there are, and what site each is on.
    async fn survey(&mut self) -> Result<(), BrowserError> {
        let listed = self.client.windows().await.map_err(|error| self.lost(&error))?;
        let open: Vec<_> =
            listed.into_iter().map(String::from).filter(|each| Some(each) != self.bystander.as_ref()).collect();
        let is_due = self.revisited.elapsed() > REVISIT;
        let mut unknown = Vec::new();
        self.state.send_modify(|state| {
            state.has_crashed |= state.windows.first().is_none_or(|own| !open.contains(&own.target));
            state.windows.retain(|window| open.contains(&window.target));
            for target in open {
                if state.window(&target).is_none() {
                    unknown.push(target.clone());
                    state.windows.push(Window { target, ..Window::default() });
                }
            }
            let shown = state.shown().map(|window| &window.target);
            let later = state.windows.iter().rev().take_while(|window| Some(&window.target) != shown);
            let is_awaited = !matches!(state.following, Following::None);
            let stale = later
                .filter(|window| if window.origin.is_empty() { is_awaited || is_due } else { is_awaited && is_due });
            unknown.extend(stale.map(|window| window.target.clone()));
        });
        if self.state.borrow().has_crashed {
            return Err(BrowserError::Crashed);
        }
        unknown.dedup();
        for window in unknown {
            self.world_of(&window).await.ok();
            self.revisited = Instant::now();
        }
        Ok(())
    }

    /// Runs calls in a document, or finds one of its elements.
    pub async fn ask_in(&mut self, world: &World, question: Question) -> Result<Json, BrowserError> {
        self.last_number += 1;
        let question = Question { document: Some(world.context.clone()), number: self.last_number, ..question };
        match self.ask(&world.session, question).await? {
            reply if reply.document != world.context => Err(BrowserError::Navigated),
            Reply { thrown: Some(message), .. } => Err(BrowserError::refused(ENTRY, message)),
            Reply { answer, .. } => Ok(answer),
        }
    }

    /// Asks whichever document a frame has, until it answers. The page sees to it that asking twice does no harm.
    async fn ask(&mut self, frame: &str, question: Question) -> Result<Reply, BrowserError> {
        let mut failure = String::new();
        let mut failures = 0;
        while failures < MOST_FAILURES {
            match self.put(frame, &question).await {
                Ok(Json::Null) => self.dismiss_dialog().await,
                Ok(Json::Bool(_)) => {}
                Ok(reply) => {
                    let reply = serde_json::from_value(reply).map_err(|error| BrowserError::refused(ENTRY, error))?;
                    return self.note(frame, reply);
                }
                Err(error) => {
                    use ErrorStatus::*;
                    match status_of(&error) {
                        Some(ScriptTimeout | Timeout) => continue,
                        Some(UnexpectedAlertOpen) => self.dismiss_dialog().await,
                        None | Some(InvalidSessionId) => return Err(self.lost(&error)),
                        // The first time, it may be the frame that the session was in before that has gone.
                        Some(NoSuchWindow | NoSuchFrame | NoSuchElement | StaleElementReference) if failures > 0 => {
                            self.place.clear();
                            self.state.send_modify(|state| drop(state.worlds.remove(frame)));
                            return Err(BrowserError::Navigated);
                        }
                        _ => sleep(POLL).await,
                    }
                    self.place.clear();
                    failure = described(&error);
                }
            }
            failures += 1;
        }
        Err(BrowserError::refused(ENTRY, failure))
    }

    /// Returns a boolean where our scripts had first to be put in.
    async fn put(&mut self, frame: &str, question: &Question) -> Result<Json, CmdError> {
        self.go(frame).await?;
        let reply = self.client.execute(ASK_HOSTED, vec![json!(question)]).await?;
        if reply.is_boolean() {
            self.client.execute(HOSTED, vec![true.into()]).await?;
        }
        Ok(reply)
    }

    async fn go(&mut self, frame: &str) -> Result<(), CmdError> {
        let (from, to) = (std::mem::take(&mut self.place), Vec::from_iter(frame.split(INTO_FRAME).map(String::from)));
        let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
        if shared == 0 {
            self.client.switch_to_window(to[0].as_str().try_into()?).await?;
        } else {
            // Turning to the window again could take the focus out of a frame.
            for _ in shared..from.len() {
                self.client.enter_parent_frame().await?;
            }
        }
        for element in &to[shared.max(1)..] {
            Element::from_element_id(self.client.clone(), element.clone().into()).enter_frame().await?;
        }
        self.place = to;
        Ok(())
    }

    fn note(&mut self, frame: &str, reply: Reply) -> Result<Reply, BrowserError> {
        // With its socket, a session loses its scripts at document start and its traits.
        if self.bidi.as_ref().is_some_and(|bidi| !bidi.is_open()) {
            return Err(BrowserError::Closed);
        }
        while let Ok(event) = self.events.try_recv() {
            self.hear(&event);
        }
        let heard = self.responses.get(frame).cloned().unwrap_or_default();
        let origin = Some(&reply.origin).filter(|origin| origin.starts_with("http"));
        self.state.send_modify(|state| {
            state.worlds.insert(frame.into(), World { session: frame.into(), context: reply.document.clone() });
            state.frame_origins.extend(origin.map(|origin| (frame.into(), origin.clone())));
            if let Some(window) = state.window(frame) {
                window.is_navigating = reply.is_leaving;
                window.response =
                    Response { status: if reply.status > 0 { reply.status } else { heard.status }, ..heard };
                origin.into_iter().for_each(|origin| window.origin.clone_from(origin));
            }
        });
        Ok(reply)
    }

    /// Never twice, whatever comes of it. Input that makes the page leave may fail; the guard's report says what arrived.
    pub async fn act(&mut self, frame: &str, actions: Actions) -> Result<(), BrowserError> {
        let done = async {
            self.go(frame).await?;
            self.client.perform_actions(actions).await
        };
        match done.await {
            Err(error) if status_of(&error).is_none() => Err(self.lost(&error)),
            // A button or a key may still be down.
            Err(_) => {
                self.dismiss_dialog().await;
                self.client.release_actions().await.ok();
                Ok(())
            }
            Ok(()) => Ok(()),
        }
    }

    async fn dismiss_dialog(&mut self) {
        if let Ok(message) = self.client.get_alert_text().await {
            self.state.send_modify(|state| state.dialogs.push(message));
            self.client.dismiss_alert().await.ok();
        }
    }

    fn lost(&self, error: &CmdError) -> BrowserError {
        self.state.send_modify(|state| state.has_crashed = true);
        BrowserError::refused("to go on", described(error))
    }
}
