//! Joins a page's texts into the lines that a person reads. Geometry decides, since markup says little about spacing.

use std::ops::Range;

use crate::{Flags, Node};

/// Stands between digits and the smaller digits set beside them, as cents are: `148⁶⁰` must not read as 14860.
pub const RAISED_DIGITS: char = '\u{2063}';

/// Texts closer than this, in pixels, are one word.
const TOUCHING: f32 = 1.0;
/// Digits of another size this close, in pixels, belong to the number before them.
const BESIDE: f32 = 6.0;

#[derive(Clone, Debug, Default)]
pub struct Line<'p> {
    pub text: String,
    /// Which node each part of the text came from.
    pub parts: Vec<(Range<usize>, Node<'p>)>,
}

impl<'p> Line<'p> {
    /// Lines from texts, or fields with their values, in document order.
    pub fn join(texts: impl IntoIterator<Item = Node<'p>>) -> Vec<Line<'p>> {
        let mut lines: Vec<Line<'p>> = Vec::new();
        for node in texts {
            let last = lines.last().and_then(|line| line.parts.last());
            let joint = last.and_then(|&(_, before)| joint(before, node));
            if joint.is_none() {
                lines.push(Line::default());
            }
            if let Some(line) = lines.last_mut() {
                line.text.extend(joint.flatten());
                let start = line.text.len();
                line.text.push_str(node.facts().text.trim());
                line.parts.push((start..line.text.len(), node));
            }
        }
        lines
    }

    /// Two lines as one. The second may go on with the first's number: "1.250" over ".000".
    pub fn stacked(above: &str, below: &str) -> String {
        [above, below].join(if below.starts_with(['.', ',']) { "" } else { " " })
    }

    /// Reads on into the next line.
    pub fn append(&mut self, next: &Line<'p>) {
        self.text = Line::stacked(&self.text, &next.text);
        let start = self.text.len() - next.text.len();
        self.parts.extend(next.parts.iter().map(|(at, node)| (start + at.start..start + at.end, *node)));
    }

    /// The nodes that a part of the text came from.
    pub fn nodes_at(&self, part: Range<usize>) -> impl Iterator<Item = Node<'p>> {
        self.parts.iter().filter(move |(own, _)| own.start < part.end && part.start < own.end).map(|&(_, node)| node)
    }

    /// The lowest element around a part of the text.
    pub fn node_at(&self, part: Range<usize>) -> Node<'p> {
        self.nodes_at(part).reduce(Node::shared_with).map_or_else(|| self.node(), Node::element)
    }

    /// The text, with a tab for each space that stands between two elements.
    pub fn tabbed(&self) -> String {
        let mut text = self.text.clone();
        for pair in self.parts.windows(2).filter(|pair| pair[0].1.parent() != pair[1].1.parent()) {
            let joint = pair[0].0.end..pair[1].0.start;
            if &text[joint.clone()] == " " {
                text.replace_range(joint, "\t");
            }
        }
        text
    }

    /// The lowest node around the whole line.
    pub fn node(&self) -> Node<'p> {
        self.parts[0].1.shared_with(self.parts[self.parts.len() - 1].1).element()
    }
}

impl<'p> Node<'p> {
    pub fn lines(self) -> Vec<Line<'p>> {
        Line::join(self.texts())
    }

    /// All that a person reads in it, on one line.
    pub fn text(self) -> String {
        self.lines().into_iter().map(|line| line.text).collect::<Vec<_>>().join(" ")
    }
}

/// What goes between two texts on a line, or `None` if the second starts a new line.
fn joint(before: Node<'_>, after: Node<'_>) -> Option<Option<char>> {
    let (a, b) = (before.rect(), after.rect());
    if !a.same_row(b) {
        let block = |node: Node<'_>| node.lineage().find(|each| each.has(Flags::BLOCK)).map(Node::id);
        return (block(before) == block(after)).then_some(Some(' '));
    }
    let (left, right) = (&before.facts().text, &after.facts().text);
    let digits = left.trim_end().ends_with(char::is_numeric) && right.trim_start().starts_with(char::is_numeric);
    let restyled = b.height < a.height - TOUCHING || b.y < a.y - TOUCHING;
    Some(if digits && restyled && a.gap_x(b) < BESIDE {
        Some(RAISED_DIGITS)
    } else if left.ends_with(char::is_numeric)
        && right.strip_prefix(['.', ',']).is_some_and(|rest| rest.starts_with(char::is_numeric))
    {
        None
    } else {
        // Two elements may touch and still be two words: a name, and its code in smaller type.
        let is_new_word = before.parent() != after.parent()
            && left.ends_with(char::is_alphabetic)
            && right.starts_with(char::is_uppercase)
            && (left.ends_with(|c: char| !c.is_uppercase()) && left.chars().count() > 2
                || (a.height - b.height).abs() > TOUCHING);
        (is_new_word || a.gap_x(b).abs() > TOUCHING || left.ends_with(' ') || right.starts_with(' ')).then_some(' ')
    })
}
