//! The query check: what a results page says that it searched for, against what was asked.

use actiondex_snapshot::{Flags, Line, Node, Term, fold, has_word};
use jiff::ToSpan;

use super::Asked;
use super::asked::Wanted;
use super::prices::Sheet;
use super::rows::is_beside_the_point;
use crate::domain::dates::{Printed, dates_in};
use crate::domain::money::Currency;
use crate::domain::route::{Mention, mentions};
use crate::domain::{Airport, Finding, Place};
use crate::widgets::{count_before, counts_beside, is_chosen};

/// A date within this many days of one that was asked for is that one, moved.
const NEAR_DAYS: i64 = 14;
/// A longer part of a line, in words, is a sentence and not a fact about the search.
const MOST_WORDS: usize = 4;
/// A longer line, in bytes, is prose.
const LONGEST_LINE: usize = 300;
const FEWEST_DAYS_OF_A_STRIP: usize = 3;

/// One line above the results.
struct Statement {
    text: String,
    places: Vec<Mention>,
    dates: Vec<Printed>,
    is_heading: bool,
}

impl Statement {
    /// Whether it is plainly about this search.
    fn is_summary(&self, asked: &Asked) -> bool {
        self.places.iter().any(|place| place.asked.is_some()) || self.dates.iter().any(|&date| is_asked(date, asked))
    }

    fn parts(&self) -> impl Iterator<Item = &str> {
        self.text
            .split(['·', '•', '|', ',', ';', '，', '、', '・', '،', '/', '(', ')'])
            .flat_map(|part| part.split(" - "))
            .flat_map(|part| part.split(" – "))
    }

    fn contradicts(&self, name: &str) -> Finding {
        Finding::Contradicts { param: name.into(), text: self.text.clone() }
    }
}

/// `end` is where the results begin, in document order.
pub fn findings(sheet: &Sheet<'_>, end: usize, is_fresh: impl Fn(Node<'_>) -> bool, asked: &Asked) -> Vec<Finding> {
    let statement = |line: Line<'_>| Statement {
        places: places_in(sheet, &line.text, asked),
        dates: dates_in(&line.text, &sheet.view.locale),
        is_heading: line.parts[0].1.lineage().any(Node::is_heading),
        text: line.text,
    };
    let statements: Vec<_> = lines_above(sheet, end, &is_fresh).map(statement).collect();
    let mut findings = places(sheet, &statements, asked);
    findings.extend(dates(&statements, asked));
    findings.extend(controls(sheet, end, &is_fresh, asked, &findings));
    findings.extend(stacked_date(sheet, end, asked, &findings));
    findings.extend(nights(sheet, &statements, asked));
    let party = Some(counts(sheet, &statements, asked)).filter(|stated| !stated.is_empty());
    findings.extend(
        party.unwrap_or_else(|| counts(sheet, &basket(sheet).into_iter().map(statement).collect::<Vec<_>>(), asked)),
    );
    findings.extend(choices(sheet, &statements, asked));
    findings.extend(texts(&statements, asked));
    findings.extend(address(sheet, asked));
    findings
}

