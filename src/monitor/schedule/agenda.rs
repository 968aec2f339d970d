//! The searches that are being watched, and when each is due.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use crate::monitor::Moment;
use crate::monitor::config::{Config, Expansion, Watch};
use crate::monitor::search::Search;
use crate::monitor::store::{Listed, Stored};

#[derive(Default)]
pub struct Agenda {
    pub watches: Vec<Watched>,
    entries: HashMap<i64, Entry>,
    /// By site. A search stays here while it runs.
    queues: HashMap<String, BTreeSet<(Moment, i64)>>,
}

pub struct Watched {
    pub watch: Arc<Watch>,
    pub id: i64,
    pub anchor: Moment,
    /// Each with the time when it joined.
    searches: Vec<(i64, Moment)>,
}

struct Entry {
    search: Arc<Search>,
    /// Positions in the agenda's watches.
    watches: Vec<usize>,
    stored: Stored,
    due: Moment,
    finished_at: Option<Moment>,
}

impl Agenda {
    pub fn new(config: &Config, expansion: &Expansion, listed: Vec<Listed>, now: Moment) -> Agenda {
        let (mut agenda, mut joined) = (Agenda::default(), HashMap::new());
        for (at, ((watch, searches), listed)) in config.watches.iter().zip(&expansion.searches).zip(listed).enumerate()
        {
            for (search, &(stored, added_at)) in searches.iter().zip(&listed.searches) {
                let new = || Entry {
                    search: search.clone(),
                    watches: Vec::new(),
                    stored,
                    due: now,
                    finished_at: stored.checked_at,
                };
                agenda.entries.entry(stored.id).or_insert_with(new).watches.push(at);
                joined.entry(stored.id).or_insert(added_at);
            }
            let searches = listed.searches.iter().map(|(stored, added_at)| (stored.id, *added_at)).collect();
            agenda.watches.push(Watched { watch: watch.clone(), id: listed.id, anchor: listed.created_at, searches });
        }
        for (id, added_at) in joined {
            let due = match agenda.entries[&id].stored.checked_at {
                // A check in the future is from before the clock was set back.
                Some(last) => agenda.due_after(id, last.min(now)),
                None if agenda.watches_of(id).all(|each| each.watch.cadence.is_cron()) => {
                    agenda.due_after(id, added_at)
                }
                None => added_at.min(now),
            };
            agenda.reschedule(id, due);
        }
        agenda
    }

    /// A price that is to be checked again at once stays due, though its watch's next round is far off.
    pub fn keep_due(&mut self, searches: &[i64], now: Moment) {
        for &id in searches {
            if let Some(due) = self.entries.get(&id).and_then(|entry| entry.stored.due_at).filter(|&due| due <= now) {
                self.reschedule(id, due);
            }
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The times that the store has otherwise.
    pub fn unsaved(&self) -> impl Iterator<Item = (i64, Moment)> {
        self.entries
            .iter()
            .filter(|(_, entry)| entry.stored.due_at != Some(entry.due))
            .map(|(&id, entry)| (id, entry.due))
    }

    pub fn watches_of(&self, search: i64) -> impl Iterator<Item = &Watched> {
        self.entries.get(&search).into_iter().flat_map(|entry| &entry.watches).map(|&at| &self.watches[at])
    }

    pub fn interval_of(&self, search: i64) -> Option<Duration> {
        self.watches_of(search).map(|each| each.watch.cadence.usual).min()
    }

    /// Of the intervals that share a search, the shortest serves all.
    pub fn due_after(&self, search: i64, last: Moment) -> Moment {
        let (crons, intervals): (Vec<_>, Vec<_>) =
            self.watches_of(search).partition(|each| each.watch.cadence.is_cron());
        let pacing = crons.into_iter().chain(intervals.into_iter().min_by_key(|each| each.watch.cadence.usual));
        pacing.map(|each| each.watch.cadence.due_after(each.anchor, last)).min().unwrap_or(Moment::NEVER)
    }

    fn reschedule(&mut self, search: i64, due: Moment) -> Option<&mut Entry> {
        let entry = self.entries.get_mut(&search)?;
        let queue = self.queues.entry(entry.search.site.clone()).or_default();
        queue.remove(&(entry.due, search));
        queue.insert((due, search));
        entry.due = due;
        Some(entry)
    }

    pub fn checked(&mut self, search: i64, answered_at: Option<Moment>, due: Moment, now: Moment) {
        if let Some(entry) = self.reschedule(search, due) {
            (entry.finished_at, entry.stored.answered_at) = (Some(now), answered_at.or(entry.stored.answered_at));
        }
    }

    /// A site's searches, the one that is due first at the front.
    pub fn queue(&self, site: &str) -> impl Iterator<Item = (Moment, &Arc<Search>)> {
        self.queues.get(site).into_iter().flatten().map(|(due, id)| (*due, &self.entries[id].search))
    }

    /// Whether a search of the watch was due at that time, and has not been checked since.
    pub fn is_mid_round(&self, watch: i64, at: Moment) -> bool {
        let searches = self.watches.iter().filter(|each| each.id == watch).flat_map(|each| &each.searches);
        searches.map(|(id, _)| &self.entries[id]).any(|entry| entry.due <= at && entry.finished_at < Some(at))
    }

    /// For each of a watch's searches, since when it has had no answer, and when its last check ended.
    pub fn silences<'a>(&'a self, watched: &'a Watched) -> impl Iterator<Item = (Moment, Option<Moment>)> + 'a {
        watched.searches.iter().map(|&(id, added_at)| {
            let entry = &self.entries[&id];
            (entry.stored.answered_at.unwrap_or(added_at).max(added_at), entry.finished_at)
        })
    }
}
