//! The text part of a score: which labels a control's words, and its place beside another, speak for.

use serde::{Deserialize, Serialize};

use crate::fold::{bulk, fold, fold_identifier};
use crate::lexicon::{LabelId, Role, Sense};
use crate::{Control, Kind, Lexicon, Node, Page, Reach, Source, Term, date_boxes, date_selects};

/// The strongest reason to give a control a label.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Evidence {
    pub source: Source,
    pub phrase: String,
}

#[derive(Debug)]
pub(crate) struct Claim {
    pub label: LabelId,
    pub text: f32,
    pub evidence: Evidence,
    /// Whether ids and classes are all that speaks for it.
    pub tokens_only: bool,
}

#[derive(Clone, Copy)]
struct Hit<'l> {
    label: LabelId,
    source: Source,
    strength: f32,
    phrase: &'l str,
}

/// What one control's texts say.
#[derive(Default)]
struct Reading<'l> {
    hits: Vec<Hit<'l>>,
    ruled_out: Vec<LabelId>,
    shapes: Vec<Term>,
    /// Whether what a person reads on it speaks of a date.
    is_about_date: bool,
    /// Whether it says that it opens a list of choices, as a select does.
    is_list: bool,
    ends_pair: bool,
}

/// Two fields further apart than this, in pixels, are not a pair.
const MOST_PAIR_DISTANCE: f32 = 200.0;
/// A select with more choices than this is a list of places or countries, whose words are not labels.
const MOST_OPTIONS: usize = 12;
/// A short word that leads a text counts while the text says no more than this.
const MOST_BULK_AFTER_LEAD: usize = 24;
/// A text with a date that says more than this is a teaser, and no field's value.
const MOST_BULK_OF_DATES: usize = 32;
/// Shorter texts are too often one slip away from another word.
const LEAST_BULK_OF_NEAR_MISS: usize = 7;

/// For each control, the labels that something speaks for.
pub(crate) fn claims(page: &Page, controls: &[Control], lexicon: &Lexicon) -> Vec<Vec<Claim>> {
    let nodes: Vec<_> = controls.iter().filter_map(|control| page.get(control.node)).collect();
    let mut readings: Vec<_> = controls.iter().zip(&nodes).map(|(each, &node)| read(each, node, lexicon)).collect();
    let is_field = |&at: &usize| match controls[at].kind {
        _ if controls[at].reach == Reach::Hidden => false,
        Kind::Text | Kind::Select => true,
        Kind::Button => nodes[at].texts().next().is_some() && readings[at].is_shaped(lexicon),
        Kind::Toggle | Kind::Stepper => false,
    };
    let fields: Vec<_> = (0..controls.len()).filter(is_field).collect();
    for pair in fields.windows(2) {
        let rect = |at: usize| page.get(controls[at].cell).map(Node::rect).unwrap_or_default();
        let (a, b) = (rect(pair[0]), rect(pair[1]));
        if a.distance(b) <= MOST_PAIR_DISTANCE && a.read_before(b, page.right_to_left) {
            let (before, after) = readings.split_at_mut(pair[1]);
            pair_up(&mut before[pair[0]], &mut after[0], lexicon);
        }
    }
    // A pin may be on the control or on the box around it.
    let pins = |at: usize| {
        let cell = page.get(controls[at].cell);
        nodes[at]
            .lineage()
            .take_while(move |outer| cell.is_some_and(|cell| cell.contains(*outer)))
            .flat_map(Node::pins)
            .filter_map(|name| lexicon.label_id(name))
    };
    let pinned: Vec<_> = (0..controls.len()).filter(|&at| controls[at].reach != Reach::Hidden).flat_map(pins).collect();
    let claims_of = |at: usize| {
        let evidence = || Evidence { source: Source::Pin, phrase: "selector".into() };
        let own: Vec<_> =
            pins(at).map(|label| Claim { label, text: 1.0, evidence: evidence(), tokens_only: false }).collect();
        let worded =
            || readings[at].claims(&controls[at], lexicon).into_iter().filter(|claim| !pinned.contains(&claim.label));
        if own.is_empty() { worded().collect() } else { own }
    };
    (0..controls.len()).map(claims_of).collect()
}