/// What the page states above its results, without its menus, controls, teasers and date strips.
pub fn lines_above<'v>(
    sheet: &Sheet<'v>,
    end: usize,
    is_fresh: impl Fn(Node<'_>) -> bool,
) -> impl Iterator<Item = Line<'v>> {
    let is_dated =
        |node: Node<'_>| node.span().len() < LONGEST_LINE && dates_in(&node.text(), &sheet.view.locale).len() == 1;
    let is_in_strip = move |text: Node<'_>| {
        let mut cells = text.lineage().skip(1).take(MOST_WORDS).filter(|cell| is_dated(*cell));
        cells.any(|cell| {
            cell.parent().is_some_and(|strip| {
                strip.children().filter(|other| other.rect().same_row(cell.rect()) && is_dated(*other)).count()
                    >= FEWEST_DAYS_OF_A_STRIP
            })
        })
    };
    let is_control = |text: Node<'_>| {
        text.lineage().any(|outer| {
            (outer.is_clickable() || outer.facts().labelled.is_some() || outer.has(Flags::EDITABLE))
                && !outer.subtree().take(MOST_WORDS).any(Node::is_heading)
        })
    };
    let above = sheet.lines.iter().enumerate().take_while(move |(_, line)| line.parts[0].1.order() < end);
    above
        .filter(move |(_, line)| line.text.len() <= LONGEST_LINE && line.parts.iter().any(|&(_, text)| is_fresh(text)))
        .flat_map(move |(at, line)| {
            let is_teaser = |text: Node<'_>| {
                sheet.has_price(at)
                    && !sheet.prices_in(text.element()).is_empty()
                    && !text.lineage().any(Node::is_heading)
            };
            let is_stated = |&text: &Node<'_>| {
                text.order() < end
                    && !is_beside_the_point(text)
                    && !is_control(text)
                    && !is_teaser(text)
                    && !is_in_strip(text)
            };
            Line::join(line.parts.iter().map(|&(_, text)| text).filter(is_stated))
        })
}

/// The lines of a side panel that adds up the trip.
fn basket<'v>(sheet: &Sheet<'v>) -> Vec<Line<'v>> {
    let is_basket = |node: &Node<'_>| {
        (node.tag() == "aside" || node.role() == "complementary")
            && sheet.view.lexicon.mentions(Term::Total, &node.text())
    };
    let texts = sheet.view.page.nodes().filter(is_basket).flat_map(Node::texts);
    Line::join(texts.filter(|text| !text.lineage().any(|outer| outer.is_clickable() || outer.tag() == "label")))
}

pub fn places_in(sheet: &Sheet<'_>, text: &str, asked: &Asked) -> Vec<Mention> {
    let is_word = |code: &str| sheet.view.locale.is_calendar_word(code) || Currency::from_code(code).is_some();
    mentions(text, &asked.route(), is_word)
}

pub fn is_asked(printed: Printed, asked: &Asked) -> bool {
    asked.dates.iter().any(|date| printed.is(date.value, asked.date_order))
}

/// Close to a date that was asked for, and not one of them.
pub fn is_near_miss(printed: Printed, asked: &Asked) -> bool {
    let mut near = asked
        .dates
        .iter()
        .flat_map(|date| (-NEAR_DAYS..=NEAR_DAYS).filter_map(|days| date.value.checked_add(days.days()).ok()));
    !is_asked(printed, asked) && near.any(|date| printed.is(date, asked.date_order))
}

/// Another airport of the place's city.
pub fn is_neighbour(mention: &Mention, place: &Place) -> bool {
    let city = mention.code.as_deref().and_then(Airport::with_code).and_then(Airport::city);
    mention.asked.is_none() && city.is_some() && city == place.city
}

