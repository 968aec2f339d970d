//! Reads a calendar: which months it shows, where each day is, and which arrows turn it.

use actiondex_snapshot::{Flags, Lexicon, Line, Node, Term, has_words};
use jiff::civil::Date;

use crate::domain::Locale;
use crate::domain::dates::{Month, dates_in, months_in};
use crate::index::View;

/// One month of a calendar.
pub struct Sheet<'p> {
    /// Its first day.
    pub month: Date,
    days: Vec<Day<'p>>,
    /// The node around its days.
    pub grid: Node<'p>,
    pub heading: Option<Node<'p>>,
}

type Day<'p> = (i8, Node<'p>);

/// The padding from a neighbouring month is at most two weeks, so a longer run of days is a month of its own.
const LEAST_DAYS: usize = 15;
const DAYS_OF_A_WEEK: usize = 7;
/// How many days in a row may show a holiday's name instead of a number.
const LONGEST_GAP: i8 = 3;
/// How many levels above its number a day's cell may be.
const CELL_LEVELS: usize = 4;
/// How many levels above the days the heading and the arrows may be.
const MOST_LEVELS: usize = 7;

/// The months in sight. `near` settles the year where a heading leaves it out.
pub fn sheets<'v>(view: &'v View, near: Date) -> Vec<Sheet<'v>> {
    let number = |text: Node<'v>| {
        // A price may follow the number in the same text.
        let whole = text.facts().text.trim();
        let own = whole
            .split_once(' ')
            .filter(|(_, rest)| !view.locale.signs.amounts_in(rest).is_empty())
            .map_or(whole, |(own, _)| own);
        let number = own.trim_end_matches(['日', '일', '.']).parse().ok();
        Some((number.filter(|number| (1..=31).contains(number))?, text))
    };
    let mut runs = runs(&view.texts().filter_map(number).collect::<Vec<_>>());
    runs.retain(|days| !is_off_stage(days[days.len() / 2].1));
    let sheet = |days: &Vec<Day<'v>>, implied: Option<Date>| {
        let grid = days[0].1.shared_with(days[days.len() - 1].1);
        let headed = heading(grid, days, &runs, &view.locale);
        let (number, middle) = days[days.len() / 2];
        let stated = |is_note: bool| {
            let date = cell(middle).find_map(|node| stated_date(node, &view.locale, is_note));
            date.filter(|date| date.day() == number).map(Date::first_of_month)
        };
        // A script's own notes may count months from 0.
        let month = stated(false).or_else(|| first_day(headed?.0, near)).or_else(|| stated(true)).or(implied)?;
        (days[days.len() - 1].0 <= month.days_in_month()).then(|| Sheet {
            month,
            days: days.clone(),
            grid,
            heading: headed.map(|(_, node)| node),
        })
    };
    // A list that reuses its nodes has them in any order.
    let mut sheets: Vec<_> = runs.iter().filter_map(|days| sheet(days, None)).collect();
    // The first month of a list may have its heading in the list's own title bar.
    if let (Some(top), Some(second)) = (runs.first(), sheets.first())
        && runs.get(1) == Some(&second.days)
        && second.grid.lineage().any(|outer| outer.has(Flags::SCROLLS) && outer.contains(top[0].1))
    {
        let before = second.month.yesterday().ok().filter(|last| last.day() == top[top.len() - 1].0);
        sheets.extend(sheet(top, before.map(Date::first_of_month)));
    }
    sheets.sort_by_key(|sheet| sheet.month);
    sheets
}

pub fn is_any_floating(view: &View) -> bool {
    sheets(view, Date::ZERO).iter().any(Sheet::is_floating)
}

/// In a month that waits to slide in from the side.
fn is_off_stage(day: Node<'_>) -> bool {
    // A popup may reach past the field that it hangs from.
    let mut within = day.lineage().take(MOST_LEVELS).take_while(|outer| !outer.has(Flags::FLOATING));
    within.any(|outer| outer.rect().width > 0.0 && outer.has(Flags::BLOCK) && outer.rect().gap_x(day.rect()) > 0.0)
}

/// Numbers that count up as days do, past week numbers and prices.
fn runs<'p>(numbers: &[Day<'p>]) -> Vec<Vec<Day<'p>>> {
    let mut runs: Vec<Vec<Day<'p>>> = Vec::new();
    for (at, &(number, node)) in numbers.iter().enumerate() {
        let last = runs.last().and_then(|run| run.last()).map(|&(last, _)| last);
        let is_passed_over = last.is_some_and(|last| {
            number != last + 1 && numbers[at + 1..].iter().take(2).any(|&(next, _)| next == last + 1)
        });
        // A count elsewhere on the page is no start of a month.
        let is_first = number == 1 && numbers.get(at + 1).is_some_and(|&(next, _)| next == 2);
        match runs.last_mut() {
            _ if is_first => runs.push(vec![(number, node)]),
            _ if is_passed_over => {}
            Some(run) if last.is_some_and(|last| (last + 1..=last + 1 + LONGEST_GAP).contains(&number)) => {
                run.push((number, node))
            }
            _ => runs.push(vec![(number, node)]),
        }
    }
    runs.retain(|run| {
        run.len() >= LEAST_DAYS && run.windows(2).any(|pair| pair[0].1.rect().same_row(pair[1].1.rect()))
    });
    runs
}

