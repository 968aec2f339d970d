//! Loads a flow's DAG, and checks that its parts fit together and fit the lexicon.

use std::path::Path;
use std::sync::Arc;

use actiondex_snapshot::Lexicon;
use petgraph::algo::{DfsSpace, has_path_connecting, tarjan_scc};
use petgraph::graph::{DiGraph, NodeIndex};

use super::files::parse_toml;
use super::{ConfigError, Source};
use crate::domain::{Action, Flow, Param, ParamKind, Step, Value};

pub const BUILT_IN_FLOWS: &[(&str, &str)] = &[
    ("flight-search", include_str!("../../dags/flight-search.toml")),
    ("hotel-search", include_str!("../../dags/hotel-search.toml")),
    ("flight-booking", include_str!("../../dags/flight-booking.toml")),
];

const MOST_STEPS: usize = 200;

/// A built-in flow by name, or a DAG file by path.
pub fn load_flow(name: &str, lexicon: &Lexicon) -> Result<Arc<Flow>, ConfigError> {
    parse_flow(&read_flow(name)?, lexicon)
}

/// The DAG that [`load_flow`] would load.
pub fn read_flow(name: &str) -> Result<Source, ConfigError> {
    match BUILT_IN_FLOWS.iter().find(|(built_in, _)| *built_in == name) {
        Some((_, text)) => Ok(Source::new(name, text)),
        None if name.contains(['/', '.']) || Path::new(name).exists() => Source::read(Path::new(name)),
        None => {
            let known = BUILT_IN_FLOWS.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
            Err(ConfigError::UnknownFlow { name: name.into(), known })
        }
    }
}

pub fn parse_flow(dag: &Source, lexicon: &Lexicon) -> Result<Arc<Flow>, ConfigError> {
    let (name, mut flow) = (&*dag.name, dag.parse::<Flow>()?);
    flow.sha256 = super::sha256([&*dag.text]);
    if let Some(base) = &flow.extends {
        let (_, text) = BUILT_IN_FLOWS
            .iter()
            .find(|(own, text)| own == base && !text.contains("\nextends"))
            .ok_or_else(|| ConfigError::Flow {
                file: name.into(),
                problem: format!("it extends `{base}`; only flight-search and hotel-search can be extended"),
            })?;
        let base: Flow = parse_toml(base, text)?;
        flow.sha256 = super::sha256([*text, &*flow.sha256]);
        flow.form = flow.form.or(base.form);
        flow.params = base.params.into_iter().chain(flow.params).collect();
        flow.steps = base.steps.into_iter().chain(flow.steps).collect();
    }
    validated(flow, lexicon).map(Arc::new).map_err(|problem| ConfigError::Flow { file: name.into(), problem })
}

fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem()) }
}

fn validated(flow: Flow, lexicon: &Lexicon) -> Result<Flow, String> {
    require(flow.steps.len() <= MOST_STEPS, || format!("it has more than {MOST_STEPS} steps; split it"))?;
    if let Some(form) = &flow.form {
        require(lexicon.form_names().any(|name| name == form), || {
            format!("no lexicon has the form `{form}`; add [forms.{form}] to one")
        })?;
    }
    for (name, param) in &flow.params {
        check_param(name, param, &flow).map_err(|problem| format!("parameter `{name}` {problem}"))?;
    }
    for step in &flow.steps {
        check_step(step, &flow, lexicon).map_err(|problem| format!("step `{}` {problem}", step.id))?;
    }
    in_order(flow)
}

fn check_param(name: &str, param: &Param, flow: &Flow) -> Result<(), String> {
    let is_plain = name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    require(is_plain, || "needs a name of small letters, digits and underscores".into())?;
    require(
        flow.steps.iter().any(|step| [&step.param, &step.when].iter().any(|used| used.as_deref() == Some(name))),
        || "is set by no step; add one, or remove the parameter".into(),
    )?;
    require(param.kind != ParamKind::Choice || !param.choices.is_empty(), || "is a choice; list its `choices`".into())?;
    let relations = [
        (&param.differs_from, ParamKind::Place),
        (&param.local_to, ParamKind::Place),
        (&param.as_many_as, ParamKind::Count),
        (&param.not_before, ParamKind::Date),
        (&param.later_than, ParamKind::Date),
    ];
    for (other, kind) in relations {
        let Some(other) = other else { continue };
        require(flow.params.get(other).is_some_and(|each| each.kind == kind), || {
            format!("refers to `{other}`, which is not a parameter of the type {}", format!("{kind:?}").to_lowercase())
        })?;
    }
    match param.default.as_ref().map(|default| param.parse(name, default)) {
        Some(Err(error)) => Err(format!("has a bad default: {error}")),
        _ => Ok(()),
    }
}

