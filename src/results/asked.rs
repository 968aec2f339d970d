//! The query, in the terms in which a results page can show it back.

use jiff::civil::Date;

use crate::config::{Feed, Settings};
use crate::domain::money::Currency;
use crate::domain::{Action, DateOrder, Place, Query, Value};

/// One value that a step set.
#[derive(Clone)]
pub struct Wanted<T> {
    /// The parameter or, for a fixed value, the step.
    pub name: String,
    pub label: String,
    pub value: T,
}

/// Empty for a page that is read as it stands.
#[derive(Clone, Default)]
pub struct Asked {
    /// In the order of the journey.
    pub places: Vec<Wanted<Place>>,
    pub dates: Vec<Wanted<Date>>,
    pub counts: Vec<Wanted<u32>>,
    pub texts: Vec<Wanted<String>>,
    /// Each with the label of the chosen option.
    pub choices: Vec<Wanted<String>>,
    /// Whether the list is of the second leg, on a page that may also show the first.
    pub is_way_back: bool,
    /// As the form showed it, where it did.
    pub date_order: Option<DateOrder>,
    /// All the text of the page on which the form was sent.
    pub form_page: String,
    pub feed: Option<Feed>,
    /// What a bare sign means where the page does not say.
    pub currency: Option<Currency>,
}

impl Asked {
    pub fn nothing(settings: &Settings) -> Asked {
        Asked { currency: settings.currency, feed: settings.site.feed.clone(), ..Asked::default() }
    }

    pub fn of(query: &Query, settings: &Settings) -> Asked {
        let mut asked = Asked::nothing(settings);
        for step in query
            .flow
            .steps
            .iter()
            .take_while(|step| step.action != Action::ReadOffers)
            .filter(|step| query.applies(step))
        {
            let (name, label) = (step.param.as_ref().unwrap_or(&step.id).clone(), step.label.clone());
            match query.value_of(step) {
                Some(Value::Place(value)) => asked.places.push(Wanted { name, label, value }),
                Some(Value::Date(value)) => asked.dates.push(Wanted { name, label, value }),
                Some(Value::Count(value)) if step.param.is_some() => asked.counts.push(Wanted { name, label, value }),
                Some(Value::Choice(value)) => asked.choices.push(Wanted { name, label, value }),
                Some(Value::Text(value)) => asked.texts.push(Wanted { name, label, value }),
                _ => {}
            }
        }
        asked
    }

    pub fn way_back(&self) -> Asked {
        let mut back = Asked { is_way_back: true, ..self.clone() };
        back.places.reverse();
        back.dates.reverse();
        back
    }

    pub fn route(&self) -> Vec<&Place> {
        self.places.iter().map(|place| &place.value).collect()
    }

    pub fn party(&self) -> u32 {
        self.counts.iter().map(|count| count.value).sum()
    }

    /// The nights of a stay: two dates at one place.
    pub fn nights(&self) -> Option<u32> {
        let ([_], [first, last]) = (&self.places[..], &self.dates[..]) else { return None };
        (last.value.duration_since(first.value).as_hours() / 24).try_into().ok()
    }
}