fn places(sheet: &Sheet<'_>, statements: &[Statement], asked: &Asked) -> Vec<Finding> {
    let lexicon = &sheet.view.lexicon;
    let mut findings = Vec::new();
    for (end, place) in asked.places.iter().enumerate() {
        let has_own = |line: &Statement| line.places.iter().any(|each| each.asked == Some(end));
        let is_shown = statements.iter().any(has_own);
        let names_another = |line: &&Statement| {
            let strangers = line.places.iter().filter(|each| each.asked.is_none());
            let has_other_end = line.places.iter().any(|each| each.asked.is_some_and(|own| own != end));
            let has_own_code = line.places.iter().any(|each| each.asked == Some(end) && each.code.is_some());
            let is_captioned = || {
                lexicon.labels_in(&fold(&line.text)).iter().any(|(label, at)| *label == place.label && at.start == 0)
            };
            let is_route = line.places.len() >= asked.places.len()
                && (line.is_heading || !line.dates.is_empty() || strangers.clone().all(|each| each.code.is_some()));
            line.places.iter().any(|each| is_neighbour(each, &place.value)) && !has_own_code
                || !has_own(line)
                    && has_other_end
                    && strangers.clone().any(|each| each.code.is_some())
                    && line.places.iter().all(|each| each.code.is_some() || each.asked.is_some())
                    && line.places.iter().filter(|each| each.code.is_some()).count() == 2
                || !is_shown && strangers.count() > 0 && (has_other_end || is_route || is_captioned())
        };
        match statements.iter().find(names_another) {
            // A place that the table lacks has a code that we cannot know.
            Some(line)
                if place.value.city.is_some()
                    || place.value.airport.is_some()
                    || line.places.iter().any(|each| each.code.is_none() && each.asked.is_none()) =>
            {
                findings.push(line.contradicts(&place.name))
            }
            _ if is_shown => findings.push(Finding::Shows { param: place.name.clone() }),
            _ => {}
        }
    }
    let ([from, to], false) = (&asked.places[..], asked.is_way_back) else { return findings };
    // The first line that has both ends says which way the journey goes: "to Rome from Oslo" is Oslo to Rome.
    let direction = statements.iter().find_map(|line| {
        let position = |end| line.places.iter().position(|each| each.asked == Some(end));
        let words = lexicon.labels_in(&fold(&line.text));
        let word = |label: &str| words.iter().find(|(own, _)| *own == label).map(|(_, at)| at.start);
        let is_turned = word(&to.label).zip(word(&from.label)).is_some_and(|(to, from)| to < from);
        Some((line, position(0)? < position(1)? || is_turned))
    });
    findings.extend(direction.filter(|&(_, is_right)| !is_right).map(|(line, _)| line.contradicts(&from.name)));
    findings
}

fn dates(statements: &[Statement], asked: &Asked) -> Vec<Finding> {
    let mut findings = Vec::new();
    let shows = |date| statements.iter().flat_map(|line| &line.dates).any(|printed| printed.is(date, asked.date_order));
    for date in &asked.dates {
        let is_sure = |printed: &Printed| {
            printed.is(date.value, asked.date_order) && (asked.date_order.is_some() || !printed.is_ambiguous())
        };
        if statements.iter().flat_map(|line| &line.dates).any(is_sure) {
            findings.push(Finding::Shows { param: date.name.clone() });
        }
    }
    let Some(last) = asked.dates.last() else { return findings };
    let missing = asked.dates.iter().find(|date| !shows(date.value));
    let today = jiff::ZonedDateTime::now().date();
    // Banners come before the page's own account of the search.
    let opening = statements.iter().position(|line| line.is_heading || line.is_summary(asked)).unwrap_or_default();
    for (at, line) in statements.iter().enumerate() {
        let is_other = |&printed: &Printed| {
            let is_summary = line.is_summary(asked) || line.is_heading;
            let is_fact = at >= opening
                && !printed.is_bare()
                && line
                    .parts()
                    .any(|part| part.split_whitespace().count() <= MOST_WORDS && part.contains(char::is_numeric));
            let is_moved = (missing.is_some() || at > opening && !printed.is_bare() && asked.nights().is_none())
                && is_near_miss(printed, asked)
                || is_fact && !shows(asked.dates[0].value);
            let is_stamp = printed.is(today, None) && missing.is_none();
            !is_asked(printed, asked)
                && !is_stamp
                && (is_summary && (!printed.is_bare() || missing.is_some()) || is_moved && !printed.is(today, None))
        };
        if line.dates.iter().any(is_other) {
            findings.push(line.contradicts(&missing.unwrap_or(last).name));
        }
    }
    findings
}

