//! What a sync does next.

use super::task::Step;
use crate::annotations::Moment;
use crate::model::Phase;

/// A task, as far as the order of work depends on it.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub step: Step,
    pub batch: usize,
    /// `None` before it has run.
    pub phase: Option<Phase>,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Object,
    /// Even its own step waits for it, since the objects of its kind follow.
    Definition,
    /// The sync does not end before it does.
    Hook,
}

/// Tasks are named by their positions.
#[derive(Debug, PartialEq)]
pub enum Next {
    Run(Vec<usize>),
    Await(Vec<usize>),
    Succeed,
    Fail,
}

/// `tasks` are sorted by step and batch. After a failure its step is finished, and then only SyncFail hooks run.
pub fn next(tasks: &[Progress]) -> Next {
    let first_failure = |is_cleanup: bool| {
        let failed = tasks.iter().filter(|task| task.phase.is_some_and(Phase::is_failure));
        failed.map(|task| task.step).find(|step| (step.0 == Moment::SyncFail) == is_cleanup)
    };
    let (failure, cleanup_failure) = (first_failure(false), first_failure(true));
    let is_due = |task: &Progress| match task.step.0 {
        Moment::SyncFail => failure.is_some() && cleanup_failure.is_none_or(|step| task.step <= step),
        _ => failure.is_none_or(|step| task.step <= step),
    };
    let positions = |test: &dyn Fn(&Progress) -> bool| Vec::from_iter((0..tasks.len()).filter(|at| test(&tasks[*at])));
    let upcoming = tasks.iter().find(|task| task.phase.is_none() && is_due(task));
    let blocking = positions(&|task| {
        let is_earlier = upcoming.is_none_or(|next| task.step < next.step);
        let blocks = match task.role {
            Role::Hook => is_earlier,
            _ if failure.is_some() || upcoming.is_none() => false,
            Role::Definition => true,
            Role::Object => is_earlier,
        };
        blocks && task.phase == Some(Phase::Running)
    });
    match upcoming {
        _ if !blocking.is_empty() => Next::Await(blocking),
        Some(next) => {
            Next::Run(positions(&|task| task.phase.is_none() && (task.step, task.batch) == (next.step, next.batch)))
        }
        None if failure.is_some() => Next::Fail,
        None => Next::Succeed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a phase (`pre`, `sync`, `post`, `fail`), a wave, a batch, a role's letter and a state.
    fn plan(words: &str) -> Next {
        let task = |word: &str| {
            let [moment, wave, batch, role, state] = word.split(':').collect::<Vec<_>>()[..] else { panic!("{word}") };
            let moments = [
                ("pre", Moment::PreSync),
                ("sync", Moment::Sync),
                ("post", Moment::PostSync),
                ("fail", Moment::SyncFail),
            ];
            let roles = [("o", Role::Object), ("d", Role::Definition), ("h", Role::Hook)];
            let states = [
                ("new", None),
                ("runs", Some(Phase::Running)),
                ("ok", Some(Phase::Succeeded)),
                ("bad", Some(Phase::Failed)),
            ];
            fn find<T: Copy>(table: &[(&str, T)], word: &str) -> T {
                table.iter().find(|(name, _)| *name == word).unwrap().1
            }
            Progress {
                step: (find(&moments, moment), wave.parse().unwrap()),
                batch: batch.parse().unwrap(),
                phase: find(&states, state),
                role: find(&roles, role),
            }
        };
        next(&words.split_whitespace().map(task).collect::<Vec<_>>())
    }

    #[test]
    fn steps_wait_for_each_other_and_failures_end_in_cleanup() {
        for (tasks, expected) in [
            ("", Next::Succeed),
            ("sync:0:1:o:new sync:0:1:o:new sync:0:2:o:new", Next::Run(vec![0, 1])),
            ("sync:0:1:o:runs sync:0:2:o:new", Next::Run(vec![1])),
            ("sync:0:1:d:runs sync:0:2:o:new", Next::Await(vec![0])),
            ("sync:0:1:o:runs sync:1:1:o:new", Next::Await(vec![0])),
            ("sync:0:1:o:ok sync:1:1:o:runs fail:0:1:h:new", Next::Succeed),
            ("pre:0:1:h:runs sync:0:1:o:new", Next::Await(vec![0])),
            ("sync:0:1:o:runs post:0:1:h:new", Next::Await(vec![0])),
            ("sync:0:1:h:runs sync:0:2:o:new", Next::Run(vec![1])),
            ("sync:0:1:o:ok post:0:1:h:runs", Next::Await(vec![1])),
            ("sync:0:1:o:bad sync:0:2:o:new sync:1:1:o:new", Next::Run(vec![1])),
            ("sync:0:1:o:bad sync:0:2:o:runs sync:1:1:o:new", Next::Fail),
            ("pre:0:1:h:bad sync:0:1:o:new post:0:1:h:new fail:0:1:h:new", Next::Run(vec![3])),
            ("pre:0:1:h:bad pre:0:1:h:runs fail:0:1:h:new", Next::Await(vec![1])),
            ("pre:0:1:h:bad fail:0:1:h:runs", Next::Await(vec![1])),
            ("pre:0:1:h:bad fail:0:1:h:bad fail:1:1:h:new", Next::Fail),
        ] {
            assert_eq!(plan(tasks), expected, "{tasks}");
        }
    }
}