fn check_step(step: &Step, flow: &Flow, lexicon: &Lexicon) -> Result<(), String> {
    let steps_named = |id: &String| flow.steps.iter().filter(|each| each.id == *id).count();
    require(steps_named(&step.id) == 1, || "has the same id as another; rename one".into())?;
    for id in step.after.iter().chain(&step.needless_after) {
        require(steps_named(id) > 0, || format!("comes after `{id}`, which is not a step; check the spelling"))?;
    }
    for name in step.param.iter().chain(&step.when).chain(&step.unless).chain(&step.confirmed_by) {
        require(flow.params.contains_key(name), || {
            format!("uses `{name}`, which is not a parameter; add [params.{name}]")
        })?;
    }
    let param = step.param.as_ref().map(|name| &flow.params[name]);
    let has_value = match step.action.takes() {
        _ if step.action == Action::Expect && !step.label.is_empty() => param.is_none() && step.value.is_none(),
        Some(ParamKind::Count) if let Some(dates) = &step.days_between => {
            let is_date = |name| flow.params.get(name).is_some_and(|param| param.kind == ParamKind::Date);
            require(dates.iter().all(is_date), || "needs two date parameters in `days_between`".into())?;
            param.is_none() && step.value.is_none()
        }
        Some(kind) => param.map_or(step.fixed_value().is_some(), |param| param.kind == kind && step.value.is_none()),
        None => param.is_none() && step.value.is_none(),
    };
    require(has_value, || match step.action.takes() {
        Some(kind) => format!("needs either a `param` or a `value` of the type {}", format!("{kind:?}").to_lowercase()),
        None => "takes no `param` or `value`; remove it".into(),
    })?;
    if step.action == Action::ReadOffers || step.action == Action::Expect && step.label.is_empty() {
        return Ok(());
    }
    require(lexicon.label_names().any(|name| name == step.label), || {
        format!("has the label {:?}, which no lexicon has; check the spelling, or add it with --lexicon", step.label)
    })?;
    let fixed = if let Some(Value::Choice(option)) = step.fixed_value() { Some(option) } else { None };
    param.iter().flat_map(|param| param.choices.values()).chain(&fixed).try_for_each(|option| {
        require(lexicon.options_of(&step.label).contains(option), || {
            format!("chooses `{option}`; add that to the `options` of [labels.{}]", step.label)
        })
    })
}

/// Sorts the steps so that each comes later than those it is after, and otherwise as written.
fn in_order(mut flow: Flow) -> Result<Flow, String> {
    let position = |id: &String| flow.steps.iter().position(|step| step.id == *id).map(NodeIndex::new);
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<_> = flow.steps.iter().map(|_| graph.add_node(())).collect();
    for (step, &node) in flow.steps.iter().zip(&nodes) {
        graph.extend_with_edges(
            step.after.iter().chain(&step.needless_after).filter_map(position).map(|earlier| (node, earlier)),
        );
    }
    let groups = tarjan_scc(&graph);
    if let Some(cycle) = groups.iter().find(|group| group.len() > 1 || graph.contains_edge(group[0], group[0])) {
        let ids: Vec<_> = cycle.iter().chain(cycle.first()).map(|node| flow.steps[node.index()].id.as_str()).collect();
        return Err(format!("the steps form a cycle ({}); remove one `after` between them", ids.join(" -> ")));
    }
    let mut space = DfsSpace::new(&graph);
    let step = |node: NodeIndex| &flow.steps[node.index()];
    for &turn in nodes.iter().filter(|&&node| step(node).action.ends_stage()) {
        for &node in &nodes {
            let mut follows = |later, earlier| has_path_connecting(&graph, later, earlier, Some(&mut space));
            require(follows(node, turn) || follows(turn, node), || {
                format!("step `{}` must come before or after `{}`; add an `after`", step(node).id, step(turn).id)
            })?;
        }
    }
    let sorted: Vec<_> = groups.iter().map(|group| step(group[0])).collect();
    require(sorted.iter().any(|each| each.action == Action::Submit), || "it needs a `submit` step".into())?;
    for (at, each) in sorted.iter().enumerate() {
        let turn = sorted[at..].iter().map(|later| later.action).find(|action| action.ends_stage());
        let is_conditional = each.when.is_some()
            || each.unless.is_some()
            || each.param.as_ref().is_some_and(|name| flow.params[name].optional);
        let problem = match each.action {
            action if !action.ends_stage() && turn != Some(Action::Submit) => {
                "sets a field that no `submit` step sends; add one after it"
            }
            Action::SelectOffer if at > 0 && sorted[at - 1].action == Action::SelectOffer => continue,
            action if action.ends_stage() && is_conditional => {
                "turns the page, so it must always apply; remove its condition"
            }
            Action::SelectOffer if at == 0 || sorted[at - 1].action != Action::ReadOffers => {
                "must come just after a `read_offers` step, or another `select_offer`"
            }
            Action::Pay if at + 1 < sorted.len() => "pays, so it must be the last step",
            _ => continue,
        };
        return Err(format!("step `{}` {problem}", each.id));
    }
    let mut steps: Vec<_> = flow.steps.into_iter().map(Some).collect();
    flow.steps = groups.iter().filter_map(|group| steps[group[0].index()].take()).collect();
    Ok(flow)
}
