//! Sends actions as one batch: the guard is armed, all input goes out at once, and the guard says how much arrived.

use actiondex_snapshot::NodeId;

use super::Actor;
use crate::browser::{BrowserError, Input, Key, World};
use crate::page::{Aim, Armed, Call, Delivered, Gesture, Miss, Point, Whose};

#[derive(Clone, Debug)]
pub enum Act {
    Click(Aim),
    /// A key, while the focus is in the node.
    Key(NodeId, Key),
    Insert(NodeId, String),
    /// Sets a native select to the option at that position, or a native date field to that date.
    Assign(NodeId, String),
}

/// Where a batch stopped, and why.
#[derive(Clone, Copy, Debug)]
pub struct Missed {
    /// How many actions reached their targets, the last of them perhaps only in part.
    pub begun: usize,
    pub miss: Miss,
}

impl Aim {
    pub fn at(target: NodeId) -> Aim {
        Aim { gesture: Gesture::Click, target, around: None, witness: None }
    }
}

impl Act {
    pub fn click(target: NodeId) -> Act {
        Act::Click(Aim::at(target))
    }

    /// Replaces the text of the field that has the focus.
    pub fn overwrite(field: NodeId, text: &str) -> [Act; 2] {
        let then = if text.is_empty() { Act::Key(field, Key::Backspace) } else { Act::Insert(field, text.into()) };
        [Act::Key(field, Key::SelectAll), then]
    }

    pub fn target(&self) -> NodeId {
        match *self {
            Act::Click(Aim { target, .. }) | Act::Key(target, _) | Act::Insert(target, _) | Act::Assign(target, _) => {
                target
            }
        }
    }

    fn aim(&self) -> Option<Aim> {
        match *self {
            Act::Click(aim) => Some(aim),
            Act::Key(target, _) => Some(Aim { gesture: Gesture::Key, ..Aim::at(target) }),
            Act::Insert(target, _) => Some(Aim { gesture: Gesture::Insert, ..Aim::at(target) }),
            Act::Assign(..) => None,
        }
    }
}

impl Actor<'_> {
    /// Sends a batch, waits for what it started, and looks again.
    pub async fn fire(&mut self, acts: &[Act]) -> Result<Option<Missed>, BrowserError> {
        self.trace.sending();
        let view = self.view();
        let (tab, mut begun) = (self.live.tab, 0);
        let mut missed = None;
        // A script call would overtake input, so what is assigned goes between runs of input and not within one.
        let same_run = |a: &Act, b: &Act| {
            !tab.is_serial()
                && a.aim().is_some()
                && b.aim().is_some()
                && self.live.home_of(a.target()) == self.live.home_of(b.target())
        };
        for run in acts.chunk_by(same_run) {
            let stop = match self.send(run).await {
                // Our input made the page leave, or it left before; only a look can tell.
                Err(BrowserError::Navigated) => Some(Missed { begun: run.len(), miss: Miss::Gone }),
                other => other?,
            };
            missed = stop.map(|stop| Missed { begun: begun + stop.begun, ..stop });
            begun += run.len();
            if missed.is_some() {
                break;
            }
        }
        let mut targets: Vec<_> = acts.iter().map(|act| view.describe(act.target())).collect();
        targets.dedup();
        self.trace.note(format!("batch of {} for {}", acts.len(), targets.join(", ")));
        self.settle(Whose::Input).await?;
        // A press that changes the page at once has done its work.
        if let Some(Missed { begun, miss }) = missed.filter(|missed| missed.begun < acts.len()) {
            let why = match miss {
                Miss::Gone => "its element is gone".into(),
                Miss::Changed => "its element says something else now".into(),
                Miss::Covered { by } => format!("{} is in the way", self.view().describe(by)),
                Miss::Lost => "the input went to another frame".into(),
            };
            self.trace.note(format!("batch stopped after {begun} of {}: {why}", acts.len()));
        }
        for message in self.live.tab.take_dialogs() {
            self.trace.note(format!("dismissed a dialog: \"{message}\""));
            self.trace.record().dialogs.push(message);
        }
        Ok(missed)
    }

    /// What lies over a target now, if anything.
    pub async fn obstacle(&self, aim: Aim) -> Result<Option<NodeId>, BrowserError> {
        let Some((world, _)) = self.live.home_of(aim.target) else { return Ok(None) };
        let armed = self.arm(world, &[aim]).await;
        drop(self.live.tab.call::<(Delivered,)>(world, &[Call::Disarm]));
        match armed {
            Ok((Armed { miss: Some(Miss::Covered { by }), .. }, _)) => Ok(Some(by)),
            Ok(_) | Err(BrowserError::Navigated) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Sends one assignment, or input for one document.
    async fn send(&self, acts: &[Act]) -> Result<Option<Missed>, BrowserError> {
        let tab = self.live.tab;
        let Some((world, _)) = self.live.home_of(acts[0].target()) else {
            return Ok(Some(Missed { begun: 0, miss: Miss::Gone }));
        };
        if let [Act::Assign(target, value)] = acts {
            let (miss,): (Option<Miss>,) = tab.call(world, &[Call::Assign { target: *target, value }]).await?;
            return Ok(miss.map(|miss| Missed { begun: 0, miss }));
        }
        let (armed, in_frame) = match self.arm(world, &acts.iter().filter_map(Act::aim).collect::<Vec<_>>()).await {
            Err(BrowserError::Navigated) => return Ok(Some(Missed { begun: 0, miss: Miss::Gone })),
            other => other?,
        };
        let inputs = acts.iter().zip(&armed.points).zip(in_frame).filter_map(|((act, point), in_frame)| match act {
            Act::Click(_) => Some(Input::Click { in_window: (*point)?, in_frame: in_frame? }),
            Act::Key(_, key) => Some(Input::Key(*key)),
            Act::Insert(_, text) => Some(Input::Insert(text.clone())),
            Act::Assign(..) => None,
        });
        tab.send_input(world, &inputs.collect::<Vec<_>>()).await?;
        let (Delivered { begun, miss },) = tab.call(world, &[Call::Disarm]).await?;
        let miss =
            if begun == armed.points.len() && miss == Some(Miss::Lost) { armed.miss } else { miss.or(armed.miss) };
        Ok(miss.map(|miss| Missed { begun, miss }))
    }

    /// Arms the guard, and takes the points out through any frames to the top document. Returns them as they were, too.
    async fn arm(&self, world: &World, aims: &[Aim]) -> Result<(Armed, Vec<Option<Point>>), BrowserError> {
        let (mut armed,): (Armed,) = self.live.tab.call(world, &[Call::Arm(aims)]).await?;
        let (mut inner, in_frame) = (aims[0].target, armed.points.clone());
        while let Some(frame) = self.live.home_of(inner).and_then(|(_, owner)| owner) {
            let (outer, _) = self.live.home_of(frame).ok_or(BrowserError::Navigated)?;
            let (lifted,): (Armed,) =
                self.live.tab.call(outer, &[Call::ThroughFrame { frame, points: &armed.points }]).await?;
            (armed, inner) = (Armed { points: lifted.points, miss: lifted.miss.or(armed.miss) }, frame);
        }
        Ok((armed, in_frame))
    }
}
