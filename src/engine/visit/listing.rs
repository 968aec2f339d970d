//! A page, or what has changed on it, as numbered lines within a budget.

use actiondex_snapshot::fold;

use super::checkout::is_checkout_by;
use super::items::{Item, quoted};
use super::numbers::Numbers;
use super::relevance::Rank;
use crate::index::View;
use crate::results::survey;
use crate::trace::without_queries;

pub const MOST_ASIDES: usize = 3;
/// How far a page with no known form is filled up with its content, in bytes.
const GLIMPSE: usize = 1000;
/// Kept for the last line, in bytes.
const FOOTER: usize = 64;
const MOST_RANGES: usize = 8;

pub struct Wish {
    pub scope: Scope,
    /// How many items of the scope to pass over.
    pub skip: usize,
    /// In bytes.
    pub budget: usize,
}

pub enum Scope {
    /// Open layers and the search form or, where there is none, any fields and the start of the content.
    Relevant,
    All,
    /// What holds this text.
    Matching(String),
}

impl Wish {
    pub const USUAL_BUDGET: usize = 4000;
    pub const BUDGETS: std::ops::RangeInclusive<usize> = 1500..=100_000;
}

impl Default for Wish {
    fn default() -> Wish {
        Wish { scope: Scope::Relevant, skip: 0, budget: Wish::USUAL_BUDGET }
    }
}

/// `text` is what comes first.
pub fn page(mut text: String, view: &View, numbers: &mut Numbers, wish: &Wish) -> String {
    let all = numbers.items(view);
    numbers.turn(&all);
    text += &format!("page {} {}\n", quoted(&view.title), quoted(&without_queries(&view.url)));
    text += &notices(view, true);
    let mut wanted: Vec<_> = all.iter().collect();
    let mut room = wish.budget.saturating_sub(text.len() + FOOTER);
    match &wish.scope {
        Scope::Relevant => {
            let is_field = |item: &&Item| item.rank == Rank::Form && item.control.is_some();
            let has_form = view.index().panel.is_some() && all.iter().filter(is_field).count() > 1;
            let least = if has_form { Rank::Form } else { Rank::Field };
            let needed = all.iter().filter(|item| item.rank <= least).map(|item| size(item, numbers.width(all.len())));
            room = room.min(needed.sum::<usize>().max(if has_form { 0 } else { GLIMPSE.saturating_sub(text.len()) }));
            wanted.sort_by_key(|item| item.rank);
        }
        Scope::All => {}
        Scope::Matching(part) => {
            let part = fold(part);
            let options = |item: &Item| view.page.get(item.element).map(|own| own.facts().options.join(" "));
            let says = |item: &Item| format!("{} {} {}", item.name, item.state, options(item).unwrap_or_default());
            wanted.retain(|item| fold(&says(item)).contains(&part));
        }
    }
    let wanted = wanted.get(wish.skip..).unwrap_or_default();
    let count = write(&mut text, wanted, room, numbers);
    match (wanted.len() - count, &wish.scope) {
        (0, _) if count == 0 => text += "nothing\n",
        (0, _) => {}
        (left, Scope::Relevant) => text += &format!("{left} more: index with all or find\n"),
        (left, _) => text += &format!("{left} more: index with skip {}\n", wish.skip + count),
    }
    text
}

/// Since the last report. Another page is listed whole.
pub fn changes(mut text: String, view: &View, before: &View, numbers: &mut Numbers, budget: usize) -> String {
    if !numbers.is_of(view) {
        return page(text, view, numbers, &Wish { budget, ..Wish::default() });
    }
    let (all, start) = (numbers.items(view), text.len());
    let is_cover = |item: &Item| item.rank == Rank::Layer && !numbers.covers.is_empty();
    let mut news: Vec<_> = all.iter().filter(|item| numbers.is_news(item) || is_cover(item)).collect();
    news.sort_by_key(|item| item.rank);
    let gone = numbers.turn(&all);
    numbers.covers.clear();
    if view.url != before.url {
        text += &format!("now at {}\n", quoted(&without_queries(&view.url)));
    }
    text += &notices(view, news.iter().any(|item| item.rank > Rank::Form));
    text.extend((!gone.is_empty()).then(|| format!("gone: {}\n", ranges(&gone))));
    let room = budget.saturating_sub(text.len() + FOOTER);
    match news.len() - write(&mut text, &news, room, numbers) {
        0 if text.len() == start => text += "nothing changed\n",
        0 => {}
        left => text += &format!("{left} more changes: index with all or find\n"),
    }
    text
}

/// A list is mentioned only if it `may_be_new`.
fn notices(view: &View, may_be_new: bool) -> String {
    let survey = survey(view);
    let list = (may_be_new && survey.rows > 1).then(|| format!("a list of {} prices: extract reads it\n", survey.rows));
    list.into_iter().chain(is_checkout_by(view, &survey).then(|| "a checkout: it takes no actions\n".into())).collect()
}

fn size(item: &Item, width: usize) -> usize {
    width + item.line().len() + 2
}

/// Writes the first items that fit, in the page's order. Returns how many.
fn write(text: &mut String, items: &[&Item], room: usize, numbers: &mut Numbers) -> usize {
    let (width, mut used) = (numbers.width(items.len()), 0);
    let fits = |item: &&&Item| {
        used += size(item, width);
        used <= room
    };
    let mut chosen: Vec<_> = items.iter().take_while(fits).collect();
    chosen.sort_by_key(|item| item.order);
    text.extend(chosen.iter().map(|item| format!("{} {}\n", numbers.tell(item), item.line())));
    chosen.len()
}

/// As in `3-9 12`.
fn ranges(numbers: &[usize]) -> String {
    let mut runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    let first: Vec<_> = runs.by_ref().take(MOST_RANGES).collect();
    first.join(" ") + runs.next().map_or("", |_| " and more")
}
