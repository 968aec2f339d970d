//! Keeps passwords and passengers' data out of what a run reports.

use actiondex_snapshot::{fold, fold_letters, stands_alone};
use aho_corasick::{AhoCorasick, MatchKind};

use super::{Answer, Flow, Outcome, Params};

pub const MASK: &str = "•••";
/// A shorter part of a secret, in bytes, is in too many other words.
const SHORTEST_PART: usize = 3;

impl Flow {
    pub fn is_secret(&self, name: &str) -> bool {
        self.params.iter().any(|(own, param)| param.secret && fold(own) == fold(name))
    }

    /// A key that the flow does not know may be a secret's, misspelled.
    pub fn masked(&self, params: &Params) -> Params {
        let has_secrets = self.params.values().any(|param| param.secret);
        let hides = |name: &String| self.is_secret(name) || has_secrets && !self.params.contains_key(name);
        params
            .iter()
            .map(|(name, value)| (name.clone(), if hides(name) { MASK.into() } else { value.clone() }))
            .collect()
    }
}

/// Finds the values of a run's secret parameters, and their parts, in any text.
#[derive(Clone)]
pub struct Secrets(AhoCorasick);

impl Secrets {
    /// `None` if no secret parameter is given.
    pub fn of(flow: &Flow, params: &Params) -> Option<Secrets> {
        let secrets = params.iter().filter(|(name, _)| flow.is_secret(name));
        let values: Vec<_> =
            secrets.map(|(_, value)| value.as_str().map_or_else(|| value.to_string(), String::from)).collect();
        let parts = values.iter().flat_map(|value| {
            value.split_whitespace().filter(|part| part.len() >= SHORTEST_PART).chain([value.as_str()])
        });
        let forms = parts.filter(|part| !part.is_empty()).flat_map(|part| {
            [part.to_owned(), part.to_uppercase(), fold_letters(part), part.escape_debug().to_string()]
        });
        let finder =
            AhoCorasick::builder().ascii_case_insensitive(true).match_kind(MatchKind::LeftmostLongest).build(forms);
        (!values.is_empty()).then(|| Secrets(finder.expect("parameters are short")))
    }

    pub fn mask(&self, text: &mut String) {
        // Masking a short secret within other words would spell it out.
        let found: Vec<_> = (self.0.find_iter(text.as_str()).map(|hit| hit.range()))
            .filter(|at| at.len() > 2 * SHORTEST_PART || stands_alone(text, at.clone()))
            .collect();
        found.into_iter().rev().for_each(|at| text.replace_range(at, MASK));
    }

    /// Masks all that a message quotes of a page.
    pub fn unquote(text: &mut String) {
        if let Some((first, last)) = text.find('"').zip(text.rfind('"')) {
            text.replace_range(first..=last, MASK);
        }
    }
}

impl Outcome {
    /// With every secret parameter masked, also where the site has repeated it.
    pub fn without_secrets(mut self, flow: &Flow) -> Outcome {
        let secrets = Secrets::of(flow, &self.params);
        self.params = flow.masked(&self.params);
        let Some(secrets) = secrets else { return self };
        let mask = |text: &mut String| secrets.mask(text);

        for step in &mut self.steps {
            let param = flow.steps.iter().find(|own| own.id == step.id).and_then(|own| own.param.as_ref());
            if param.is_some_and(|name| flow.is_secret(name)) {
                (step.value, step.control) = (MASK.into(), step.control.split(' ').next().unwrap_or_default().into());
            }
            [&mut step.value, &mut step.control].into_iter().for_each(mask);
        }
        // A page writes a date or a number in its own way, so what it said during a secret's step is dropped whole.
        let is_secret_step = |id: &str| {
            flow.steps.iter().any(|step| step.id == id && step.param.as_ref().is_some_and(|name| flow.is_secret(name)))
        };
        let unquote = |text: &mut String, step: &str| {
            if is_secret_step(step) {
                Secrets::unquote(text);
            }
            mask(text);
        };
        self.trace.iter_mut().for_each(|event| unquote(&mut event.note, &event.step));
        match &mut self.result {
            Err(stop) => unquote(&mut stop.message, &stop.step),
            Ok(Answer::Paid { receipt, .. }) => mask(receipt),
            Ok(Answer::Offers(offers, _)) => offers.iter_mut().for_each(|offer| mask(&mut offer.details.text)),
            Ok(Answer::NoResults(_)) => {}
        }
        // A form sent by GET has its fields in the address.
        self.url = self.url.and_then(|url| Some(url::Url::parse(&url).ok()?.origin().ascii_serialization()));
        self
    }
}
