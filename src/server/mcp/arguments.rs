//! What each tool takes. A field's comment is what the agent reads of it.

use std::fmt::Display;
use std::ops::RangeInclusive;

use rmcp::schemars::{self, JsonSchema};
use serde::{Deserialize, Serialize};

use super::Problem;
use crate::browser::Key;
use crate::domain::Params;
use crate::engine::{Deed, Scope, Wish};

/// What an agent can be allowed to do, besides reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Search,
    Watch,
    Click,
    Type,
    Select,
    Press,
    Scroll,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunFlow {
    /// flight-search or hotel-search
    pub flow: String,
    /// For flight-search: from, to (IATA code or city), depart (YYYY-MM-DD), and perhaps return, adults, children, cabin (economy, premium, business, first). For hotel-search: destination, check_in, check_out, and perhaps adults
    pub params: Params,
    /// The name of a configured site
    pub site: Option<String>,
    /// In place of site: the address of a page with the search form
    pub url: Option<String>,
    /// The most offers to give; 20 by default
    pub limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct History {
    /// Only this watch's checks
    pub watch: Option<String>,
    /// Only this site's checks
    pub site: Option<String>,
    /// A day, a time, or this long ago: 2031-05-04, 2031-05-04T06:00Z, 7d
    pub since: Option<String>,
    /// The `next` of an earlier answer, to go on from there
    pub before: Option<String>,
    /// How many checks; 10 by default
    pub limit: Option<u32>,
    /// How many offers of each; none by default
    #[serde(default)]
    pub offers: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AddWatch {
    /// A new name for it
    name: String,
    /// The name of a configured site
    site: String,
    /// flight-search or hotel-search
    flow: String,
    /// The interval, such as 6h
    every: Option<String>,
    /// In place of every: a cron pattern
    cron: Option<String>,
    /// As for run_flow. Any may be a list, and a date may be a range such as +30d..+37d
    params: Params,
    /// Any of max_stops, carriers, departs_after, departs_before
    filter: Option<Params>,
    /// Such as {"below": 300, "currency": "USD"}, {"drop": "10%"} or {"new_low": true}
    alert: Option<Params>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Open {
    /// A web address on an allowed host
    pub url: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Index {
    /// List every control and text, in the page's order
    #[serde(default)]
    all: bool,
    /// List only what holds this text
    find: Option<String>,
    /// How many items to pass over
    #[serde(default)]
    skip: usize,
    /// The most bytes to give; 4000 by default
    budget: Option<usize>,
    /// Also give a CSS selector for each number
    #[serde(default)]
    pub selectors: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Act {
    pub actions: Vec<Action>,
    /// The most bytes to give; 4000 by default
    pub budget: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub struct Action {
    /// type replaces the text of a field or a date; select is for a select; scroll brings an item into view
    action: Verb,
    /// The item's number in a listing. Not for press
    number: Option<usize>,
    /// What to type (YYYY-MM-DD for a date), the option to select, or the key to press: Enter, Escape or Tab
    text: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Verb {
    Click,
    Type,
    Select,
    Press,
    Scroll,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Extract {
    /// With params: what was searched for, as for run_flow
    pub flow: Option<String>,
    pub params: Option<Params>,
    /// The most offers to give; 20 by default
    pub limit: Option<usize>,
}

pub fn within<T: PartialOrd + Display>(name: &str, value: T, range: RangeInclusive<T>) -> Result<T, Problem> {
    let problem = || Problem(format!("`{name}` is from {} to {}", range.start(), range.end()));
    Some(value).filter(|value| range.contains(value)).ok_or_else(problem)
}

pub fn budget(given: Option<usize>) -> Result<usize, Problem> {
    within("budget", given.unwrap_or(Wish::USUAL_BUDGET), Wish::BUDGETS)
}

impl Index {
    pub fn wish(self) -> Result<Wish, Problem> {
        let scope = match self.find.filter(|text| !text.trim().is_empty()) {
            Some(text) => Scope::Matching(text),
            None if self.all || self.skip > 0 => Scope::All,
            None => Scope::Relevant,
        };
        Ok(Wish { scope, skip: self.skip, budget: budget(self.budget)? })
    }
}

impl Action {
    pub fn kind(&self) -> Kind {
        match self.action {
            Verb::Click => Kind::Click,
            Verb::Type => Kind::Type,
            Verb::Select => Kind::Select,
            Verb::Press => Kind::Press,
            Verb::Scroll => Kind::Scroll,
        }
    }

    pub fn deed(self) -> Result<Deed, Problem> {
        let needs =
            |what: &str| Err(Problem(format!("nothing was done: {} takes {what}", crate::trace::name(self.kind()))));
        Ok(match (self.action, self.number, self.text.clone()) {
            (Verb::Click, Some(number), _) => Deed::Click(number),
            (Verb::Scroll, Some(number), _) => Deed::Scroll(number),
            (Verb::Type, Some(number), Some(text)) => Deed::Type(number, text),
            (Verb::Select, Some(number), Some(text)) => Deed::Select(number, text),
            (Verb::Press, None, Some(key)) => match key.trim().to_lowercase().as_str() {
                "enter" | "return" => Deed::Press(Key::Enter),
                "escape" | "esc" => Deed::Press(Key::Escape),
                "tab" => Deed::Press(Key::Tab),
                _ => return needs("Enter, Escape or Tab as its `text`"),
            },
            (Verb::Press, ..) => return needs("a key as its `text`, and no `number`: it goes to what has the focus"),
            (Verb::Click | Verb::Scroll, ..) => return needs("a `number`"),
            (Verb::Type | Verb::Select, ..) => return needs("a `number` and a `text`"),
        })
    }
}
