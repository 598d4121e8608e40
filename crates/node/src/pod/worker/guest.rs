//! Looks after a container whose process is QEMU.

use skerry_qemu::Sockets;
use skerry_runtime::TaskId;

use super::super::state::GuestState;
use super::{Job, Outcome, Worker};
use crate::vm::{self, Guest, Report};

/// What the worker holds while QEMU runs.
pub(super) struct Care {
    /// Present while its monitor answers.
    pub guest: Option<Guest>,
    shutdown: Option<Job>,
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
        self.slots[index].care = Some(Box::new(Care { guest: None, shutdown: None, _attendant: Job(attendant) }));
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
            (care.guest, care.shutdown) = (None, None);
            return;
        };
        care.guest = address.map(|address| Guest { task, monitor, sockets, address });
        let emulation = run.note.guest.as_ref().and_then(|record| record.emulation.clone());
        self.state.guest = Some(GuestState { halt, emulation });
        // It was asked to stop while it could not be reached, or by an earlier server.
        if run.memo.signalled {
            self.shut_down_guest(index);
        }
    }

    /// Takes the place of the stop signal. False if there is no power button to press.
    pub(super) fn shut_down_guest(&mut self, index: usize) -> bool {
        let record = self.state.containers[index].running().and_then(|run| run.note.guest.as_ref());
        let Some(care) = self.slots[index].care.as_mut().filter(|_| record.is_some_and(|it| !it.lacks_acpi)) else {
            return false;
        };
        if let (Some(guest), None) = (&care.guest, &care.shutdown) {
            care.shutdown = Some(Job(self.jobs.spawn(vm::shut_down(guest.monitor.clone()))));
        }
        true
    }
}
