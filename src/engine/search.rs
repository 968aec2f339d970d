//! The ways to one answer, in order: a shortcut, the form, and the form again at the page's own pace.

use url::Url;

use super::Engine;
use super::run::Run;
use super::shortcut::{Shortcut, Way};
use crate::domain::{Action, Answer, Query, Reason, Stop};
use crate::index::SiteMemory;

/// A shortcut gets one of this many parts of the deadline, so that the form has the rest.
const PARTS_OF_DEADLINE: u32 = 3;

impl Engine {
    pub(super) async fn search(&self, site: &Url, query: &Query, run: &Run) -> Result<Answer, Stop> {
        let is_signed_in = self.settings.session.as_ref().is_some_and(|file| file.exists());
        let Some(way) = self.shortcuts.way(site, query, is_signed_in) else {
            return self.by_form(site, query, run).await;
        };
        let mut tried = None;
        if let Some(shortcut) = way.shortcut() {
            match self.by_shortcut(site, query, (&way, &shortcut), run).await? {
                Some(answer) if shortcut.may_give(&answer) => return Ok(answer),
                Some(answer) => {
                    run.witness.trace.note("the shortcut's answer is compared with the form's");
                    run.release().into_iter().for_each(|tab| self.pool.give_back(tab));
                    tried = Some((shortcut, answer));
                }
                None => run.give_up_attempt(),
            }
            self.courtesy.take_turn(site).await?;
        }
        let trace = &run.witness.trace;
        let started = trace.elapsed_ms();
        let answer = self.by_form(site, query, run).await?;
        // A search that is this slow has no time for both ways.
        let is_quick = u128::from(trace.elapsed_ms() - started) < self.settings.deadline.as_millis() / 2;
        let landing = trace.record().landing.take().filter(|_| is_quick);
        way.learn(&answer, landing.as_deref(), tried);
        Ok(answer)
    }

    /// None where the form is to be used after all.
    async fn by_shortcut(
        &self,
        site: &Url,
        query: &Query,
        (way, shortcut): (&Way<'_>, &Shortcut),
        run: &Run,
    ) -> Result<Option<Answer>, Stop> {
        let trace = &run.witness.trace;
        trace.note("taking a shortcut to the results");
        let (limit, memory) = (self.settings.deadline / PARTS_OF_DEADLINE, self.sites.recall(site, &query.flow.name));
        let attempt = self.attempt(site, query, &memory, Some(&shortcut.address), run);
        let late = |_| Err(Stop::new(Reason::Timeout, format!("no answer within {limit:?}")));
        let result = tokio::time::timeout(limit, attempt).await.unwrap_or_else(late);
        trace.record().on_timeout = None;
        match result {
            Ok(answer) => Ok(Some(answer)),
            Err(stop) if run.is_told_to_wait() => Err(stop),
            Err(stop) => {
                trace.note(format!("{}; going through the form in place of the shortcut", stop.message));
                if stop.reason != Reason::Browser {
                    way.fail(shortcut);
                }
                Ok(None)
            }
        }
    }

    async fn by_form(&self, site: &Url, query: &Query, run: &Run) -> Result<Answer, Stop> {
        let (trace, memory) = (&run.witness.trace, self.sites.recall(site, &query.flow.name));
        // A search can be sent twice. Any other form may have done something the first time.
        let is_search = query.flow.steps.iter().any(|step| step.action == Action::ReadOffers);
        let first = self.attempt(site, query, &memory, None, run).await;
        let Some(stop) = first
            .as_ref()
            .err()
            .filter(|stop| may_be_our_doing(stop.reason) && trace.record().forms_sent <= usize::from(is_search))
        else {
            return first;
        };
        trace.note(format!("{}; trying again at the page's own pace", stop.message));
        trace.record().on_timeout = Some(stop.clone().at(&trace.step()));
        run.give_up_attempt();
        self.courtesy.take_turn(site).await?;
        // A crash is not the site's doing, and says nothing of how to treat it.
        let patient = SiteMemory::empty(stop.reason != Reason::Browser || memory.needs_patience);
        self.attempt(site, query, &patient, None, run).await
    }
}

/// Whether a failure could come of hurrying the page, of a stale cache, or of a browser that died.
fn may_be_our_doing(reason: Reason) -> bool {
    use Reason::*;
    matches!(reason, NotKept | NotOffered | QueryMismatch | NoOffers | Browser)
}
