//! What must hold after any sequence of pods coming and going.

use std::collections::BTreeMap;

use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use super::*;

#[derive(Clone, Copy, Debug)]
enum Rule {
    None,
    Port,
    Near(&'static str),
    Apart(&'static str),
    Spread(&'static str),
}

#[derive(Clone, Copy, Debug)]
struct Pod {
    app: &'static str,
    priority: i32,
    cpu: u32,
    rule: Rule,
}

impl Pod {
    fn manifest(self) -> Value {
        let term = |app| json!({"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": "zone"});
        let rule = match self.rule {
            Rule::None | Rule::Port => json!({}),
            Rule::Near(app) => json!({"affinity": {"podAffinity": {REQUIRED: [term(app)]}}}),
            Rule::Apart(app) => json!({"affinity": {"podAntiAffinity": {REQUIRED: [term(app)]}}}),
            Rule::Spread(app) => json!({"topologySpreadConstraints": [merged(term(app), json!({"maxSkew": 1}))]}),
        };
        let port = json!({"hostPort": if matches!(self.rule, Rule::Port) { 80 } else { 0 }});
        let container = json!({"ports": [port], "resources": {"requests": {"cpu": self.cpu.to_string()}}});
        merged(
            app(self.app),
            json!({"spec": merged(rule, json!({"priority": self.priority, "containers": [container]}))}),
        )
    }
}

fn pods() -> impl Strategy<Value = Pod> {
    let rules = ["x", "y"].map(|app| [Rule::None, Rule::Port, Rule::Near(app), Rule::Apart(app), Rule::Spread(app)]);
    (select(vec!["x", "y"]), 0..3, 0..3u32, select(rules.concat())).prop_map(|(app, priority, cpu, rule)| Pod {
        app,
        priority,
        cpu,
        rule,
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    /// A step creates a pod, or deletes the one that an earlier step made.
    #[test]
    fn no_rule_is_broken_and_no_pod_is_forgotten(steps in prop::collection::vec((pods(), 0..60usize), 1..30)) {
        let mut planner = Planner::with_nodes(&["a1", "a2", "b1"]);
        let mut bound = BTreeMap::<usize, Arc<str>>::new();
        let number = |pod: &PodSummary| pod.metadata.name.parse::<usize>().unwrap();
        for (step, (pod, earlier)) in steps.iter().enumerate() {
            if *earlier < step {
                planner.delete(&earlier.to_string());
                bound.remove(earlier);
            } else {
                planner.pod(&step.to_string(), pod.manifest());
            }
            while let Some(Decision { pod, verdict, .. }) = planner.next() {
                match verdict {
                    Verdict::Bind { node, .. } => drop(bound.insert(number(&pod), node)),
                    Verdict::Wait(wait) => for victim in wait.victims {
                        prop_assert!(victim.priority < pod.priority);
                        planner.delete(&victim.metadata.name);
                        bound.remove(&number(&victim));
                    },
                }
            }
            for (at, node) in &bound {
                let others = || bound.iter().filter(|(other, _)| *other != at).map(|(other, there)| (steps[*other].0, there));
                let neighbours = || others().filter(|(_, there)| *there == node).map(|(other, _)| other);
                let pod = steps[*at].0;
                prop_assert!(pod.cpu + neighbours().map(|other| other.cpu).sum::<u32>() <= 2);
                match pod.rule {
                    Rule::Port => prop_assert!(!neighbours().any(|other| matches!(other.rule, Rule::Port))),
                    Rule::Apart(app) => prop_assert!(!others().any(|(other, there)| other.app == app && there[..1] == node[..1])),
                    _ => {}
                }
            }
        }
        // A useless node gives every parked pod another turn, which must show that none had missed its chance.
        planner.node("useless", tainted("NoSchedule"));
        let outcomes = planner.drain();
        prop_assert!(outcomes.iter().all(|outcome| outcome.contains(">0/4")), "{outcomes:?}");
    }
}
