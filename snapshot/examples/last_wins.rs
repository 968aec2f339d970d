//! A scorer for a site that leaves a dead copy of a control above the live one: of two that tie, the later one wins.

use actiondex_snapshot::{Choice, Focus, Index, Lexicon, Node, score};

fn last_wins(root: Node<'_>, lexicon: &Lexicon, focus: Focus<'_>) -> Index {
    let mut index = score(root, lexicon, focus);
    for label in lexicon.label_names() {
        let Choice::Contested(a, b) = index.choose(label) else { continue };
        let order = |id: &_| root.page().get(*id).map(Node::order);
        let earlier = std::cmp::min_by_key(a.control.node, b.control.node, order);
        for candidate in index.labels.get_mut(label).into_iter().flatten() {
            if candidate.control.node == earlier {
                candidate.confidence /= 2.0;
            }
        }
    }
    index
}

actiondex_snapshot::export_scorer!(last_wins);
