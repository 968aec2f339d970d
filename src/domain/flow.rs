//! A flow as its DAG file describes it: parameters, and steps that come after one another.

use indexmap::IndexMap;
use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Flow {
    pub name: String,
    /// A built-in flow whose parameters and steps come before this one's.
    pub extends: Option<String>,
    /// The lexicon's form that the steps' labels belong to.
    pub form: Option<String>,
    #[serde(default)]
    pub params: IndexMap<String, Param>,
    /// Once loaded, each step comes later than those that it is after.
    #[serde(rename = "step")]
    pub steps: Vec<Step>,
    /// Of its file, and of the one that it extends.
    #[serde(skip)]
    pub sha256: String,
}

impl Flow {
    /// The labels of the options that any step may choose for a label.
    pub fn options_of(&self, label: &str) -> Vec<String> {
        let steps = || self.steps.iter().filter(|step| step.label == label);
        let fixed = steps().filter_map(|step| step.value.as_ref()?.as_str());
        let listed =
            steps().filter_map(|step| self.params.get(step.param.as_ref()?)).flat_map(|param| param.choices.values());
        fixed.map(String::from).chain(listed.cloned()).collect()
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Param {
    #[serde(rename = "type")]
    pub kind: ParamKind,
    #[serde(default)]
    pub optional: bool,
    /// Never shown in a result, a message or a trace.
    #[serde(default)]
    pub secret: bool,
    /// A page needs no control for a parameter at its default.
    pub default: Option<serde_json::Value>,
    pub min: Option<u32>,
    pub max: Option<u32>,
    /// Each value of a choice, with the label of its option.
    #[serde(default)]
    pub choices: IndexMap<String, String>,
    /// A place that this one may not equal.
    pub differs_from: Option<String>,
    /// The count that says how many numbers this list has.
    pub as_many_as: Option<String>,
    /// A date that this one may not precede.
    pub not_before: Option<String>,
    /// A date that this one must follow.
    pub later_than: Option<String>,
    /// For a place: any town, region or hotel by name, and not a stop on a route.
    #[serde(default)]
    pub free_text: bool,
    /// The place whose clock says whether this date is past.
    pub local_to: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ParamKind {
    Text,
    Place,
    Date,
    Count,
    /// A list of counts.
    Counts,
    Choice,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub id: String,
    pub action: Action,
    #[serde(default)]
    pub label: String,
    /// Where its value comes from. The step is left out if that parameter is.
    pub param: Option<String>,
    /// A fixed value instead.
    pub value: Option<serde_json::Value>,
    /// Or the number of days from one date parameter to another.
    pub days_between: Option<[String; 2]>,
    #[serde(default)]
    pub after: Vec<String>,
    /// Applies only if this parameter is given.
    pub when: Option<String>,
    /// Applies only if this parameter is not given.
    pub unless: Option<String>,
    /// May be passed over on a page with no such control.
    #[serde(default)]
    pub optional: bool,
    /// Is passed over once that step has been read back from a control.
    pub needless_after: Option<String>,
    /// What the results must show if this step was unsure. By default, its own parameter.
    #[serde(default)]
    pub confirmed_by: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Types text, or picks the option of that text in a native select.
    Text,
    /// Types a place and picks it among the suggestions.
    Place,
    Date,
    Count,
    /// Sets each of a label's controls, in order, to one number of a list.
    Counts,
    /// Picks one of a label's options.
    Choose,
    Tick,
    /// Turns off every switch with the label.
    Untick,
    /// Sees that a date field holds no date.
    Empty,
    Submit,
    ReadOffers,
    /// Presses the button of one of the offers that were read.
    SelectOffer,
    /// Reads the total, and pays only if told to.
    Pay,
    /// Waits for a control or a text that shows that the form did its work.
    Expect,
}

impl Action {
    /// Whether it turns the page or reads it, as against setting a field.
    pub fn ends_stage(self) -> bool {
        matches!(self, Action::Submit | Action::ReadOffers | Action::SelectOffer | Action::Pay | Action::Expect)
    }

    /// Whether its control may wait in a popup with others, as a party's do.
    pub fn is_setting(self) -> bool {
        matches!(self, Action::Count | Action::Counts | Action::Choose | Action::Tick | Action::Untick)
    }

    /// The kind of value that it needs.
    pub fn takes(self) -> Option<ParamKind> {
        match self {
            Action::Text | Action::SelectOffer | Action::Expect => Some(ParamKind::Text),
            Action::Place => Some(ParamKind::Place),
            Action::Date => Some(ParamKind::Date),
            Action::Count => Some(ParamKind::Count),
            Action::Counts => Some(ParamKind::Counts),
            Action::Choose => Some(ParamKind::Choice),
            Action::Tick | Action::Untick | Action::Empty | Action::Submit | Action::ReadOffers | Action::Pay => None,
        }
    }
}
