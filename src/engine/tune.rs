//! Finds the smallest change to a site file that makes the right controls win, and costs no other label its own.
//!
//! Words come before pins, since they outlast a change of markup. Every target starts out pinned, and then each in
//! turn takes the cheapest remedy that still holds. So several unknown fields can vouch for one another's panel.

use std::collections::BTreeMap;
use std::path::Path;

use actiondex_snapshot::{Control, NodeId, fold};

use super::{Examined, Examiner};
use crate::config::{ConfigError, Edit, SiteFile, edited, sha256};
use crate::domain::{City, MASK, Stop};
use crate::trace::{Redactor, Selectors, Snapshot, captions};

/// A longer text, in characters, is a sentence and no caption.
const LONGEST_PHRASE: usize = 60;
/// How many of a control's texts, and how many of its rivals, are tried.
const MOST_TRIED: usize = 3;

pub struct Target {
    pub label: String,
    /// The right element for it.
    pub element: NodeId,
}

pub struct Tuning {
    /// The last one adds the sample.
    pub edits: Vec<Edit>,
    /// The site file with them.
    pub text: String,
    /// The page under that file. Its snapshot is the sample.
    pub page: Examined,
    /// Where the sample belongs, from the site file's folder.
    pub sample: String,
}

#[derive(Debug, thiserror::Error)]
pub enum TuneError {
    /// Not even a pin makes it win: it is hidden or disabled, or is given for two labels.
    #[error("nothing makes it win {label}: {problem}")]
    Hopeless { label: String, problem: String },
    /// Whatever mends this page breaks another.
    #[error("whatever mends this page breaks {label} on the sample {sample}; remove that sample if its layout is gone")]
    Breaks { label: String, sample: String },
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Scoring(#[from] Stop),
}

/// A sample, with the expectations that it met before.
struct Held {
    name: String,
    snapshot: Snapshot,
    met: Vec<(String, NodeId)>,
}

struct Tuner<'a> {
    examiner: &'a Examiner,
    file: &'a Path,
    page: &'a Examined,
    targets: &'a [Target],
    held: Vec<Held>,
}

impl Examiner {
    /// `file` is where this examiner's site file is or will be, and `samples` has the page of each of its samples.
    pub fn tune(
        &self,
        file: &Path,
        page: &Examined,
        targets: &[Target],
        samples: &[Snapshot],
    ) -> Result<Tuning, TuneError> {
        let content = page.snapshot.page.nodes().flat_map(|node| [node.tag(), &node.facts().text, "\n"]);
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let sample = format!("{stem}.samples/{}.trace", &sha256(content)[..12]);
        let mut held = Vec::new();
        for (own, snapshot) in self.site.samples.iter().zip(samples).filter(|(own, _)| !own.page.ends_with(&sample)) {
            let before = self.examine(&Snapshot { locale: None, ..snapshot.clone() })?;
            let expected =
                own.expect.iter().filter_map(|(label, own)| Some((label.clone(), before.element(own).ok()?.id())));
            let met = expected.filter(|(label, element)| before.wins(label, *element)).collect();
            held.push(Held { name: own.page.display().to_string(), snapshot: before.snapshot, met });
        }
        let tuner = Tuner { examiner: self, file, page, targets, held };
        // Another label's winner may be wrong too, and give way to the right one.
        let is_free = |label: &str, node| {
            !targets
                .iter()
                .any(|own| own.label == label || page.control_at(own.element).is_some_and(|own| own.node == node))
        };
        let others = page.index.labels.keys().filter_map(|label| Some((label.clone(), page.winner(label)?)));
        let others: Vec<_> = others.filter(|(label, node)| is_free(label, *node)).collect();
        let (mut edits, mut page) = tuner.search(&others).or_else(|_| tuner.search(&[]))?;

        if !page.snapshot.is_masked {
            Redactor { secrets: None, before: None, lexicon: &self.lexicons.base() }.apply(&mut page.snapshot);
        }
        let dom = page.snapshot.dom();
        let selectors = Selectors::new(&dom);
        let winners =
            page.index.labels.keys().filter_map(|label| Some((label.clone(), selectors.of(page.winner(label)?)?)));
        edits.push(Edit::Sample { page: sample.clone(), expect: BTreeMap::from_iter(winners) });
        Ok(Tuning { text: tuner.text(&edits), edits, page, sample })
    }
}

