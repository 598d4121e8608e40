import { type ReactNode, useState } from "react";
import { navigate } from "wouter/use-browser-location";

import { request } from "../api/http";
import { polled, useLive } from "../api/live";
import type { KubeObject } from "../api/objects";
import { Dialog } from "../ui/Dialog";
import { Check, Field, textOf } from "../ui/fields";
import { addressOf } from "./facts";

const projects = polled<{ items?: KubeObject[] }>(60_000);

export function CreateDialog({ onClose }: { onClose: () => void }): ReactNode {
  const [[isChart, setChart], [isAutomated, setAutomated]] = [useState(false), useState(false)];
  const known = useLive(projects, "/api/v1/projects").data?.items ?? [];
  return (
    <Dialog title="New application" verb="Create" onSubmit={create} onClose={onClose}>
      <div className="pair">
        <Field label="Name" name="name" required />
        <Field label="Project" name="project" defaultValue="default" list="projects" required />
        <datalist id="projects">
          {known.map(({ metadata }) => (
            <option key={metadata.name}>{metadata.name}</option>
          ))}
        </datalist>
      </div>
      <Field label="Repository" name="repoURL" placeholder="https://git.example.com/team/web.git" required />
      <Check
        label="This is a Helm chart repository"
        checked={isChart}
        onChange={(event) => setChart(event.target.checked)}
      />
      <div className="pair">
        {isChart ? (
          <Field key="chart" label="Chart" name="chart" required />
        ) : (
          <Field label="Path" name="path" defaultValue="." required />
        )}
        <Field
          label={isChart ? "Version" : "Branch, tag or commit"}
          name="revision"
          placeholder={isChart ? "*" : "HEAD"}
        />
      </div>
      <Field label="Destination namespace" name="namespace" defaultValue="default" required />
      <Check label="Create the namespace if it is missing" name="createNamespace" defaultChecked />
      <Check
        label="Sync each new revision automatically"
        name="automated"
        checked={isAutomated}
        onChange={(event) => setAutomated(event.target.checked)}
      />
      {isAutomated && (
        <div className="options">
          <Check label="Delete what leaves the repository" name="prune" />
          <Check label="Undo changes that are made in the cluster" name="selfHeal" />
        </div>
      )}
    </Dialog>
  );
}

async function create(form: FormData): Promise<void> {
  const text = (name: string) => textOf(form, name) || undefined;
  const metadata = { namespace: "argocd", name: textOf(form, "name") };
  const targetRevision = text("revision") ?? (form.has("chart") ? "*" : "HEAD");
  const spec = {
    project: text("project"),
    source: { repoURL: text("repoURL"), path: text("path"), chart: text("chart"), targetRevision },
    destination: { server: "https://kubernetes.default.svc", namespace: text("namespace") },
    syncPolicy: {
      automated: form.has("automated") ? { prune: form.has("prune"), selfHeal: form.has("selfHeal") } : undefined,
      syncOptions: form.has("createNamespace") ? ["CreateNamespace=true"] : undefined,
    },
  };
  await request("/api/v1/applications", { method: "POST", body: { metadata, spec } });
  navigate(addressOf(metadata));
}
