import { withQuery } from "../api/http";
import type { Live } from "../api/live";
import { useObjects } from "../api/objects";
import { corePath, INSTANCE, isA, MACHINE, REPLICATED, type Shaped, type Subject } from "./subject";

export interface Container {
  name: string;
  image?: string;
  ports?: { containerPort: number; protocol?: string }[];
  resources?: { requests?: Record<string, string>; limits?: Record<string, string> };
}

export interface Termination {
  exitCode: number;
  reason?: string;
  message?: string;
  finishedAt?: string;
}

export interface ContainerStatus {
  name: string;
  ready: boolean;
  restartCount: number;
  state?: {
    running?: { startedAt?: string };
    waiting?: { reason?: string; message?: string };
    terminated?: Termination;
  };
  lastState?: { terminated?: Termination };
}

export type Pod = Shaped<
  Record<"containers" | "initContainers" | "ephemeralContainers", Container[]> & {
    nodeName: string;
    serviceAccountName: string;
  },
  Record<"containerStatuses" | "initContainerStatuses" | "ephemeralContainerStatuses", ContainerStatus[]> &
    Record<"podIP" | "qosClass" | "reason" | "message", string>
>;

interface Selector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

export function containersOf({ spec }: Pod): Container[] {
  return [...(spec?.containers ?? []), ...(spec?.initContainers ?? []), ...(spec?.ephemeralContainers ?? [])];
}

export function statusOf({ status = {} }: Pod, container: string): ContainerStatus | undefined {
  return [status.containerStatuses, status.initContainerStatuses, status.ephemeralContainerStatuses]
    .flatMap((statuses) => statuses ?? [])
    .find(({ name }) => name === container);
}

export function containerState(status?: ContainerStatus): string {
  const { running, waiting, terminated } = status?.state ?? {};
  if (terminated) return terminated.reason ?? (terminated.exitCode === 0 ? "Completed" : "Error");
  return running ? "Running" : (waiting?.reason ?? "Waiting");
}

export function runsPods({ kind }: Subject): boolean {
  return isA(kind, ...REPLICATED, "jobs.batch", MACHINE, INSTANCE);
}

function selectorText({ matchLabels = {}, matchExpressions = [] }: Selector): string {
  const terms = matchExpressions.map(({ key, operator, values = [] }) => {
    if (operator === "Exists") return key;
    return operator === "DoesNotExist" ? `!${key}` : `${key} ${operator.toLowerCase()} (${values.join(",")})`;
  });
  return [...Object.entries(matchLabels).map((pair) => pair.join("=")), ...terms].join(",");
}

function podSelector({ kind, object }: Subject<Shaped<{ selector: object }>>): string {
  if (isA(kind, MACHINE, INSTANCE)) return "kubevirt.io=virt-launcher";
  const selector = object.spec?.selector ?? {};
  const isPlain = isA(kind, "services", "replicationcontrollers");
  return selectorText(isPlain ? { matchLabels: selector as Record<string, string> } : selector);
}

/** The pods of a workload, a Service or a guest, by name. */
export function usePodsOf(subject: Subject): Live<Pod[]> {
  const { namespace, name } = subject.object.metadata;
  const labelSelector = podSelector(subject);
  const { data, error } = useObjects<Pod>(
    labelSelector ? withQuery(corePath("pods", namespace), { labelSelector }) : null,
  );
  const isOwn = (pod: Pod) =>
    !isA(subject.kind, MACHINE, INSTANCE) || pod.metadata.ownerReferences?.some((owner) => owner.name === name);
  const pods = labelSelector ? data?.filter(isOwn) : [];
  return { data: pods?.sort((a, b) => a.metadata.name.localeCompare(b.metadata.name)), error };
}
