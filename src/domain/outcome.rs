//! What a run comes to: an answer that passed the query check, or the reason why there is none.

use actiondex_snapshot::Tier;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize, Serializer};

use super::{Money, Params};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    NoResults,
    Blocked,
    NeedsReview,
    Failed,
}

/// Why a run has no answer. `docs/results.md` says what to do about each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The page asks whether we are human.
    Challenge,
    /// The site answered 401, 403 or 429.
    Refused,
    /// The site shows prices only to those who log in.
    LogIn,
    /// The site blocked an earlier search, and its pause is not over.
    Paused,
    /// The page has no control for a step.
    NotFound,
    /// Two controls fit a step equally well.
    Ambiguous,
    /// The page does not offer the place, day or choice asked for.
    NotOffered,
    /// A field does not keep the value that it was given.
    NotKept,
    /// The results are for another query.
    QueryMismatch,
    /// A step was unsure, and the results do not show its parameter.
    Unconfirmed,
    /// The page shows neither offers nor word that there are none.
    NoOffers,
    /// An offer's price cannot be told from the other amounts beside it.
    UnclearPrice,
    /// Nothing says which currency a sign stands for.
    UnclearCurrency,
    /// An offer does not show what a filter asks about.
    UnclearOffer,
    /// The total is above the limit, or in another currency.
    OverLimit,
    /// A payment for this trip was tried before.
    AlreadyPaid,
    /// The pay button was pressed, and the page did not say that it worked.
    PaymentUnknown,
    /// The list could not be read to its end.
    Partial,
    /// The parameters are not valid.
    BadInput,
    /// Something lies over a control and will not go.
    Covered,
    /// A consent layer will not go.
    Consent,
    /// The page did not load: no such host, no connection, or a bad certificate.
    Unreachable,
    /// The site answered with an error.
    SiteError,
    /// The state folder cannot be written.
    Storage,
    /// The deadline passed.
    Timeout,
    /// The browser could not be started, crashed, or refused a command.
    Browser,
    /// The scorer module cannot be loaded, trapped, or went past a limit.
    Scorer,
    /// A fault in actiondex.
    Internal,
}