impl Tuner<'_> {
    fn text(&self, edits: &[Edit]) -> String {
        edited(&self.examiner.site.source.text, edits).expect("it was loaded as a site file")
    }

    fn search(&self, others: &[(String, NodeId)]) -> Result<(Vec<Edit>, Examined), TuneError> {
        let mut chosen: Vec<_> =
            self.targets.iter().map(|target| Vec::from_iter(self.pins(target).into_iter().take(1))).collect();
        for (at, target) in self.targets.iter().enumerate() {
            for remedy in self.remedies(target) {
                let before = std::mem::replace(&mut chosen[at], remedy);
                match self.attempt(&chosen.concat(), others) {
                    Ok(_) => break,
                    Err(TuneError::Scoring(stop)) if stop.reason == crate::domain::Reason::Scorer => {
                        return Err(stop.into());
                    }
                    Err(_) => chosen[at] = before,
                }
            }
        }
        let edits = chosen.concat();
        self.attempt(&edits, others).map(|page| (edits, page))
    }

    /// The page under the edits, if all holds on it and on the samples.
    fn attempt(&self, edits: &[Edit], others: &[(String, NodeId)]) -> Result<Examined, TuneError> {
        let examiner = self.examiner.with_site(SiteFile::parse(self.file, &self.text(edits))?)?;
        let page = examiner.examine(&Snapshot { locale: None, rows: Vec::new(), ..self.page.snapshot.clone() })?;
        let wanted = self.targets.iter().map(|own| (&own.label, own.element));
        for (label, element) in wanted.chain(others.iter().map(|(label, node)| (label, *node))) {
            if let Some(problem) = page.problem(label, element) {
                return Err(TuneError::Hopeless { label: label.clone(), problem });
            }
        }
        for Held { name, snapshot, met } in &self.held {
            let sample = examiner.examine(snapshot)?;
            if let Some((label, _)) = met.iter().find(|(label, element)| !sample.wins(label, *element)) {
                return Err(TuneError::Breaks { label: label.clone(), sample: name.clone() });
            }
        }
        Ok(page)
    }

    /// Cheapest first: nothing, a word, a phrase that rules out a rival or a rival label, both, a pin.
    fn remedies(&self, target: &Target) -> Vec<Vec<Edit>> {
        let (index, label) = (&self.page.index, &target.label);
        let control = self.page.control_at(target.element);
        let own: Vec<_> = control.into_iter().flat_map(phrases).collect();
        let words: Vec<_> =
            own.iter().map(|phrase| Edit::Word { label: label.clone(), phrase: phrase.clone() }).collect();
        let rivals = index.likely(label).filter(|each| control.is_none_or(|own| own.node != each.control.node));
        let theirs =
            rivals.take(MOST_TRIED).flat_map(|each| phrases(&each.control)).filter(|phrase| !own.contains(phrase));
        let taker = control.and_then(|own| index.label_of(own)).filter(|other| other != label);
        let nots: Vec<_> = (theirs.map(|phrase| (label.as_str(), phrase)))
            .chain(taker.into_iter().flat_map(|other| own.iter().map(move |phrase| (other, phrase.clone()))))
            .map(|(label, phrase)| Edit::Not { label: label.into(), phrase })
            .collect();
        let both = words.iter().flat_map(|word| nots.iter().map(|not| vec![word.clone(), not.clone()]));
        let single = words.iter().chain(&nots).map(|edit| vec![edit.clone()]);
        [Vec::new()]
            .into_iter()
            .chain(single)
            .chain(both)
            .chain(self.pins(target).into_iter().map(|pin| vec![pin]))
            .collect()
    }

    /// The pin beside the one that is there, which may be for another layout, and then in its place.
    fn pins(&self, Target { label, element }: &Target) -> Vec<Edit> {
        let node = self.page.control_at(*element).map_or(*element, |own| own.node);
        let Some(own) = Selectors::new(&self.page.snapshot.dom()).within_tree(node) else { return Vec::new() };
        let beside = self.examiner.site.pins.get(label).map(|old| format!("{old}, {own}"));
        beside.into_iter().chain([own]).map(|selector| Edit::Pin { label: label.clone(), selector }).collect()
    }
}

/// A control's captions that will be the same at the next visit: no date, count or city that it happens to show.
fn phrases(control: &Control) -> Vec<String> {
    let lasts = |text: &&str| {
        text.chars().count() <= LONGEST_PHRASE
            && text.contains(char::is_alphabetic)
            && !text.contains(char::is_numeric)
            && !text.contains(MASK)
            && City::well_known_as(&fold(text)).is_none()
    };
    let plain = captions(control)
        .filter(lasts)
        .map(|text| text.trim_matches(|c: char| c.is_ascii_punctuation() || c == ' ').to_lowercase());
    indexmap::IndexSet::<_>::from_iter(plain).into_iter().take(MOST_TRIED).collect()
}
