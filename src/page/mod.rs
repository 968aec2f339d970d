//! The JavaScript that runs in the page, and the shapes of what it is asked and answers.
//!
//! The scripts measure and guard. They know nothing of labels, words or travel, and decide nothing.

use std::collections::BTreeMap;

use actiondex_snapshot::NodeId;
use serde::{Deserialize, Serialize};

/// The files share one scope.
macro_rules! agent {
    () => {
        concat!(
            include_str!("tree.js"),
            include_str!("measure.js"),
            include_str!("observe.js"),
            include_str!("collect.js"),
            include_str!("guard.js"),
            include_str!("aim.js"),
            include_str!("wait.js"),
            include_str!("locale.js"),
            include_str!("outline.js"),
            include_str!("agent.js"),
        )
    };
}

/// Runs in an isolated world of every frame, at document start.
pub const AGENT: &str = agent!();

/// Runs in the page's own world of every frame, at document start.
pub const CLOCK: &str = include_str!("clock.js");

/// For WebDriver, which has only the page's own world: a function's body that puts all scripts there, once, in a scope
/// of their own. Its argument is true where the document's start was missed.
pub const HOSTED: &str = concat!(
    "if (window[Symbol.for('actiondex')]) return;",
    // A page is apt to replace these, and `clock.js` does.
    "const { setTimeout, clearTimeout, requestAnimationFrame, getComputedStyle, performance } = window;",
    "const { CustomEvent, Element, Node, JSON, Map, Set, Promise } = window;",
    agent!(),
    include_str!("clock.js"),
    include_str!("hosted.js"),
    "host(arguments[0] === true);",
);

/// A function's body that hands a [`Question`] to `hosted.js`. It returns a [`Reply`], or false if that is not there.
pub const ASK_HOSTED: &str = "return window[Symbol.for('actiondex')]?.(arguments[0]) ?? false";

/// The agent's global function that takes [`Call`]s.
pub const ENTRY: &str = "actiondex";

/// The agent's global function that turns a node's id into its element.
pub const ELEMENT_OF: &str = "elementOf";

/// A method of `agent.js` with its argument. Limits are in milliseconds.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(tag = "method", content = "argument", rename_all = "camelCase")]
pub enum Call<'a> {
    /// Answers with a [`Look`].
    Look {
        base: NodeId,
        locators: &'a [String],
        whole: bool,
        /// Selectors by name. An element that matches one gets the attribute `pin` with that name.
        pins: &'a BTreeMap<String, String>,
    },
    /// Answers with [`Armed`].
    Arm(&'a [Aim]),
    /// Answers with [`Delivered`].
    Disarm,
    /// Answers with [`Armed`].
    ThroughFrame {
        frame: NodeId,
        points: &'a [Option<Point>],
    },
    /// Answers with a [`Miss`] or nothing.
    Assign {
        target: NodeId,
        value: &'a str,
    },
    /// Answers whether the page came to rest in time.
    Settle {
        whose: Whose,
        hurry: bool,
        limit: u128,
    },
    Change(u128),
    Loaded(u128),
    /// Answers whether anything scrolled.
    Reveal(NodeId),
    Selectors(&'a [NodeId]),
    IsSelector(&'a str),
    /// Answers with the document's element trees.
    Outline,
    DescribeLocale {
        language: &'a str,
        currencies: &'a [&'a str],
        countries: &'a [&'a str],
    },
    Forget,
    AskClock(Notice),
    /// Of `hosted.js`: the armed gesture that inserts this text.
    Insert(&'a str),
    /// Of `hosted.js`. Answers with a [`Scroll`].
    Scroll,
}

impl Call<'_> {
    pub fn encode(calls: &[Call<'_>]) -> String {
        serde_json::to_string(calls).expect("calls are plain data")
    }
}

/// For `hosted.js`. With all left out, it only asks which document is there.
#[derive(Debug, Default, Serialize)]
pub struct Question {
    /// The document that it is for. Any other does nothing.
    pub document: Option<String>,
    /// Calls that come again with the same number are not run again.
    pub number: u64,
    pub calls: Option<String>,
    /// A node whose element is wanted.
    pub element: Option<NodeId>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reply {
    /// A name that no other document has.
    pub document: String,
    pub address: String,
    pub origin: String,
    /// The HTTP status, or 0.
    pub status: u16,
    pub is_leaving: bool,
    /// The calls' answers, or the element.
    #[serde(default)]
    pub answer: serde_json::Value,
    pub thrown: Option<String>,
}

/// Where a window is on its page, and how long that is.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Scroll {
    pub x: f64,
    pub y: f64,
    pub length: f64,
}

/// Whose timers and requests a wait is for. Those that keep coming round count only for `All`.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Whose {
    /// Those that our input started.
    Input,
    /// All since our last input, or since the document began if it had none.
    Recent,
    /// Anything that may yet change the page: also longer timers, and polls.
    All,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Notice {
    /// What is awaited has changed, so work that has come round before counts again.
    Progress,
    /// The form is about to be sent.
    Submit,
    /// It was not sent after all.
    Unsent,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Look {
    /// Absent if nothing changed.
    pub records: Option<Vec<Record>>,
    /// The element at each locator that was asked for.
    pub located: Vec<Option<NodeId>>,
    pub focus: Option<NodeId>,
    pub url: String,
    pub title: String,
    pub language: String,
    pub right_to_left: bool,
    /// The currency that the page's metadata names.
    pub currency: Option<String>,
    /// The status of the last request to the page's own origin that failed, or 0.
    pub failed_request: u16,
}

/// A node, sent as an array whose tail is left off where it is empty.
#[derive(Debug, Deserialize)]
pub struct Record {
    pub id: NodeId,
    pub depth: u32,
    pub flags: u32,
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
    #[serde(default)]
    pub tag: String,
    #[serde(default)]
    pub text: String,
    #[serde(default)]
    pub attributes: Vec<(String, String)>,
    #[serde(default)]
    pub options: Vec<String>,
    #[serde(default)]
    pub labelled: Option<NodeId>,
}

impl Record {
    /// The node and all below it are as before, though perhaps moved.
    pub const KEPT: u32 = 1 << 14;
    /// Reported for the first time, but not new on the page.
    pub const OLD: u32 = 1 << 15;
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Gesture {
    Click,
    Key,
    Insert,
}

/// What the guard is to expect.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Aim {
    pub gesture: Gesture,
    pub target: NodeId,
    /// A wider element whose parts may take the click, where they are drawn over the target.
    pub around: Option<NodeId>,
    /// An element whose text gives the target its meaning, as a month's heading does for a day.
    pub witness: Option<NodeId>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

#[derive(Debug, Deserialize)]
pub struct Armed {
    /// One for each aim that was armed; a point for each click.
    pub points: Vec<Option<Point>>,
    /// Why the next aim was not.
    pub miss: Option<Miss>,
}

#[derive(Debug, Deserialize)]
pub struct Delivered {
    /// How many gestures reached their targets, at least with their first event.
    pub begun: usize,
    pub miss: Option<Miss>,
}

/// Why a gesture did not reach its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Miss {
    /// The element has left the page.
    Gone,
    /// The element says something else now.
    Changed,
    /// Another element is in the way, or has the focus.
    Covered { by: NodeId },
    /// The events went to another frame.
    Lost,
}
