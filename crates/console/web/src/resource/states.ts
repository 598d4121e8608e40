import { containerState, type Pod } from "./pods";
import { holds, INSTANCE, isA, MACHINE, REPLICATED, type Shaped, type Subject } from "./subject";

export type Workload = Shaped<
  { replicas: number; paused: boolean; template: { spec?: Pod["spec"] } },
  Record<"readyReplicas" | "updatedReplicas", number> &
    Record<"desiredNumberScheduled" | "numberReady" | "updatedNumberScheduled", number>
>;

export function replicasOf({ spec, status }: Workload): { desired: number; ready: number; updated?: number } {
  return {
    desired: spec?.replicas ?? status?.desiredNumberScheduled ?? 0,
    ready: status?.readyReplicas ?? status?.numberReady ?? 0,
    updated: status?.updatedReplicas ?? status?.updatedNumberScheduled,
  };
}

/** Close to the status column of `kubectl get pods`. */
export function podState({ metadata, status }: Pod): string {
  if (metadata.deletionTimestamp) return "Terminating";
  if (status?.reason) return status.reason;
  const failing = status?.initContainerStatuses?.map(containerState).find((state) => /Err|BackOff|OOM/.test(state));
  if (failing) return `Init:${failing}`;
  const unusual = status?.containerStatuses?.map(containerState).find((state) => !/^(Running|Completed)$/.test(state));
  return unusual ?? (status?.phase === "Succeeded" ? "Completed" : (status?.phase ?? "Pending"));
}

function workloadState(workload: Workload): string {
  const { desired, ready, updated = desired } = replicasOf(workload);
  if (workload.spec?.paused) return "Paused";
  if (workload.status?.conditions?.some(({ reason }) => reason === "ProgressDeadlineExceeded")) return "Degraded";
  if (desired === 0) return "Stopped";
  return ready >= desired && updated >= desired ? "Ready" : "Progressing";
}

/** One word for how an object is doing. Empty if it has no such thing. */
export function stateOf({ kind, object }: Subject<Shaped<object, { printableStatus: string }>>): string {
  if (object.metadata.deletionTimestamp) return "Terminating";
  if (isA(kind, "pods")) return podState(object as Shaped);
  if (isA(kind, ...REPLICATED)) return workloadState(object as Shaped);
  if (isA(kind, "nodes")) return holds(object, "Ready") ? "Ready" : "NotReady";
  if (isA(kind, "jobs.batch"))
    return ["Complete", "Failed", "Suspended"].find((end) => holds(object, end)) ?? "Running";
  if (isA(kind, MACHINE)) return object.status?.printableStatus ?? "Unknown";
  if (isA(kind, INSTANCE) && holds(object, "Paused")) return "Paused";
  return typeof object.status?.phase === "string" ? object.status.phase : "";
}