fn read<'l>(control: &Control, node: Node<'_>, lexicon: &'l Lexicon) -> Reading<'l> {
    let mut reading = Reading::default();
    let mut is_dated = node.attribute("type") == Some("date");
    for (source, text) in &control.texts {
        let is_code = matches!(source, Source::Name | Source::Token);
        let folded = if is_code { fold_identifier(text) } else { fold(text) };
        reading.add(*source, &folded, lexicon);
        let is_value = matches!(source, Source::Own | Source::Value);
        let shows_date = !is_code && has_numeric_date(text)
            || is_value && (has_short_date(text) || has_named_date(&folded, lexicon));
        for (shape, looks_so) in [(Term::Place, !is_code && has_code_in_brackets(text)), (Term::Date, shows_date)] {
            if looks_so || lexicon.find(shape, &folded).next().is_some() {
                reading.shapes.push(shape);
                reading.is_about_date |= shape == Term::Date && !is_code && *source != Source::Caption;
            }
        }
        is_dated |= is_value && shows_date && bulk(&folded) <= MOST_BULK_OF_DATES;
    }
    reading.shapes.extend((!date_selects(node).is_empty() || !date_boxes(node).is_empty()).then_some(Term::Date));
    reading.is_list = node.role() == "combobox" || node.attribute("aria-haspopup") == Some("listbox");
    let mut offered = Reading::default();
    if node.facts().options.len() <= MOST_OPTIONS {
        node.facts().options.iter().for_each(|option| offered.add(Source::Own, &fold(option), lexicon));
    }
    // "Who's flying?" is plain enough on a control that offers nothing but numbers.
    let is_numbered =
        !node.facts().options.is_empty() && node.facts().options.iter().all(|each| each.starts_with(char::is_numeric));
    for hit in reading.hits.iter_mut().filter(|_| is_numbered || control.kind == Kind::Stepper) {
        let weights = lexicon.weights.text;
        if hit.strength == weights.short_word_leading && lexicon.label(hit.label).controls.contains(&Kind::Stepper) {
            hit.strength = weights.short_word;
        }
    }
    let shown = reading.hits.iter().filter(|hit| !matches!(hit.source, Source::Name | Source::Token));
    let choices: Vec<Hit<'l>> = shown.chain(&offered.hits).copied().collect();
    for (id, (_, label)) in lexicon.labels.iter().enumerate() {
        let own = choices.iter().filter(|hit| label.options.contains(&lexicon.labels[hit.label].0));
        reading.hits.extend(own.map(|hit| Hit { label: id, source: Source::Options, ..*hit }));
        if is_dated && label.shape == Some(Term::Date) && !node.leads_away() {
            reading.hits.push(Hit { label: id, source: Source::Structure, strength: 1.0, phrase: "shows a date" });
        }
        if label.role == Some(Role::Submit) && node.attribute("type") == Some("submit") {
            reading.hits.push(Hit { label: id, source: Source::Structure, strength: 1.0, phrase: "type=submit" });
        }
    }
    reading
}

/// Two fields side by side that could be the two of a pair speak for each other.
fn pair_up<'l>(first: &mut Reading<'l>, second: &mut Reading<'l>, lexicon: &'l Lexicon) {
    if first.ends_pair {
        return;
    }
    for (later, (_, label)) in lexicon.labels.iter().enumerate() {
        let Some(earlier) = label.follows.as_ref().and_then(|name| lexicon.label_id(name)) else { continue };
        if first.could_be(earlier, lexicon) && second.could_be(later, lexicon) {
            let hit = |label, phrase| Hit { label, source: Source::Structure, strength: 1.0, phrase };
            first.hits.push(hit(earlier, "first of a pair"));
            second.hits.push(hit(later, "second of a pair"));
            first.ruled_out.push(later);
            second.ruled_out.push(earlier);
            second.ends_pair = true;
        }
    }
}