/// A date on a tile, its day above or below its month.
fn stacked_date(sheet: &Sheet<'_>, end: usize, asked: &Asked, so_far: &[Finding]) -> Option<Finding> {
    let first = asked.dates.first().filter(|first| !so_far.contains(&Finding::Shows { param: first.name.clone() }))?;
    let is_tile = |node: &Node<'_>| {
        (2..=3).contains(&node.children().count())
            && node.children().all(|part| part.has(Flags::BLOCK) && part.span().len() == 2)
            && !is_beside_the_point(*node)
    };
    let joined = sheet
        .view
        .page
        .nodes()
        .take(end)
        .filter(|node| node.is_seen() && is_tile(node))
        .map(Node::text)
        .filter(|text| text.split(' ').count() <= 3);
    let dated: Vec<_> = joined
        .filter_map(|text| Some((dates_in(&text, &sheet.view.locale).pop()?, text)))
        .filter(|(date, _)| !date.is_bare())
        .collect();
    let [(date, text)] = &dated[..] else { return None };
    is_near_miss(*date, asked).then(|| Finding::Contradicts { param: first.name.clone(), text: text.clone() })
}

/// A stay of another length.
fn nights(sheet: &Sheet<'_>, statements: &[Statement], asked: &Asked) -> Option<Finding> {
    let wanted = asked.nights()?;
    let stated: Vec<_> = statements
        .iter()
        .filter_map(|line| Some((count_before(&sheet.view.lexicon, Term::Nights, &line.text)?, line)))
        .collect();
    let is_other = |&&(count, line): &&(u32, &Statement)| {
        count != wanted && (line.is_summary(asked) || count > 1 && stated.iter().all(|&(own, _)| own != wanted))
    };
    stated.iter().find(is_other).map(|(_, line)| line.contradicts(&asked.dates[1].name))
}

fn counts(sheet: &Sheet<'_>, statements: &[Statement], asked: &Asked) -> Vec<Finding> {
    let finding = |count: &Wanted<u32>| {
        let stated = statements.iter().flat_map(|line| {
            let facts = line.parts().filter(|part| {
                line.is_summary(asked)
                    || part.rsplit(':').next().is_some_and(|value| value.split_whitespace().count() <= MOST_WORDS / 2)
            });
            facts
                .map(|part| counts_beside(&sheet.view.lexicon, &count.label, part))
                .filter(|numbers| !numbers.is_empty())
                .map(move |numbers| (line, numbers))
        });
        let stated: Vec<_> = stated.collect();
        if stated.iter().any(|(_, numbers)| numbers.contains(&count.value)) {
            return Some(Finding::Shows { param: count.name.clone() });
        }
        // "3 travellers" counts the children too.
        stated
            .iter()
            .find(|(_, numbers)| !numbers.contains(&asked.party()))
            .map(|(line, _)| line.contradicts(&count.name))
    };
    asked.counts.iter().filter_map(finding).collect()
}

fn choices(sheet: &Sheet<'_>, statements: &[Statement], asked: &Asked) -> Vec<Finding> {
    let lexicon = &sheet.view.lexicon;
    let finding = |choice: &Wanted<String>| {
        let names = |line: &Statement, option: &String| {
            line.parts().any(|part| {
                let folded = fold(part);
                let is_fact = line.is_summary(asked) && lexicon.is_distinct(option, part);
                lexicon.labels_in(&folded).iter().any(|(label, at)| {
                    label == option
                        && (is_fact
                            || lexicon.is_all(&folded, at.clone())
                                && (*option == choice.value
                                    || lexicon.is_distinct(option, part)
                                    || line.is_summary(asked)))
                })
            })
        };
        if statements.iter().any(|line| names(line, &choice.value)) {
            return Some(Finding::Shows { param: choice.name.clone() });
        }
        let options = lexicon.options_of(&choice.label);
        statements
            .iter()
            .find(|line| options.iter().any(|option| names(line, option)))
            .map(|line| line.contradicts(&choice.name))
    };
    asked.choices.iter().filter_map(finding).collect()
}

