//! Settles which currency a sign stands for.

use actiondex_snapshot::{Node, Term};

use super::prices::Sheet;
use crate::domain::money::{Currency, Sign};
use crate::domain::{Reason, Stop};
use crate::widgets::is_chosen;

/// A longer text, in characters, is prose and not a currency picker.
const LONGEST_PICKER: usize = 30;

/// By what the page says, the plainest statement first, then by its locale, then by the user's word.
pub fn resolve(sheet: &Sheet<'_>, sign: &Sign, fallback: Option<Currency>) -> Result<Currency, Stop> {
    if let [only] = sign.currencies[..] {
        return Ok(only);
    }
    let view = sheet.view;
    let named = |texts: &mut dyn Iterator<Item = &str>| {
        let mut found: Vec<_> = texts
            .flat_map(|text| view.locale.signs.named_in(text))
            .filter(|each| sign.currencies.contains(each))
            .collect();
        found.sort_by_key(|currency| currency.code());
        found.dedup();
        found
    };
    let is_picker = |node: &Node<'_>| {
        let is_marked = || node.lineage().take(3).any(|outer| is_chosen(outer, &view.lexicon));
        node.is_seen()
            && (node.tag() == "select" || node.is_text() && node.facts().text.len() <= LONGEST_PICKER && is_marked())
    };
    let lines = || sheet.lines.iter().map(|line| &*line.text);
    let statements = lines().filter(|text| view.lexicon.mentions(Term::PricesIn, text));
    let sources = [
        named(&mut view.page.nodes().filter(is_picker).map(|node| &*node.facts().text)),
        named(&mut statements.chain(view.currency.as_deref())),
        named(&mut view.texts().map(|node| &*node.facts().text).filter(|text| text.chars().count() <= LONGEST_PICKER)),
    ];
    let unclear = |why: String| Err(Stop::new(Reason::UnclearCurrency, why));
    let fitting = |currency: &Currency| sign.currencies.contains(currency);
    match (sources.iter().find(|found| !found.is_empty()).map(Vec::as_slice), fallback.filter(fitting)) {
        (Some(&[only]), _) if sources[1].is_empty() || sources[1].contains(&only) => Ok(only),
        (Some(several), Some(given)) if several.len() > 1 && several.contains(&given) => Ok(given),
        (Some(_), _) => unclear(format!("the page names several currencies that are written {}", sign.text)),
        (None, given) => match view.locale.signs.home.iter().copied().find(fitting).or(sign.usual).or(given) {
            Some(currency) => Ok(currency),
            None => unclear(format!("nothing on the page says which currency {} is; give --currency", sign.text)),
        },
    }
}
