//! Writes selectors that people can read and pin: by a name that is likely to last, where an element has one.

use std::collections::HashMap;

use actiondex_snapshot::NodeId;

use super::Dom;
use super::dom::{Element, INTO};
use crate::domain::MASK;

pub struct Selectors<'d> {
    dom: &'d Dom,
    /// Each element's tree, and its position there.
    places: HashMap<NodeId, (usize, usize)>,
    /// For each tree and element: its parent's position, and its number among the siblings with its tag.
    links: Vec<Vec<(Option<usize>, usize)>>,
    /// How many elements of a tree have a value of a naming attribute. In quirks mode, ids ignore case.
    counts: HashMap<(usize, &'d str, String), usize>,
}

const NAMING: [&str; 3] = ["id", "name", "aria-label"];

impl<'d> Selectors<'d> {
    pub fn new(dom: &'d Dom) -> Selectors<'d> {
        let mut all = Selectors { dom, places: HashMap::new(), links: Vec::new(), counts: HashMap::new() };
        for (number, tree) in dom.0.iter().enumerate() {
            let (mut open, mut siblings, mut links) = (Vec::new(), HashMap::new(), Vec::new());
            for (at, (id, depth, tag, attributes)) in tree.elements.iter().enumerate() {
                open.truncate(*depth);
                let parent = open.last().copied();
                links.push((parent, *siblings.entry((parent, tag)).and_modify(|count| *count += 1).or_insert(1)));
                open.push(at);
                all.places.extend((*id != 0).then_some((*id, (number, at))));
                for (name, value) in attributes.iter().filter(|(name, _)| NAMING.contains(&name.as_str())) {
                    *all.counts.entry((number, name, value.to_lowercase())).or_default() += 1;
                }
            }
            all.links.push(links);
        }
        all
    }

    /// Matches this element alone. One in a frame or a shadow root follows its host's, after ` >>> `.
    pub fn of(&self, node: NodeId) -> Option<String> {
        let &(number, _) = self.places.get(&node)?;
        let is_outer = |host: &NodeId| self.places.get(host).is_some_and(|&(outer, _)| outer < number);
        let outer = self.dom.0[number].host.filter(is_outer).and_then(|host| self.of(host));
        Some(outer.map(|outer| outer + INTO).unwrap_or_default() + &self.within_tree(node)?)
    }

    /// Matches it alone in its own document or shadow root, which is where a pin is matched.
    pub fn within_tree(&self, node: NodeId) -> Option<String> {
        let &(number, mut at) = self.places.get(&node)?;
        let (tree, mut steps) = (&self.dom.0[number], Vec::new());
        loop {
            let (element, (parent, nth)) = (&tree.elements[at], self.links[number][at]);
            let step = format!("{}:nth-of-type({nth})", escaped(&element.2));
            match (self.name(number, element), parent) {
                (Some(name), _) => steps.push(name),
                (None, Some(0)) if tree.is_document() && element.2 == "body" && nth == 1 => steps.push("body".into()),
                (None, None) if tree.is_document() => steps.push(":root".into()),
                (None, None) => steps.push(format!(":host > {step}")),
                (None, Some(parent)) => {
                    steps.push(step);
                    at = parent;
                    continue;
                }
            }
            steps.reverse();
            return Some(steps.join(" > "));
        }
    }

    fn name(&self, tree: usize, (_, _, tag, attributes): &Element) -> Option<String> {
        let unique = attributes.iter().filter(|(name, value)| {
            self.counts.get(&(tree, name.as_str(), value.to_lowercase())) == Some(&1)
                && !value.is_empty()
                && !value.contains(MASK)
                && !value.contains(INTO.trim())
        });
        // A name with a digit is often generated, and another one at the next visit.
        let rank = |(name, value): &&(String, String)| {
            (value.contains(|c: char| c.is_ascii_digit()), NAMING.iter().position(|own| own == name))
        };
        let (name, value) = unique.min_by_key(rank)?;
        if name == "id" {
            return Some(format!("#{}", escaped(value)));
        }
        let mut quoted = String::new();
        cssparser::serialize_string(value, &mut quoted).ok()?;
        Some(format!("{}[{name}={quoted}]", escaped(tag)))
    }
}

fn escaped(name: &str) -> String {
    let mut escaped = String::new();
    cssparser::serialize_identifier(name, &mut escaped).expect("a string takes any text");
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_selector_finds_its_own_element_again() {
        let dom: Dom = serde_json::from_str(
            r#"[{"host": null, "elements": [[1,0,"html",[]], [2,1,"body",[]], [0,2,"input",[["name","a"]]],
                [3,2,"input",[["name","a"]]], [4,2,"input",[["id",":r1:"],["name","say \"b\""]]],
                [5,2,"x-y",[["id","1 2"]]], [6,2,"p",[["id","go"]]], [7,2,"p",[["id","GO"]]]]},
                {"host": 5, "elements": [[8,0,"p",[]], [9,1,"p",[]], [10,0,"b",[["id","go"]]]]}]"#,
        )
        .unwrap();
        let selectors = Selectors::new(&dom);
        for node in 1..=10 {
            assert_eq!(dom.find(&selectors.of(node).unwrap()).unwrap(), node);
        }
        assert_eq!(selectors.of(4).unwrap(), r#"input[name="say \"b\""]"#);
        assert_eq!(dom.select("#go").unwrap(), [6, 10]);
    }
}