/// A heading that quotes something, and none of what was typed, is that of another search.
fn texts(statements: &[Statement], asked: &Asked) -> Vec<Finding> {
    let is_shown =
        |text: &&Wanted<String>| statements.iter().any(|line| has_word(&fold(&line.text), &fold(&text.value)));
    let shown: Vec<_> =
        asked.texts.iter().filter(is_shown).map(|text| Finding::Shows { param: text.name.clone() }).collect();
    let quoting = statements
        .iter()
        .find(|line| line.is_heading && line.text.matches(['"', '“', '”', '„', '«', '»']).count() == 2);
    match (asked.texts.first(), quoting) {
        (Some(first), Some(line))
            if !asked.texts.iter().any(|text| has_word(&fold(&line.text), &fold(&text.value))) =>
        {
            vec![line.contradicts(&first.name)]
        }
        _ => shown,
    }
}

/// The chosen day of a date strip, and the fields of a form above the results. They can only contradict.
fn controls(
    sheet: &Sheet<'_>,
    end: usize,
    is_fresh: impl Fn(Node<'_>) -> bool,
    asked: &Asked,
    so_far: &[Finding],
) -> Option<Finding> {
    const MOST_NODES_OF_A_DAY: usize = 12;
    let (view, first) = (sheet.view, asked.dates.first()?);
    let above = || view.page.nodes().take(end).filter(|&node| node.is_seen() && is_fresh(node));
    let is_day = |node: &Node<'_>| {
        !node.is_text() && node.span().len() <= MOST_NODES_OF_A_DAY && is_chosen(*node, &view.lexicon)
    };
    let chosen: Vec<_> = above().filter(is_day).map(Node::text).collect();
    let is_shown = so_far.contains(&Finding::Shows { param: first.name.clone() });
    let is_short_button = |node: Node<'_>| node.is_clickable() && node.span().len() <= MOST_NODES_OF_A_DAY;
    let has_price = |node: Node<'_>| !sheet.prices_in(node).is_empty();
    let is_dated = |node: &Node<'_>| !dates_in(&node.text(), &view.locale).is_empty();
    let buttons: Vec<_> = above().filter(|&node| !is_shown && is_short_button(node)).filter(is_dated).collect();
    // A strip that has no fare for the day asked is showing another day's.
    let is_priced_strip =
        buttons.iter().filter(|&&day| has_price(day)).count() >= FEWEST_DAYS_OF_A_STRIP && chosen.is_empty();
    let fields = above().filter(|node| node.tag() == "input" && !is_shown).map(|node| node.facts().text.clone());
    let has_own_button = buttons
        .iter()
        .any(|day| dates_in(&day.text(), &view.locale).iter().any(|date| date.is(first.value, asked.date_order)));
    let is_pill = buttons.len() == 1 && !has_price(buttons[0]);
    let counted = buttons.iter().filter(|&&day| is_pill || is_priced_strip && has_own_button && has_price(day));
    let typed: Vec<_> = fields.chain(counted.map(|day| day.text())).collect();
    let text = [chosen, typed].into_iter().find_map(|texts| {
        let dates = |text: &String| dates_in(text, &view.locale);
        let has_asked = texts.iter().flat_map(dates).any(|date| date.is(first.value, asked.date_order));
        texts.into_iter().find(|text| !has_asked && dates(text).into_iter().any(|date| is_near_miss(date, asked)))
    })?;
    Some(Finding::Contradicts { param: first.name.clone(), text })
}

/// An address can contradict a query, but it is only what the form sent, and confirms nothing.
fn address(sheet: &Sheet<'_>, asked: &Asked) -> Option<Finding> {
    let url = url::Url::parse(&sheet.view.url).ok()?;
    let printed: Vec<_> = url.query_pairs().filter_map(|(_, value)| value.parse::<jiff::civil::Date>().ok()).collect();
    let first = asked.dates.first().filter(|first| !printed.is_empty() && !printed.contains(&first.value))?;
    // A calendar's local midnight, sent as UTC, is the day before.
    let is_stamp = url.query_pairs().any(|(_, value)| value.contains('T') && value.parse::<jiff::Timestamp>().is_ok());
    (!is_stamp)
        .then(|| Finding::Contradicts { param: first.name.clone(), text: url.query().unwrap_or_default().into() })
}
