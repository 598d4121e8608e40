//! Looks after a container whose process is QEMU.

use skerry_qemu::Sockets;
use skerry_reconcile::kinds::migration::{Order, Stage, Step};
use skerry_runtime::TaskId;

use super::super::state::GuestState;
use super::{Job, Outcome, Worker};
use crate::vm::{self, Guest, Report};

/// What the worker holds while QEMU runs.
pub(super) struct Care {
    /// Present while its monitor answers.
    pub guest: Option<Guest>,
    shutdown: Option<Job>,
    migration: Option<(Order, Job)>,
    _attendant: Job,
}

impl Worker {
    /// Does nothing for any other container.
    pub(super) fn attend_guest(&mut self, index: usize) {
        let Some(run) = self.state.containers[index].running() else { return };
        let Some(record) = run.note.guest.clone() else { return };
        let (context, pod, events) = (self.context.clone(), self.pod.clone(), self.events(Some(index)));
        let (outbox, id, sockets) = (self.outbox.clone(), run.id.clone(), self.sockets());
        let report = move |report| drop(outbox.send(Outcome::Guest(index, id.clone(), report)));
        let attendant = self.jobs.spawn(async move {
            tokio::join!(vm::attend(&sockets, report), vm::serve_dhcp(&context, &pod, record.network.as_ref(), events));
        });
        self.slots[index].care =
            Some(Box::new(Care { guest: None, shutdown: None, migration: None, _attendant: Job(attendant) }));
    }

    fn sockets(&self) -> Sockets {
        Sockets::of(&self.volumes.dir.guest())
    }

    pub(super) fn guest_reported(&mut self, index: usize, id: &TaskId, report: Report) {
        let Some(task) = self.running_task(index).filter(|task| task.id() == id).cloned() else { return };
        let (sockets, address) = (self.sockets(), self.state.address);
        let (Some(care), Some(run)) = (&mut self.slots[index].care, self.state.containers[index].running()) else {
            return;
        };
        let Report::Reached(monitor, halt) = report else {
            (care.guest, care.shutdown, care.migration) = (None, None, None);
            return;
        };
        care.guest = address.map(|address| Guest { task, monitor, sockets, address });
        let emulation = run.note.guest.as_ref().and_then(|record| record.emulation.clone());
        self.state.guest = Some(GuestState { halt, emulation });
        // It was asked to stop while it could not be reached, or by an earlier server.
        if run.memo.signalled {
            self.shut_down_guest(index);
        }
        self.follow_order(index);
    }

    /// Begins what the pod's order of migration asks, in place of what an earlier one did.
    pub(super) fn follow_order(&mut self, index: usize) {
        let record = self.state.containers[index].running().and_then(|run| run.note.guest.clone());
        let (Some(care), Some(record)) = (&mut self.slots[index].care, record) else { return };
        let order = Order::of(&self.pod.meta);
        if care.migration.as_ref().map(|(followed, _)| followed) == order.as_ref() {
            return;
        }
        care.migration = order.zip(care.guest.clone()).map(|(order, guest)| {
            let (context, outbox, followed) = (self.context.clone(), self.outbox.clone(), order.clone());
            let job = self.jobs.spawn(async move {
                let report = |stage| drop(outbox.send(Outcome::Migration(order.clone(), stage)));
                vm::migration::follow(&context, &guest, &record, &order, report).await;
            });
            (followed, Job(job))
        });
        if matches!(care.migration, Some((Order { step: Step::Take, .. }, _))) && self.slots[index].probes.is_none() {
            self.begin_probes(index);
        }
    }

    pub(super) fn migration_reported(&mut self, order: Order, stage: Stage) {
        if Order::of(&self.pod.meta).as_ref() == Some(&order) {
            self.state.migration = Some((order.id, stage));
        }
    }

    /// Takes the place of the stop signal. False if there is no power button to press.
    pub(super) fn shut_down_guest(&mut self, index: usize) -> bool {
        let record = self.state.containers[index].running().and_then(|run| run.note.guest.as_ref());
        let Some(care) = self.slots[index].care.as_mut().filter(|_| record.is_some_and(|it| !it.lacks_acpi)) else {
            return false;
        };
        if let (Some(guest), None) = (&care.guest, &care.shutdown) {
            let may_be_copy = self.state.gone || Order::is_to_receive(&self.pod.meta);
            care.shutdown = Some(Job(self.jobs.spawn(vm::shut_down(guest.monitor.clone(), may_be_copy))));
        }
        true
    }
}