fn heading<'p>(grid: Node<'p>, days: &[Day<'p>], runs: &[Vec<Day<'p>>], locale: &Locale) -> Option<(Month, Node<'p>)> {
    grid.lineage().take(MOST_LEVELS).find_map(|outer| {
        let within: Vec<_> = runs.iter().filter(|run| outer.contains(run[0].1)).collect();
        let is_among_days = |node: Node<'_>| {
            within.iter().any(|run| (run[0].1.order()..=run[run.len() - 1].1.order()).contains(&node.order()))
        };
        // A month may be a select, and a year a number field.
        let worded =
            outer.subtree().filter(|&node| node.is_seen() && !node.facts().text.is_empty() && !is_among_days(node));
        let lines = Line::join(worded);
        // Tuesday is "mar" in several languages.
        let is_weekdays = |line: &Line<'_>| line.parts.len() >= DAYS_OF_A_WEEK && !line.text.contains(char::is_numeric);
        let mut months: Vec<_> = lines
            .iter()
            .filter(|line| !is_weekdays(line))
            .flat_map(|line| months_in(&line.text, locale).into_iter().map(|month| (month, line.node())))
            .collect();
        if months.iter().any(|(month, _)| month.year.is_some()) {
            months.retain(|(month, _)| month.year.is_some());
        }
        if months.len() == within.len() {
            months.get(within.iter().position(|run| run[0].1 == days[0].1)?).copied()
        } else {
            months.into_iter().rfind(|(_, node)| within.len() == 1 && node.order() < days[0].1.order())
        }
    })
}

fn first_day(Month { year, month }: Month, near: Date) -> Option<Date> {
    let years = year.map_or(near.year() - 1..=near.year() + 1, |year| year..=year);
    years.filter_map(|year| Date::new(year, month, 1).ok()).min_by_key(|first| first.duration_until(near).abs())
}

/// A day's number and the elements around it that hold no other day.
fn cell(number: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    number
        .element()
        .lineage()
        .take(CELL_LEVELS)
        .take_while(|node| node.tag() != "tr" && node.role() != "row" && node.texts().count() <= CELL_LEVELS)
}

/// The date in the attributes that are for people or, with `is_note`, in those that are for scripts.
fn stated_date(node: Node<'_>, locale: &Locale, is_note: bool) -> Option<Date> {
    let telling = node
        .facts()
        .attributes
        .iter()
        .filter(|(name, _)| name != "class" && (name.starts_with("data-") || name == "id") == is_note);
    telling.flat_map(|(_, value)| dates_in(value, locale)).find_map(|printed| printed.exact())
}

impl<'p> Sheet<'p> {
    /// The element that shows a day's number, and the cell around it.
    pub fn day(&self, date: Date, locale: &Locale) -> Option<(Node<'p>, Node<'p>)> {
        let numbered = self.days.iter().find(|&&(number, _)| number == date.day()).map(|&(_, node)| node);
        let node = numbered.or_else(|| {
            self.grid.subtree().find(|&node| {
                node.is_seen()
                    && [false, true].into_iter().find_map(|is_note| stated_date(node, locale, is_note)) == Some(date)
            })
        })?;
        Some((node.element(), cell(node).last().unwrap_or(node.element())))
    }

    pub fn is_floating(&self) -> bool {
        self.grid.lineage().any(|outer| outer.has(Flags::FLOATING))
    }

    pub fn last_day(&self) -> Node<'p> {
        self.days[self.days.len() - 1].1.element()
    }

    pub fn is_newer_than(&self, look: u32) -> bool {
        self.last_day().is_newer_than(look) || self.days[0].1.is_newer_than(look)
    }
}

/// In a list of months that scrolls, the heading of a month. Its days may be drawn only once it is in view.
pub fn listed_month<'p>(sheet: &Sheet<'p>, month: Date, locale: &Locale) -> Option<Node<'p>> {
    let list = sheet.grid.lineage().find(|outer| outer.has(Flags::SCROLLS))?;
    let wanted = [Month { year: Some(month.year()), month: month.month() }];
    list.lines().into_iter().find(|line| months_in(&line.text, locale) == wanted).map(|line| line.node())
}

