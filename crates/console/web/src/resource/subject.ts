import { type Kind, kindId, pathOf } from "../api/kinds";
import type { KubeObject } from "../api/objects";

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
}

/** An object of which a view reads these parts. Any of them may be missing. */
export interface Shaped<Spec = object, Status = object> extends KubeObject {
  spec?: Partial<Spec>;
  status?: Partial<Status> & { phase?: string; conditions?: Condition[] };
}

/** What the panel is about. */
export interface Subject<T extends KubeObject = Shaped> {
  kind: Kind;
  object: T;
}

export const MACHINE = "virtualmachines.kubevirt.io";
export const INSTANCE = "virtualmachineinstances.kubevirt.io";
export const RESTARTABLE = ["deployments.apps", "daemonsets.apps", "statefulsets.apps"];
export const REPLICATED = [
  ...RESTARTABLE,
  "replicasets.apps",
  "replicationcontrollers",
  "virtualmachineinstancereplicasets.kubevirt.io",
];

export function isA(kind: Kind, ...ids: string[]): boolean {
  return ids.includes(kindId(kind));
}

export function objectPath({ kind, object }: Subject): string {
  return pathOf(kind, object.metadata.namespace, object.metadata.name);
}

export function corePath(plural: string, namespace?: string, name?: string): string {
  return pathOf({ group: "", version: "v1", plural }, namespace, name);
}

export function holds(object: Shaped, condition: string): boolean {
  const conditions = object.status?.conditions;
  return Array.isArray(conditions) && conditions.some(({ type, status }) => type === condition && status === "True");
}
