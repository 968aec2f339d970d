//! Shortcuts: results addresses that are learned from verified searches, and how far each site's are trusted.

mod address;
mod piece;
mod slot;
mod visit;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::Url;

use crate::config::{Settings, Shelf, Visitor};
use crate::domain::{Action, Answer, Query};
pub use address::Address;
use visit::Visit;

const MOST_VISITS: usize = 256;
/// How many visits of one search, dates aside, are kept.
const MOST_ALIKE: usize = 4;
const LONGEST_URL: usize = 2048;
/// How many searches go by shortcut before one is compared with the form again.
const TRUSTED_SEARCHES: u32 = 50;
/// How many searches go without a shortcut after each failure in a row.
const RESTS: [u32; 4] = [0, 12, 60, 250];

pub struct Shortcuts {
    shelf: Shelf<Memory>,
    /// All in the settings that may change what a site shows. None where shortcuts are off.
    visitor: Option<String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Memory {
    /// Oldest first.
    visits: Vec<Visit>,
    /// How many more searches may be answered by shortcut.
    trust: u32,
    failures: usize,
    rest: u32,
}

/// What is known of one site for one flow.
pub struct Way<'s> {
    shelf: &'s Shelf<Memory>,
    name: String,
    query: &'s Query,
}

pub struct Shortcut {
    pub address: Address,
    /// If not, this is a trial: the form gives the answer, and the two are compared.
    pub is_trusted: bool,
}

impl Shortcut {
    /// A site may say "no flights" of a code that it does not know.
    pub fn may_give(&self, answer: &Answer) -> bool {
        self.is_trusted && (self.address.has_known_places || !answer.offers().is_empty())
    }
}

impl Shortcuts {
    pub fn new(settings: &Settings) -> Shortcuts {
        let Visitor { proxy, locale, timezone, user_agent, .. } = &settings.visitor;
        let visitor = (proxy.as_ref().map(|own| &own.server), locale, timezone, user_agent);
        let is_on = settings.shortcuts && settings.site.shortcuts != Some(false) && !settings.site.has_results_url();
        Shortcuts {
            shelf: Shelf::new(settings.home.join("shortcuts")),
            visitor: is_on.then(|| serde_json::json!(visitor).to_string()),
        }
    }

    /// None for a flow that does more than one search, or has a secret that an address could give away. None too while
    /// signed in: a site may say only on its form that the login has expired, and show public prices at the address.
    pub fn way<'s>(&'s self, site: &Url, query: &'s Query, is_signed_in: bool) -> Option<Way<'s>> {
        let flow = &query.flow;
        let ends = flow.steps.iter().map(|step| step.action).filter(|action| action.ends_stage());
        let is_search = ends.eq([Action::Submit, Action::ReadOffers]) && !flow.params.values().any(|own| own.secret);
        let visitor = self.visitor.as_ref().filter(|_| is_search && !is_signed_in)?;
        let digest = Sha256::digest(format!("{site} {} {visitor}", flow.sha256));
        let name = format!("{} {:016x}", site.host_str()?, u64::from_be_bytes(*digest.first_chunk()?));
        Some(Way { shelf: &self.shelf, name, query })
    }
}

impl Way<'_> {
    /// Losing a change costs time and nothing more.
    fn change<T>(&self, change: impl FnOnce(&mut Memory) -> T) -> T {
        self.shelf.change(&self.name, change).0
    }

    pub fn shortcut(&self) -> Option<Shortcut> {
        self.change(|memory| {
            if memory.rest > 0 {
                memory.rest -= 1;
                return None;
            }
            let is_trusted = memory.trust > 0;
            let address = address::address(&memory.visits, self.query, is_trusted)?;
            if memory.trust == 1 {
                memory.failures = 0;
            }
            memory.trust = memory.trust.saturating_sub(1);
            Some(Shortcut { address, is_trusted })
        })
    }

    /// A failed trial keeps its visits, since they are what rules its address out.
    pub fn fail(&self, shortcut: &Shortcut) {
        self.change(|memory| {
            memory.visits.retain(|_| !shortcut.is_trusted);
            (memory.trust, memory.rest) = (0, RESTS[memory.failures.min(RESTS.len() - 1)]);
            memory.failures += 1;
        });
    }

    /// Takes in a search that the form answered: at `landing`, unless it was posted, and after a shortcut that was tried.
    pub fn learn(&self, answer: &Answer, landing: Option<&str>, tried: Option<(Shortcut, Answer)>) {
        let prices = |answer: &Answer| {
            let mut prices: Vec<_> = answer.offers().iter().map(|offer| offer.price.to_string()).collect();
            prices.sort();
            prices
        };
        let landing = landing.filter(|url| url.starts_with("http") && url.len() <= LONGEST_URL);
        match tried {
            Some((own, found)) if Some(own.address.url.as_str()) != landing || prices(&found) != prices(answer) => {
                self.fail(&own);
            }
            Some(_) if !answer.offers().is_empty() => self.change(|memory| memory.trust = TRUSTED_SEARCHES),
            _ => {}
        }
        self.change(|Memory { visits, .. }| {
            let Some(landing) = landing else { return visits.clear() };
            let new = Visit::new(self.query, landing, answer.confirmed().params());
            let alike: Vec<_> = (0..visits.len()).filter(|&at| visits[at].is_like(&new)).collect();
            if alike.len() >= MOST_ALIKE || visits.len() >= MOST_VISITS {
                visits.remove(alike.first().copied().unwrap_or(0));
            }
            visits.push(new);
        });
    }
}