impl<'l> Reading<'l> {
    fn add(&mut self, source: Source, folded: &str, lexicon: &'l Lexicon) {
        let weights = lexicon.weights.text;
        let is_code = matches!(source, Source::Name | Source::Token);
        let mut found = lexicon.label_phrases.longest(folded);
        let mut sureness = 1.0;
        if found.is_empty() && !is_code && bulk(folded) >= LEAST_BULK_OF_NEAR_MISS {
            found.extend(lexicon.label_phrases.nearest(folded, weights.near_miss_likeness));
            sureness = weights.near_miss;
        }
        for hit in found {
            let share = if is_code { 1.0 } else { lexicon.share(folded, hit.at.clone()) };
            let leads = hit.at.start == 0 && bulk(folded) <= MOST_BULK_AFTER_LEAD;
            for &(label, sense) in hit.meanings {
                let strength = match sense {
                    Sense::Not if source == Source::Token => continue,
                    // "Destinations" heads a menu, but in a box for typing it is the field's own word.
                    Sense::Not if source == Source::Placeholder && lexicon.is_inflected(label, hit.phrase) => {
                        weights.near_miss
                    }
                    Sense::Not => {
                        self.ruled_out.push(label);
                        continue;
                    }
                    Sense::Word if share >= weights.whole => 1.0,
                    Sense::Word if share >= weights.part => weights.phrase_in_part,
                    Sense::Word => weights.phrase_in_passing,
                    Sense::Short if share >= weights.whole => weights.short_word,
                    Sense::Short if leads => weights.short_word_leading,
                    Sense::Short => continue,
                };
                self.hits.push(Hit { label, source, strength: strength * sureness, phrase: hit.phrase });
            }
        }
    }

    fn is_shaped(&self, lexicon: &Lexicon) -> bool {
        !self.shapes.is_empty() || self.hits.iter().any(|hit| lexicon.label(hit.label).shape.is_some())
    }

    /// How far the control's shape allows the label: "Departure" on a field that shows `dd/mm/yyyy` is no city.
    fn fit(&self, label: LabelId, lexicon: &Lexicon) -> f32 {
        let misfits =
            lexicon.label(label).shape.is_some_and(|own| !self.shapes.is_empty() && !self.shapes.contains(&own));
        if misfits { lexicon.weights.text.wrong_shape } else { 1.0 }
    }

    fn worth(&self, hit: &Hit<'_>, lexicon: &Lexicon) -> f32 {
        hit.strength * lexicon.weights.sources.get(&hit.source).unwrap_or(&0.0) * self.fit(hit.label, lexicon)
    }