impl Reason {
    pub fn status(self) -> Status {
        use Reason::*;
        match self {
            Challenge | Refused | LogIn | Paused => Status::Blocked,
            NotFound | Ambiguous | NotOffered | NotKept | QueryMismatch | Unconfirmed => Status::NeedsReview,
            NoOffers | UnclearPrice | UnclearCurrency | UnclearOffer | Partial => Status::NeedsReview,
            OverLimit | AlreadyPaid | PaymentUnknown => Status::NeedsReview,
            Scorer => Status::Failed,
            BadInput | Covered | Consent | Unreachable | SiteError | Storage | Timeout | Browser | Internal => {
                Status::Failed
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Stop {
    pub reason: Reason,
    /// The step that was under way.
    pub step: String,
    pub message: String,
}

impl Stop {
    pub fn new(reason: Reason, message: impl Into<String>) -> Stop {
        Stop { reason, step: String::new(), message: message.into() }
    }

    /// Names the step, unless it is named already.
    pub fn at(self, step: &str) -> Stop {
        if self.step.is_empty() { Stop { step: step.to_owned(), ..self } } else { self }
    }
}

/// What an amount covers, as the page states it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Total,
    PerPerson,
    PerNight,
    /// One direction of a return trip.
    PerLeg,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Offer {
    #[serde(flatten)]
    pub price: Money,
    pub basis: Basis,
    /// The price for the whole party, where the page lets us know it.
    pub total: Option<Decimal>,
    /// The price for one person or one night, where the row prints that beside its total.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit_amount: Option<Decimal>,
    /// Which of a row's fare families it is, as printed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fare: Option<String>,
    #[serde(flatten)]
    pub details: Details,
}

/// What a row shows besides its price.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Details {
    /// The carrier or the hotel.
    pub name: Option<String>,
    /// The flight number.
    pub number: Option<String>,
    /// As `HH:MM`, in the order shown. They are local times.
    pub times: Vec<String>,
    pub duration_minutes: Option<u32>,
    pub stops: Option<u32>,
    pub link: Option<String>,
    /// The row as a person reads it.
    pub text: String,
}

/// What a results page says about one parameter.
#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    Shows { param: String },
    Contradicts { param: String, text: String },
}

/// The parameters that a results page showed back. To have one is to have passed the query check.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Confirmed(Vec<String>);

impl Confirmed {
    /// Passes if nothing is contradicted, and each parameter that an unsure step needs, given with that step, is shown.
    pub fn check(findings: Vec<Finding>, needed: &[(String, String)]) -> Result<Confirmed, Stop> {
        let mut shown = Vec::new();
        for finding in findings {
            match finding {
                Finding::Contradicts { param, text } => {
                    let message = format!("the results are for another `{param}`: the page says \"{text}\"");
                    return Err(Stop::new(Reason::QueryMismatch, message));
                }
                Finding::Shows { param } if !shown.contains(&param) => shown.push(param),
                Finding::Shows { .. } => {}
            }
        }
        match needed.iter().find(|(param, _)| !shown.contains(param)) {
            Some((param, step)) => {
                let message = format!(
                    "nothing confirms `{param}`: its control was unsure or not read back, and the next page does not show it; see index-inspect"
                );
                Err(Stop::new(Reason::Unconfirmed, message).at(step))
            }
            None => Ok(Confirmed(shown)),
        }
    }

    pub fn params(&self) -> &[String] {
        &self.0
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// Empty only for a flow that reads no offers.
    Offers(Vec<Offer>, Confirmed),
    /// The page says that there are none, or a filter leaves none.
    NoResults(Confirmed),
    /// `receipt` is the page's word that the payment went through.
    Paid { offer: Box<Offer>, confirmed: Confirmed, receipt: String },
}

impl Answer {
    pub fn offers(&self) -> &[Offer] {
        match self {
            Answer::Offers(offers, _) => offers,
            Answer::Paid { offer, .. } => std::slice::from_ref(offer),
            Answer::NoResults(_) => &[],
        }
    }

    pub fn confirmed(&self) -> &Confirmed {
        let (Answer::Offers(_, confirmed) | Answer::NoResults(confirmed) | Answer::Paid { confirmed, .. }) = self;
        confirmed
    }
}

/// A score as it is reported: to three decimals.
pub fn rounded(score: f32) -> f64 {
    (f64::from(score) * 1000.0).round() / 1000.0
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepReport {
    pub id: String,
    pub label: String,
    pub confidence: f64,
    pub tier: Tier,
    /// The control, in a few words.
    pub control: String,
    /// What it showed when it was read back; for a place, the suggestion that was picked.
    pub value: String,
    /// Where Jev chose the control.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub jev: Option<Ruling>,
}

/// Jev's answer to a close call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ruling {
    /// The name of an option of the menu.
    pub choice: String,
    pub probability: f64,
    pub confidence: f64,
    /// Its probability less that of the next option.
    pub margin: f64,
    pub model: String,
    /// Whether it was given to an earlier search.
    pub cached: bool,
}

impl Ruling {
    /// The option that leaves the step to a person.
    pub const DELEGATE: &str = "delegate";
}

impl std::fmt::Display for Ruling {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Ruling { choice, probability, confidence, margin, cached, .. } = self;
        let when = if *cached { " earlier" } else { "" };
        write!(f, "Jev chose {choice}{when} (probability {probability}, confidence {confidence}, margin {margin})")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TraceEvent {
    /// Since the run began.
    pub ms: u64,
    pub step: String,
    pub note: String,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub params: Params,
    pub result: Result<Answer, Stop>,
    pub steps: Vec<StepReport>,
    pub trace: Vec<TraceEvent>,
    /// Names its trace in the [`Traces`](crate::trace::Traces) of the state folder, if one is kept.
    pub trace_id: Option<String>,
    /// What is wrong with the site file, though the run could go on.
    pub warnings: Vec<String>,
    /// Where the run ended.
    pub url: Option<String>,
    pub elapsed_ms: u64,
    /// How often the site was visited for it.
    pub attempts: u32,
}

impl Outcome {
    /// For a run that ended before any page was opened.
    pub fn stopped(params: Params, stop: Stop) -> Outcome {
        let trace = vec![TraceEvent { ms: 0, step: stop.step.clone(), note: stop.message.clone() }];
        let (steps, warnings) = Default::default();
        Outcome {
            params,
            result: Err(stop),
            steps,
            trace,
            trace_id: None,
            warnings,
            url: None,
            elapsed_ms: 0,
            attempts: 0,
        }
    }

    pub fn status(&self) -> Status {
        match &self.result {
            Ok(Answer::Offers(..) | Answer::Paid { .. }) => Status::Ok,
            Ok(Answer::NoResults(_)) => Status::NoResults,
            Err(stop) => stop.reason.status(),
        }
    }

    pub fn offers(&self) -> &[Offer] {
        self.result.as_ref().map_or(&[], Answer::offers)
    }

    pub fn receipt(&self) -> Option<&str> {
        if let Ok(Answer::Paid { receipt, .. }) = &self.result { Some(receipt) } else { None }
    }

    pub fn confirmed(&self) -> Option<&Confirmed> {
        self.result.as_ref().ok().map(Answer::confirmed)
    }
}

impl Serialize for Outcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Flat<'a> {
            status: Status,
            #[serde(flatten)]
            stop: Option<&'a Stop>,
            params: &'a Params,
            offers: &'a [Offer],
            #[serde(skip_serializing_if = "Option::is_none")]
            confirmed: Option<&'a Confirmed>,
            #[serde(skip_serializing_if = "Option::is_none")]
            paid: Option<&'a str>,
            url: Option<&'a str>,
            elapsed_ms: u64,
            steps: &'a [StepReport],
            #[serde(skip_serializing_if = "<[_]>::is_empty")]
            trace: &'a [TraceEvent],
            #[serde(skip_serializing_if = "Option::is_none")]
            trace_id: Option<&'a str>,
            #[serde(skip_serializing_if = "<[_]>::is_empty")]
            warnings: &'a [String],
        }
        Flat {
            status: self.status(),
            stop: self.result.as_ref().err(),
            params: &self.params,
            offers: self.offers(),
            confirmed: self.confirmed(),
            paid: self.receipt(),
            url: self.url.as_deref(),
            elapsed_ms: self.elapsed_ms,
            steps: &self.steps,
            trace: &self.trace,
            trace_id: self.trace_id.as_deref(),
            warnings: &self.warnings,
        }
        .serialize(serializer)
    }
}
