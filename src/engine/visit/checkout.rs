//! Tells what could take money or sign in. An agent's input goes to none of it.

use actiondex_snapshot::{Control, Flags, Kind, Node, Reach, fold};

use crate::index::View;
use crate::results::{Survey, survey};
use crate::widgets::may_pay;

/// On such a page any button may pay, whatever it says.
pub fn is_checkout(view: &View) -> bool {
    is_checkout_by(view, &survey(view))
}

pub fn is_checkout_by(view: &View, survey: &Survey<'_>) -> bool {
    let is_card = |control: &Control| control.reach != Reach::Hidden && takes_card(view, control);
    view.index().controls.iter().any(is_card) || !survey.totals.is_empty()
}

/// Whether a layer over the page states a total, or has a button that pays.
pub fn is_asking(view: &View) -> bool {
    let floats = |node: Node<'_>| node.lineage().any(super::relevance::is_dialog);
    survey(view).totals.into_iter().any(floats) || pay_buttons(view).any(|button| button.is_seen() && floats(button))
}

fn takes_card(view: &View, control: &Control) -> bool {
    let is_declared = |node: Node<'_>| node.attribute("autocomplete").is_some_and(|own| own.contains("cc-"));
    let says = |text: &str| view.lexicon.labels_in(&fold(text)).iter().any(|(label, _)| *label == "fill_card");
    control.kind == Kind::Text
        && (view.page.get(control.node).is_some_and(is_declared) || control.texts.iter().any(|(_, text)| says(text)))
}

pub fn pay_buttons(view: &View) -> impl Iterator<Item = Node<'_>> {
    let buttons = view.index().controls.iter().filter(|control| control.kind == Kind::Button);
    buttons.filter_map(|control| view.page.get(control.node)).filter(|&node| !node.leads_away() && may_pay(view, node))
}

/// Whether a click on the node could reach something that says that it pays: itself, its field, or a button around it.
pub fn may_reach_payment(view: &View, node: Node<'_>) -> bool {
    let around =
        node.lineage().skip(1).filter(|outer| matches!(outer.tag(), "a" | "button") || outer.role() == "button");
    let labelled = node.lineage().filter_map(|outer| view.page.get(outer.facts().labelled?));
    [node].into_iter().chain(around).chain(labelled).any(|each| may_pay(view, each))
}

pub fn is_password(field: Node<'_>) -> bool {
    field.has(Flags::EDITABLE)
        && ["type", "autocomplete"]
            .iter()
            .filter_map(|name| field.attribute(name))
            .any(|own| fold(own).contains("password"))
}

/// By its length and its check digit.
pub fn is_card_number(text: &str) -> bool {
    let digits: Option<Vec<u32>> =
        text.chars().rev().filter(|c| !matches!(c, ' ' | '-')).map(|c| c.to_digit(10)).collect();
    let weighed = |(at, &digit): (usize, &u32)| if at % 2 == 0 { digit } else { digit * 2 % 10 + digit / 5 };
    digits
        .is_some_and(|own| (13..=19).contains(&own.len()) && own.iter().enumerate().map(weighed).sum::<u32>() % 10 == 0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_card_number_is_told_from_other_numbers() {
        let texts = ["4242 4242 4242 4242", "3782-822463-10005", "4242 4242 4242 4241", "2037-03-09", "18"];
        assert_eq!(texts.map(super::is_card_number), [true, true, false, false, false]);
    }
}