    /// Whether its words speak for no label more than for this one, or it has no words but the right shape.
    fn could_be(&self, label: LabelId, lexicon: &Lexicon) -> bool {
        // "Date" is said of both fields of a pair.
        let is_generic = |hit: &Hit<'_>| {
            hit.label != label
                && lexicon.label(hit.label).shape == Some(Term::Date)
                && lexicon.says(Term::Date, hit.phrase)
                && !lexicon.is_distinct(&lexicon.labels[hit.label].0, hit.phrase)
        };
        let worded = || {
            self.hits.iter().filter(|hit| !matches!(hit.source, Source::Structure | Source::Token) && !is_generic(hit))
        };
        let best =
            |hits: &mut dyn Iterator<Item = &Hit<'_>>| hits.map(|hit| self.worth(hit, lexicon)).fold(0.0, f32::max);
        let (own, any) = (best(&mut worded().filter(|hit| hit.label == label)), best(&mut worded()));
        let has_shape = lexicon.label(label).shape.is_some_and(|shape| self.shapes.contains(&shape));
        own >= any && (own > 0.0 || has_shape)
    }

    fn claims(&self, control: &Control, lexicon: &Lexicon) -> Vec<Claim> {
        let mut labels: Vec<_> =
            self.hits.iter().map(|hit| hit.label).filter(|id| !self.ruled_out.contains(id)).collect();
        labels.sort_unstable();
        labels.dedup();
        let is_worded = |name: &String| {
            self.hits
                .iter()
                .any(|hit| lexicon.labels[hit.label].0 == *name && matches!(hit.source, Source::Aria | Source::Label))
        };
        labels.retain(|&id| !lexicon.label(id).yields_to.iter().any(is_worded));
        // "Return: add a date" is no choice of a trip, and "4 to 6 March, 2 nights" no count.
        if self.is_about_date && matches!(control.kind, Kind::Text | Kind::Button) {
            let is_option =
                |id: LabelId| lexicon.labels.iter().any(|(_, other)| other.options.contains(&lexicon.labels[id].0));
            let is_count = |id: LabelId| lexicon.label(id).controls.contains(&Kind::Stepper);
            labels.retain(|&id| lexicon.label(id).options.is_empty() && !is_option(id) && !is_count(id));
        }
        let claim = |id: LabelId| {
            let label = lexicon.label(id);
            let by_own_text = matches!(label.role, Some(Role::Option | Role::Submit));
            let counts = |hit: &&Hit<'_>| hit.label == id && !(by_own_text && hit.source == Source::Caption);
            let mut hits: Vec<_> = self.hits.iter().filter(counts).map(|hit| (self.worth(hit, lexicon), hit)).collect();
            hits.sort_by(|a, b| b.0.total_cmp(&a.0));
            let &(best, first) = hits.first()?;
            let second = hits.iter().find(|(_, hit)| hit.source != first.source).map_or(0.0, |&(worth, _)| worth);
            (label.controls.is_empty()
                || label.controls.contains(&control.kind)
                || self.is_list && label.controls.contains(&Kind::Select))
            .then(|| Claim {
                label: id,
                text: (best + second * lexicon.weights.text.second_source).min(1.0),
                evidence: Evidence { source: first.source, phrase: first.phrase.to_owned() },
                tokens_only: hits.iter().all(|(_, hit)| hit.source == Source::Token),
            })
        };
        labels.into_iter().filter_map(claim).collect()
    }
}

/// Three numbers joined by slashes, dots or dashes.
fn has_numeric_date(text: &str) -> bool {
    text.split(' ').any(|word| word.split(['/', '.', '-']).filter(|part| part.parse::<u16>().is_ok()).count() == 3)
}

/// "06.01." and "6/1", but no decimal.
fn has_short_date(text: &str) -> bool {
    let is_part = |part: &str| part.parse().is_ok_and(|number: u8| (1..=31).contains(&number));
    text.split([' ', '(', '（']).any(|word| {
        let parts = word.split_once('/').or_else(|| word.strip_suffix('.')?.split_once('.'));
        parts.is_some_and(|(a, b)| is_part(a) && is_part(b)) && word != "24/7"
    })
}

/// A month's name with a number on one side: "4 jan", "March 9", "3月9日".
fn has_named_date(folded: &str, lexicon: &Lexicon) -> bool {
    let is_number = |word: Option<&str>| {
        word.is_some_and(|word| word.split(|c: char| !c.is_ascii_digit()).any(|digits| (1..=2).contains(&digits.len())))
    };
    lexicon.find(Term::Month, folded).any(|at| {
        // "9 de marzo"
        let before = folded[..at.start].split_whitespace().rfind(|&word| word != "de");
        is_number(before.filter(|_| folded[at.clone()].chars().count() > 1))
            || is_number(folded[at.end..].split_whitespace().next())
    })
}

/// Three capitals in brackets, as airports are written.
fn has_code_in_brackets(text: &str) -> bool {
    text.as_bytes()
        .windows(5)
        .any(|five| five[0] == b'(' && five[1..4].iter().all(u8::is_ascii_uppercase) && five[4] == b')')
}