pub fn is_disabled(number: Node<'_>, lexicon: &Lexicon) -> bool {
    cell(number).any(|node| node.has(Flags::DISABLED) || lexicon.is_coded(Term::Disabled, node))
}

/// The buttons that may turn the calendar by a month, the likeliest first: by their words, then by where they stand.
pub fn arrows<'p>(sheets: &[Sheet<'p>], forward: bool, lexicon: &Lexicon) -> Vec<Node<'p>> {
    let (Some(first), Some(last)) = (sheets.first(), sheets.last()) else { return Vec::new() };
    let (wanted, opposite) = if forward { (Term::Next, Term::Previous) } else { (Term::Previous, Term::Next) };
    let days = first.grid.shared_with(last.grid);
    let rightward = forward != days.page().right_to_left;
    let worded = |term, node: Node<'_>| lexicon.reads(term, node);
    let named = |term, node: Node<'_>| node.attribute("aria-label").is_some_and(|name| lexicon.mentions(term, name));
    let coded = |term, node: Node<'_>| {
        node.subtree()
            .chain(node.parent().filter(|outer| outer.children().count() == 1))
            .any(|each| lexicon.is_coded(term, each))
    };
    let rank = |node: Node<'p>| {
        let is_day = sheets.iter().any(|sheet| {
            (sheet.days[0].1.order() - CELL_LEVELS.min(sheet.days[0].1.order())..=sheet.last_day().order())
                .contains(&node.order())
                && has_words(node)
        });
        let is_near = node.rect().distance(days.rect()) < days.rect().height.max(first.grid.rect().width);
        // What a button says counts for more than how its source names it.
        let is_other = |term| worded(term, node) || coded(term, node) && !worded(wanted, node);
        if is_day
            || !is_near
            || node.has(Flags::DISABLED)
            || is_other(Term::Close)
            || is_other(Term::Leap)
            || worded(opposite, node)
        {
            return None;
        }
        let middle = |node: Node<'_>| node.rect().x + node.rect().width / 2.0;
        let side = (middle(node) - middle(first.grid).midpoint(middle(last.grid))) * if rightward { 1.0 } else { -1.0 };
        let is_beside_heading = last.heading.is_some_and(|heading| heading.rect().same_row(node.rect()));
        let is_beside_days = first.is_floating()
            && sheets.iter().all(|sheet| sheet.grid.rect().gap_x(node.rect()) >= 0.0)
            && node.rect().same_row(first.grid.rect());
        match () {
            () if worded(wanted, node) => Some((0, 0)),
            () if named(wanted, node) && !named(opposite, node) && !named(Term::Leap, node) => Some((1, 0)),
            () if has_words(node) => {
                let text = node.text();
                let says = |term| lexicon.mentions(term, &text);
                let is_title =
                    sheets.iter().filter_map(|sheet| sheet.heading).any(|own| own.contains(node) || node.contains(own));
                let is_over = side > 0.0 && node.rect().y < first.grid.rect().y && !is_title && !says(Term::Confirm);
                let is_it = says(wanted) || forward && says(Term::ShowMore);
                // A wrong button shows itself by not turning the calendar.
                (!says(opposite) && !says(Term::Leap) && (is_it || is_over)).then_some((if is_it { 1 } else { 3 }, 1))
            }
            () if coded(wanted, node) && !coded(opposite, node) => Some((1, 0)),
            () if (is_beside_heading || is_beside_days) && side > 0.0 && !coded(opposite, node) => {
                Some((2, side as i32))
            }
            () => None,
        }
    };
    let ranked_in = |outer: Node<'p>| {
        let mut ranked: Vec<_> = outer
            .subtree()
            .filter(|&node| {
                node.is_seen()
                    && node.rect().area() > 0.0
                    && (node.is_clickable() || node.is_drawn_icon() && coded(wanted, node))
            })
            .filter_map(|node| Some((rank(node)?, node)))
            .collect();
        ranked.dedup_by(|inner, outer| outer.1.contains(inner.1));
        ranked.sort_by_key(|&(rank, _)| rank);
        ranked
    };
    let popup = days
        .lineage()
        .position(|node| node.has(Flags::FLOATING) && first.heading.is_none_or(|heading| node.contains(heading)));
    let nearest = days.lineage().take(popup.map_or(MOST_LEVELS, |at| at + 1)).map(ranked_in);
    let is_likely = |ranked: &Vec<((u8, i32), Node<'p>)>| ranked.first().is_some_and(|&((rank, _), _)| rank < 3);
    let ranked = nearest.clone().find(is_likely).or_else(|| nearest.last().filter(|_| popup.is_some()));
    ranked.into_iter().flatten().map(|(_, node)| node).collect()
}
