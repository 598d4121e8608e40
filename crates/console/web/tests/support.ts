import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

import { test as base, expect } from "@playwright/test";

export { expect };

/** Runs bash beside the cluster. */
export function run(script: string, input?: string) {
  return execFileSync("bash", ["-euo", "pipefail", "-c", script], {
    input,
    encoding: "utf8",
    maxBuffer: 1 << 26,
  }).trim();
}

export function apply(manifest: string | object) {
  run("kubectl apply -f -", typeof manifest === "string" ? manifest : JSON.stringify(manifest));
}

/** A git server's address, for the repository that `commit` writes to. */
export const repository = process.env.REPOSITORY_URL ?? "";

export function commit(files: Record<string, string>) {
  const root = process.env.REPOSITORY_DIR ?? "";
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
  run(`cd "$REPOSITORY_DIR"; git add --all; git -c user.name=test -c user.email=test@example.com commit -qm Change`);
}

/** An application whose folder and destination namespace have its own name. */
export function createApplication(name: string, syncPolicy: object = {}) {
  apply({
    apiVersion: "argoproj.io/v1alpha1",
    kind: "Application",
    metadata: { name, namespace: "argocd" },
    spec: {
      project: "default",
      source: { repoURL: repository, path: name },
      destination: { name: "in-cluster", namespace: name },
      syncPolicy: { syncOptions: ["CreateNamespace=true"], ...syncPolicy },
    },
  });
}

export function deployment(name: string, script: string, replicas = 1) {
  const container = {
    name: "main",
    image: "localhost/busybox:1",
    command: ["sh", "-c", script],
    resources: { requests: { cpu: "50m", memory: "16Mi" } },
  };
  const template = {
    metadata: { labels: { app: name } },
    spec: { terminationGracePeriodSeconds: 0, containers: [container] },
  };
  const spec = { replicas, selector: { matchLabels: { app: name } }, template };
  return JSON.stringify({ apiVersion: "apps/v1", kind: "Deployment", metadata: { name }, spec });
}

/** Any test fails on an uncaught error, a breach of the content security policy, or a request to another origin. */
export const signedOutTest = base.extend({
  page: async ({ page, baseURL }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => {
      if (message.text().includes("Content Security Policy")) faults.push(message.text());
    });
    page.on("request", (request) => {
      if (new URL(request.url()).origin !== baseURL && !request.url().startsWith("data:")) faults.push(request.url());
    });
    await use(page);
    expect(faults).toEqual([]);
  },
});

export const test = signedOutTest.extend({
  page: async ({ page }, use) => {
    await page.goto(/https:\S+/.exec(run("skerry console"))?.[0] ?? "");
    await expect(page.getByRole("button", { name: "Sign out" })).toBeVisible();
    await use(page);
  },
});
