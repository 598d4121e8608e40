import type { ReactNode } from "react";

import { send } from "../../api/http";
import { Dialog } from "../../ui/Dialog";
import { Field, textOf } from "../../ui/fields";
import { Notice } from "../../ui/Notice";
import type { Workload } from "../states";
import { isA, objectPath, type Subject } from "../subject";

export interface DialogProps extends Subject<Workload> {
  onClose: () => void;
}

function patch(path: string, body: object): Promise<unknown> {
  return send(path, { method: "PATCH", type: "application/merge-patch+json", body });
}

export function ScaleDialog({ onClose, ...subject }: DialogProps): ReactNode {
  const scale = (form: FormData) =>
    patch(`${objectPath(subject)}/scale`, { spec: { replicas: Number(textOf(form, "replicas")) } });
  return (
    <Dialog title={`Scale ${subject.object.metadata.name}`} verb="Scale" onSubmit={scale} onClose={onClose}>
      <Field
        label="Replicas"
        name="replicas"
        type="number"
        min={0}
        required
        defaultValue={subject.object.spec?.replicas}
      />
    </Dialog>
  );
}

export function RestartDialog({ onClose, ...subject }: DialogProps): ReactNode {
  const restart = () => {
    const annotations = { "kubectl.kubernetes.io/restartedAt": new Date().toISOString() };
    return patch(objectPath(subject), { spec: { template: { metadata: { annotations } } } });
  };
  return (
    <Dialog title={`Restart ${subject.object.metadata.name}?`} verb="Restart" onSubmit={restart} onClose={onClose}>
      <p>Its pods are replaced by new ones, as its update strategy allows.</p>
      {subject.object.spec?.paused && <Notice tone="warn">It is paused, so this waits until it is resumed.</Notice>}
    </Dialog>
  );
}

function consequence({ kind, object }: Subject): string {
  const owner = object.metadata.ownerReferences?.[0];
  if (isA(kind, "namespaces")) return "Everything in the namespace is deleted with it.";
  if (isA(kind, "customresourcedefinitions.apiextensions.k8s.io"))
    return "Every object of its kind is deleted with it.";
  if (isA(kind, "applications.argoproj.io")) {
    const cascades = object.metadata.finalizers?.some((name) => name.startsWith("resources-finalizer.argocd"));
    return cascades ? "Its objects are deleted with it." : "Its objects keep running, and nothing manages them.";
  }
  return owner ? `The ${owner.kind} ${owner.name} may replace it.` : "What it owns is deleted with it.";
}

export function DeleteDialog({ onClose, ...subject }: DialogProps): ReactNode {
  const { name, uid } = subject.object.metadata;
  const body = { apiVersion: "v1", kind: "DeleteOptions", propagationPolicy: "Background", preconditions: { uid } };
  return (
    <Dialog
      title={`Delete ${subject.kind.kind} ${name}?`}
      verb="Delete"
      destructive
      onSubmit={() => send(objectPath(subject), { method: "DELETE", body })}
      onClose={onClose}
    >
      <p>{consequence(subject)} This cannot be undone.</p>
    </Dialog>
  );
}
