import type { Page } from "@playwright/test";

import { commit, createApplication, deployment, expect, run } from "./support";

export function manifest(kind: string, name: string, rest: object = {}, apiVersion = "v1") {
  return JSON.stringify({ apiVersion, kind, metadata: { name }, ...rest });
}

export function service(name: string, app = name) {
  return manifest("Service", name, { spec: { clusterIP: "None", selector: { app }, ports: [{ port: 80 }] } });
}

export function ingress(name: string) {
  const paths = [{ path: "/", pathType: "Prefix", backend: { service: { name, port: { number: 80 } } } }];
  const spec = { rules: [{ host: `${name}.localhost`, http: { paths } }] };
  return manifest("Ingress", name, { spec }, "networking.k8s.io/v1");
}

/** Creates an application of these manifests, and waits until it is synced. */
export async function deliver(name: string, manifests: string[]) {
  commit({ [`${name}/all.yaml`]: manifests.join("\n---\n") });
  createApplication(name, { automated: {} });
  const status = () => run(`kubectl -n argocd get application ${name} -o 'jsonpath={.status.sync.status}'`);
  await expect.poll(status, { timeout: 90_000 }).toBe("Synced");
}

/** With the ReplicaSets of its Deployments, the application has 2,000 resources. */
export function deliverLarge(name: string) {
  const many = (length: number, make: (at: number) => string) => Array.from({ length }, (_, at) => make(at));
  return deliver(name, [
    ...many(200, (at) => deployment(`worker-${at}`, "true", 0)),
    ...many(100, (at) => service(`worker-${at}`)),
    ...many(1500, (at) => manifest("ConfigMap", `setting-${at}`)),
  ]);
}

export function card(page: Page, name: string | RegExp) {
  return page.getByRole("button", { name, exact: true });
}
