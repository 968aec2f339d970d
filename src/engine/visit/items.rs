//! What a person sees on a page, as controls and texts in reading order, each with how much it matters.

use std::collections::HashSet;

use actiondex_snapshot::{Control, Flags, Kind, Line, Node, NodeId, Reach, Rect, Term, fold};

use super::relevance::{Rank, Relevance};
use crate::index::View;
use crate::trace::captions;
use crate::widgets::{is_on, shown};

/// In characters.
const LONGEST_TEXT: usize = 80;
const MOST_OPTIONS: usize = 6;
/// What the classes of a button with no words may say of it.
const ICONS: [Term; 3] = [Term::Close, Term::Previous, Term::Next];

pub struct Item {
    /// Stays the same for as long as the page keeps the item.
    pub key: NodeId,
    pub element: NodeId,
    /// None for a text.
    pub control: Option<Control>,
    pub kind: &'static str,
    pub name: String,
    /// What follows the name on its line.
    pub state: String,
    pub rank: Rank,
    pub rect: Rect,
    pub order: usize,
}

impl Item {
    pub fn line(&self) -> String {
        format!("{} {}{}", self.kind, quoted(&self.name), self.state)
    }
}

/// A site's text as one JSON string, which no character of its own can end or turn around.
pub fn quoted(text: &str) -> String {
    let is_unseen = |c: &char| {
        c.is_control()
            || matches!(c, '\u{200B}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{2069}' | '\u{E0000}'..='\u{E007F}')
    };
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut characters = words.chars().filter(|c| !is_unseen(c));
    let mut short: String = characters.by_ref().take(LONGEST_TEXT).collect();
    short.extend(characters.next().map(|_| '…'));
    serde_json::Value::from(short).to_string()
}

struct Reader<'v> {
    view: &'v View,
    relevance: Relevance<'v>,
}

pub fn items<'v>(view: &'v View, relevance: Relevance<'v>) -> Vec<Item> {
    let reader = Reader { view, relevance };
    let controls = || view.index().controls.iter().filter(|control| control.reach != Reach::Hidden);
    let mut all: Vec<_> = controls().flat_map(|control| reader.of_control(control)).collect();

    let mut is_taken = vec![false; view.page.entries().len()];
    let parts = controls()
        .flat_map(|own| [own.node, own.handle].into_iter().chain(own.steps.into_iter().flat_map(<[_; 2]>::from)));
    parts.filter_map(|id| view.page.get(id)).for_each(|part| is_taken[part.span()].fill(true));
    let fields = all.iter().filter(|item| !matches!(item.kind, "link" | "button"));
    let names: HashSet<_> = fields.map(|item| item.name.clone()).collect();
    let free: Vec<_> = view.texts().filter(|text| !is_taken[text.order()]).collect();
    let texts = free.chunk_by(|&a, &b| is_one_text(a, b)).filter_map(|run| reader.of_texts(run));
    all.extend(texts.filter(|text| !names.contains(&text.name)));
    all.sort_by_key(|item| item.order);
    all
}

/// A calendar's days may stand in one line, and are still a thing each.
fn is_one_text(a: Node<'_>, b: Node<'_>) -> bool {
    let block = |text: Node<'_>| text.lineage().find(|outer| outer.has(Flags::BLOCK)).map(Node::id);
    let is_number = |text: Node<'_>| text.facts().text.trim().chars().all(char::is_numeric);
    block(a) == block(b) && !(is_number(a) && is_number(b) && a.parent() != b.parent())
}

