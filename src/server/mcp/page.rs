//! The open page. A task holds it between calls, and ends with it.

use std::time::Duration;

use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::json;
use tokio::sync::{mpsc, oneshot};

use super::arguments::Extract;
use super::sites::Place;
use super::{Answer, Problem, results};
use crate::domain::Stop;
use crate::engine::{Deed, Visit, Wish};
use crate::trace::name;

pub const NONE_OPEN: &str = "no page is open; call open";
/// An idle page may go on calling its site.
const LONGEST_IDLE: Duration = Duration::from_secs(600);

pub enum Request {
    Index { wish: Wish, selectors: bool },
    Act { deeds: Vec<Deed>, budget: usize },
    Extract(Extract),
}

type Asked = (Request, oneshot::Sender<Answer>);

/// Dropping it closes the page.
pub struct Page(mpsc::Sender<Asked>);

impl Page {
    /// The first request hears of it if the page does not open.
    pub fn open(place: Place) -> Page {
        let (sender, mut requests) = mpsc::channel(1);
        tokio::spawn(async move {
            if let Err(stop) = attend(&place, &mut requests).await
                && let Some((_, reply)) = requests.recv().await
            {
                reply.send(Err(closed(&stop))).ok();
            }
        });
        Page(sender)
    }

    pub async fn ask(&self, request: Request) -> Answer {
        let (reply, answer) = oneshot::channel();
        self.0.send((request, reply)).await.ok();
        answer.await.unwrap_or_else(|_| Err(Problem(NONE_OPEN.into())))
    }
}

fn closed(stop: &Stop) -> Problem {
    Problem(format!(
        "{} ({}): {}; no page is open now",
        name(stop.reason.status()),
        name(stop.reason),
        json!(stop.message)
    ))
}

async fn attend(place: &Place, requests: &mut mpsc::Receiver<Asked>) -> Result<(), Stop> {
    let seat = place.engine.seat(&place.url).await?;
    let mut visit = Visit::open(&place.engine, &seat).await?;
    while let Ok(Some((request, reply))) = tokio::time::timeout(LONGEST_IDLE, requests.recv()).await {
        let answered = answer(place, &mut visit, request).await;
        let is_over = answered.is_err();
        reply.send(answered.unwrap_or_else(|stop| Err(closed(&stop)))).ok();
        if is_over {
            break;
        }
    }
    Ok(())
}

async fn answer(place: &Place, visit: &mut Visit<'_>, request: Request) -> Result<Answer, Stop> {
    Ok(match request {
        Request::Index { wish, selectors } => {
            let mut content = vec![ContentBlock::text(visit.index(&wish).await?)];
            if selectors {
                content.push(ContentBlock::text(json!(visit.selectors().await?).to_string()));
            }
            Ok(CallToolResult::success(content))
        }
        Request::Act { deeds, budget } => {
            let report = visit.act(&deeds, budget, &|| place.admit().map_err(|refusal| refusal.to_string())).await?;
            let result = if report.is_complete { CallToolResult::success } else { CallToolResult::error };
            Ok(result(vec![ContentBlock::text(report.text)]))
        }
        Request::Extract(Extract { flow, params, limit }) => {
            let query = match (flow, params) {
                (Some(flow), Some(params)) => place.query(&flow, &params).map(Some),
                (None, None) => Ok(None),
                _ => Err(Problem("give both `flow` and `params`, or neither".into())),
            };
            match query {
                Ok(query) => Ok(results::outcome(&visit.extract(query.as_ref()).await?, limit)),
                Err(problem) => Err(problem),
            }
        }
    })
}
