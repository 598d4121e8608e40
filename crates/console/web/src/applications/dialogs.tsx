import { type ReactNode, useState } from "react";
import { navigate } from "wouter/use-browser-location";

import { type Application, appUrl, postToApp, type Release, type ResourceName } from "../api/argo";
import { request, withQuery } from "../api/http";
import { resourceKey } from "../ui/address";
import { count } from "../ui/amounts";
import { Dialog } from "../ui/Dialog";
import { Check } from "../ui/fields";
import { Notice } from "../ui/Notice";
import { describeRevisions, isAutomated } from "./facts";

interface Props {
  app: Application;
  onClose: () => void;
}

const NAMED = 8;

function Names({ resources }: { resources: ResourceName[] }): ReactNode {
  return (
    <ul className="names">
      {resources.slice(0, NAMED).map((resource) => (
        <li key={resourceKey(resource)}>{`${resource.kind} ${resource.name}`}</li>
      ))}
      {resources.length > NAMED && <li>and {resources.length - NAMED} more</li>}
    </ul>
  );
}

export function SyncDialog({ app, onClose }: Props): ReactNode {
  const [prune, setPrune] = useState(false);
  const differing = app.status?.resources?.filter((resource) => resource.status === "OutOfSync") ?? [];
  const [extra, changed] = [
    differing.filter((one) => one.requiresPruning),
    differing.filter((one) => !one.requiresPruning),
  ];
  const { revision, revisions } = app.status?.sync ?? {};
  // A newer commit could delete more than was listed here. Under automation the server takes no other revision.
  const listed =
    prune && !isAutomated(app) ? { revision, revisions, sourcePositions: revisions?.map((_, index) => index + 1) } : {};
  const sync = (form: FormData) => postToApp(app.metadata, "/sync", { ...listed, prune, dryRun: form.has("dryRun") });
  return (
    <Dialog
      title={`Sync ${app.metadata.name}`}
      verb={prune ? "Sync and delete" : "Sync"}
      destructive={prune}
      onSubmit={sync}
      onClose={onClose}
    >
      <div>
        {changed.length > 0
          ? `This applies the manifests, and so changes or creates ${count(changed.length, "object")}:`
          : "No manifest is known to differ from the cluster. A sync applies the newest, and runs the hooks."}
        <Names resources={changed} />
      </div>
      {extra.length > 0 && (
        <div>
          <Check
            label={`Delete ${count(extra.length, "object")} that the repository no longer has`}
            checked={prune}
            onChange={(event) => setPrune(event.target.checked)}
          />
          <Names resources={extra} />
        </div>
      )}
      <Check label="Only try it, and change nothing" name="dryRun" />
    </Dialog>
  );
}

export function RollbackDialog({ app, release, onClose }: Props & { release: Release }): ReactNode {
  const [wasAutomated] = useState(isAutomated(app));
  const automate = (enabled: boolean) => {
    const patch = JSON.stringify({ spec: { syncPolicy: { automated: { enabled } } } });
    const body = { patch, patchType: "merge", appNamespace: app.metadata.namespace };
    return request(appUrl(app.metadata), { method: "PATCH", body });
  };
  const rollBack = async (form: FormData) => {
    if (wasAutomated) await automate(false);
    try {
      await postToApp(app.metadata, "/rollback", { id: release.id, prune: form.has("prune") });
    } catch (refusal) {
      if (wasAutomated) await automate(true);
      throw refusal;
    }
  };
  return (
    <Dialog title={`Roll ${app.metadata.name} back`} verb="Roll back" destructive onSubmit={rollBack} onClose={onClose}>
      <p>
        This applies the manifests of <code>{describeRevisions(release)}</code> again. The repository stays as it is, so
        the application will be out of sync.
      </p>
      {wasAutomated && <Notice tone="warn">Automatic sync would undo that, so it will be switched off.</Notice>}
      <Check label="Delete the objects that this revision does not have" name="prune" />
    </Dialog>
  );
}

export function DeleteDialog({ app, onClose }: Props): ReactNode {
  const [cascade, setCascade] = useState(true);
  const resources = app.status?.resources ?? [];
  const remove = async () => {
    await request(withQuery(appUrl(app.metadata), { cascade }), { method: "DELETE" });
    navigate("/applications");
  };
  return (
    <Dialog title={`Delete ${app.metadata.name}?`} verb="Delete" destructive onSubmit={remove} onClose={onClose}>
      <div>
        <Check
          label={`Also delete its ${count(resources.length, "object")}, with their data`}
          checked={cascade}
          onChange={(event) => setCascade(event.target.checked)}
        />
        <Names resources={resources} />
      </div>
      <p className="muted">
        {cascade ? "This cannot be undone." : "The objects keep running, and nothing manages them."}
      </p>
    </Dialog>
  );
}