impl Reader<'_> {
    fn of_control(&self, control: &Control) -> Vec<Item> {
        let view = self.view;
        let Some((node, handle)) = view.page.get(control.node).zip(view.page.get(control.handle)) else {
            return Vec::new();
        };
        let kind = match control.kind {
            Kind::Text if node.attribute("type") == Some("date") => "date",
            Kind::Text if node.subtree().any(|part| part.has(Flags::EDITABLE)) => "field",
            Kind::Text => "picker",
            Kind::Select => "select",
            Kind::Toggle => "toggle",
            Kind::Stepper => "count",
            Kind::Button if node.leads_away() => "link",
            Kind::Button => "button",
        };
        let is_worded = matches!(control.kind, Kind::Button | Kind::Toggle);
        let own = Some(handle.text()).filter(|text| is_worded && !text.is_empty());
        let spoken = node.attribute("aria-label").map(str::trim).filter(|text| !text.is_empty() && is_worded);
        // A stepper's nearest text may be its own minus.
        let caption = || captions(control).find(|text| is_worded || text.contains(char::is_alphanumeric));
        let name = spoken.or(own.as_deref()).or_else(caption).unwrap_or_default().to_owned();
        let is_named = name.contains(char::is_alphanumeric);
        let mut state = String::new();
        let value =
            if is_worded { own.filter(|own| !fold(&name).contains(&fold(own))) } else { Some(shown(view, control)) };
        state.extend(
            value.filter(|value| !value.is_empty() && *value != name).map(|value| format!(" = {}", quoted(&value))),
        );
        let is_pattern =
            |text: &&str| node.facts().text.is_empty() && *text != name && text.matches(['/', '-', '.']).count() == 2;
        state.extend(node.attribute("placeholder").filter(is_pattern).map(|text| format!(" as {}", quoted(text))));
        state += &options(node);
        state.extend((control.kind == Kind::Toggle && is_on(view, control) == Some(true)).then_some(" on"));
        state.extend((control.reach == Reach::Disabled).then_some(" disabled"));
        let rank = self.relevance.of_control(control, handle, is_named);
        let is_said = |label: &str| view.lexicon.labels_in(&fold(&name)).iter().any(|(own, _)| *own == label);
        let label =
            self.relevance.label_of(control).filter(|label| rank <= Rank::Form && !is_said(label)).map(String::from);
        let is_coded = |term: &Term| node.subtree().any(|part| view.lexicon.is_coded(*term, part));
        let meaning =
            label.or_else(|| ICONS.iter().filter(|_| !is_named).find(|term| is_coded(term)).map(crate::trace::name));
        state.extend(meaning.map(|meaning| format!(" ({meaning})")));

        let (key, order, rect) = (control.node, node.order(), handle.rect());
        let step = |(button, sign): (NodeId, &str)| {
            let node = view.page.get(button)?;
            let state = if node.has(Flags::DISABLED) { " disabled" } else { "" }.into();
            let (control, name) = (Some(Control::button(node)), format!("{sign} {name}").trim().to_owned());
            Some(Item {
                key: button,
                element: button,
                control,
                kind: "button",
                name,
                state,
                rank,
                rect: node.rect(),
                order,
            })
        };
        let steps: Vec<_> =
            control.steps.into_iter().flat_map(|(less, more)| [(less, "-"), (more, "+")]).filter_map(step).collect();
        let whole = Item { key, element: key, control: Some(control.clone()), kind, name, state, rank, rect, order };
        [whole].into_iter().chain(steps).collect()
    }

    fn of_texts(&self, run: &[Node<'_>]) -> Option<Item> {
        let name = Line::join(run.iter().copied()).into_iter().map(|line| line.text).collect::<Vec<_>>().join(" ");
        let (first, element) = (run[0], run[0].element());
        let is_heading = element.lineage().take(3).any(Node::is_heading);
        let rank = self.relevance.of_text(first, &name);
        name.contains(char::is_alphanumeric).then(|| Item {
            key: first.id(),
            element: element.id(),
            control: None,
            kind: if is_heading { "heading" } else { "text" },
            name,
            state: String::new(),
            rank,
            rect: first.rect(),
            order: first.order(),
        })
    }
}

fn options(select: Node<'_>) -> String {
    let all: Vec<_> = select.facts().options.iter().filter(|option| !option.is_empty()).collect();
    if all.len() > MOST_OPTIONS {
        format!(" of {} options", all.len())
    } else if all.is_empty() {
        String::new()
    } else {
        format!(" of {}", all.into_iter().map(|option| quoted(option)).collect::<Vec<_>>().join(" "))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_site_cannot_end_its_quote_or_its_line() {
        assert_eq!(super::quoted("a\"\n2 button\u{2028}\u{202E}\u{E0041}b"), r#""a\" 2 button b""#);
    }
}
