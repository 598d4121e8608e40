import { readFileSync } from "node:fs";

import type { Locator, Page } from "@playwright/test";

import { LogBuffer, MOST_LINES } from "../src/resource/logs/buffer";
import { merge } from "../src/resource/yaml/merge";
import { apply, deployment, expect, run, test } from "./support";

const MARKUP = "<img src=x onerror=alert(1)><b>bold</b>";

async function open(page: Page, kind: string, name: string, tab = "", group = "") {
  await page.goto(`/resources?open=${group}/${kind}/default/${name}&tab=${tab}`);
  return page.getByRole("region", { name: `${kind} ${name}` });
}

function startPod(name: string, script: string) {
  const { spec } = JSON.parse(deployment(name, script)).spec.template;
  apply({ apiVersion: "v1", kind: "Pod", metadata: { name }, spec });
  run(`kubectl wait --for=condition=Ready pod/${name} --timeout=60s`);
}

/** Types over the editor's line that holds `old`, keeping its indentation. */
async function retype(panel: Locator, old: string, text: string) {
  await panel.locator(".cm-line", { hasText: old }).click();
  const { keyboard } = panel.page();
  await keyboard.press("End");
  await keyboard.press("Shift+Home");
  await keyboard.insertText(text);
}

async function confirm(panel: Locator, verb: string, fill?: (dialog: Locator) => Promise<void>) {
  await panel.getByRole("button", { name: verb }).click();
  const dialog = panel.getByRole("dialog");
  await fill?.(dialog);
  await dialog.getByRole("button", { name: verb }).click();
  await expect(dialog).toBeHidden();
}

test("a log is followed as text, across a restart and without repeats", async ({ page }) => {
  startPod(
    "talker",
    `printf '\\033[31mred\\033[0m ${MARKUP}\\n'; touch /tmp/say; tail -f /tmp/say &
     until [ -e /tmp/end ]; do sleep 0.1; done; exit 3`,
  );
  const panel = await open(page, "Pod", "talker", "logs");
  const log = panel.getByRole("log");
  const lines = log.locator("div");
  await expect(lines).toHaveText([`red ${MARKUP}`]);
  run("kubectl exec talker -- sh -c 'echo later >>/tmp/say'");
  await expect(lines).toHaveText([`red ${MARKUP}`, "later"]);
  run("kubectl exec talker -- touch /tmp/end || true");
  await expect(lines).toHaveText([`red ${MARKUP}`, "later", `red ${MARKUP}`]);

  await panel.getByLabel("Previous run").check();
  await expect(lines).toHaveText([`red ${MARKUP}`, "later"]);
  await panel.getByLabel("Filter lines").fill("later");
  await panel.getByLabel("Timestamps").check();
  await expect(lines).toHaveText([/^\d{4}-\S+Z later$/]);
  const [download] = await Promise.all([page.waitForEvent("download"), panel.getByLabel("Download").click()]);
  expect(readFileSync(await download.path(), "utf8")).toMatch(/Z later\n$/);

  await panel.getByRole("tab", { name: "Summary" }).click();
  await expect(panel).toContainText("Error with exit code 3");
});

test("a long log is bounded, and stays at its end unless scrolled", async ({ page }) => {
  startPod("chatter", "seq 6000; touch /tmp/say; exec tail -f /tmp/say");
  const panel = await open(page, "Pod", "chatter", "logs");
  const log = panel.getByRole("log");
  await expect(log.getByText("6000", { exact: true })).toBeInViewport();
  run("kubectl exec chatter -- sh -c 'seq 6001 6100 >>/tmp/say'");
  await expect(log.getByText("6100", { exact: true })).toBeInViewport();
  await expect(log.locator("div")).toHaveCount(MOST_LINES);

  await log.evaluate((element) => element.scrollTo({ top: 0 }));
  await expect(panel.getByRole("button", { name: "Follow" })).toBeVisible();
  run("kubectl exec chatter -- sh -c 'echo last >>/tmp/say'");
  await expect(log.getByText("1101", { exact: true })).toBeInViewport();
  await panel.getByRole("button", { name: "Follow" }).click();
  await expect(log.getByText("last")).toBeInViewport();
});

test("a terminal takes typing, follows the panel's size, and reconnects", async ({ page }) => {
  startPod("shell", "exec sleep 3600");
  const panel = await open(page, "Pod", "shell", "terminal");
  await panel.getByRole("button", { name: "Connect" }).click();
  const rows = panel.locator(".xterm-rows");
  const columns = () => Number(run("kubectl exec shell -- sh -c 'stty -F /dev/pts/0 size'").split(" ")[1]);
  await expect(rows).toContainText("#");
  await page.keyboard.type("printf '\\033[38;2;1;200;3m%s\\033[0m\\n' answer-$((6*7))\n");
  await expect(rows.getByText("answer-42")).toHaveCSS("color", "rgb(1, 200, 3)");

  const narrow = columns();
  await page.keyboard.press("Control+]");
  await expect(panel.getByRole("tab", { name: "Terminal" })).toBeFocused();
  await panel.getByRole("button", { name: "Widen the panel" }).click();
  await expect.poll(columns).toBeGreaterThan(narrow);

  await panel.locator(".xterm").click();
  await page.keyboard.type("exit 7\n");
  await expect(panel.getByRole("status")).toHaveText("The shell ended with exit code 7.");
  await panel.getByRole("button", { name: "Reconnect" }).click();
  await expect(rows).not.toContainText("answer-42");
  await expect(rows).toContainText("#");
});

test("a terminal that is not allowed says why", async ({ page }) => {
  startPod("guarded", "exec sleep 3600");
  run(
    "kubectl create sa viewer; kubectl create clusterrolebinding viewer --clusterrole=view --serviceaccount=default:viewer",
  );
  const token = run("kubectl create token viewer");
  await page.evaluate(
    (body) => fetch("/console/session", { method: "POST", headers: { "Content-Type": "application/json" }, body }),
    JSON.stringify({ token }),
  );
  const panel = await open(page, "Pod", "guarded", "terminal");
  await panel.getByRole("button", { name: "Connect" }).click();
  await expect(panel.getByRole("status")).toContainText(/forbidden.*pods\/exec/);
});

test("annotations and Events are text, and a Secret's values wait to be asked for", async ({ page }) => {
  const panel = await open(page, "Secret", "odd");
  await expect(panel).toContainText("This Secret does not exist");
  await expect(panel).toBeFocused();
  const annotations = {
    note: MARKUP,
    "link.argocd.argoproj.io/bad": "javascript:alert(1)",
    "link.argocd.argoproj.io/good": "https://example.com/",
  };
  const metadata = { name: "odd", labels: { tier: "back" }, annotations };
  apply({ apiVersion: "v1", kind: "Secret", metadata, stringData: { password: "hunter2" } });
  for (const text of [MARKUP, "javascript:alert(1)", "tier=back"]) await expect(panel).toContainText(text);
  await expect(panel.getByRole("link")).toHaveText(["https://example.com/"]);
  await expect(panel).not.toContainText("hunter2");
  await panel.getByRole("button", { name: "Show password" }).click();
  await expect(panel).toContainText("hunter2");

  await panel.getByRole("tab", { name: "Events" }).click();
  await expect(panel).toContainText("No Events");
  const involvedObject = { kind: "Secret", namespace: "default", name: "odd" };
  apply({
    apiVersion: "v1",
    kind: "Event",
    metadata: { name: "odd" },
    involvedObject,
    type: "Warning",
    message: MARKUP,
  });
  await expect(panel.getByRole("listitem")).toContainText(MARKUP);
  await page.keyboard.press("Escape");
  await expect(panel).toBeHidden();
});

test("a rejected edit keeps what was typed, and an accepted one keeps what others changed", async ({ page }) => {
  const data = { colour: "red", size: "small", flag: "on", mode: "0644", day: "2026-01-02", octal: "0o7", y: "<<" };
  run(
    "kubectl create -f -",
    JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "paint" }, data }),
  );
  const stored = () => JSON.parse(run("kubectl get configmap paint -o json")).data;
  const change = (changes: object) => run(`kubectl patch configmap paint -p '${JSON.stringify({ data: changes })}'`);
  const panel = await open(page, "ConfigMap", "paint", "yaml");
  const [editor, save] = [panel.getByRole("textbox"), panel.getByRole("button", { name: "Save" })];
  change({ size: "medium" });
  await expect(editor).toContainText("size: medium");
  await expect(editor).not.toContainText("managedFields");

  await panel.getByRole("button", { name: "Edit" }).click();
  await retype(panel, "colour: red", "colour: blue");
  await retype(panel, "kind: ConfigMap", "kind: ConfigMap\nmisspelt: 1");
  await save.click();
  await expect(panel.getByRole("alert")).toContainText('unknown field "misspelt"');
  await panel.getByRole("tab", { name: "Summary" }).click();
  change({ size: "large" });
  await expect(panel).toContainText("large");
  await panel.getByRole("tab", { name: "YAML" }).click();
  await retype(panel, "misspelt: 1", "large: 9007199254740993");
  await save.click();
  await expect(panel.getByRole("alert")).toContainText("too large");
  await retype(panel, "large: 9007199254740993", "# mended");
  await page.keyboard.press("Escape");
  await page.keyboard.press("Shift+Tab");
  await expect(save).toBeFocused();
  await save.click();
  await expect(editor).toContainText("size: large");
  expect(stored()).toEqual({ ...data, colour: "blue", size: "large" });

  await panel.getByRole("button", { name: "Edit" }).click();
  await retype(panel, "colour: blue", "colour: green");
  change({ colour: "black" });
  await save.click();
  await expect(panel.getByRole("alert")).toContainText("Someone else changed data.colour");
  expect(stored().colour).toBe("black");
  await panel.getByRole("button", { name: "Overwrite" }).click();
  await expect.poll(() => stored().colour).toBe("green");
});

test("a Deployment is scaled, edited meanwhile, restarted and deleted", async ({ page }) => {
  apply(deployment("web", "hostname; exec sleep 3600"));
  const panel = await open(page, "Deployment", "web", "yaml", "apps");
  const pods = panel.getByRole("link", { name: /^web-/ });
  await panel.getByRole("button", { name: "Edit" }).click();
  await retype(panel, "revisionHistoryLimit: 10", "revisionHistoryLimit: 4");
  await confirm(panel, "Scale", (dialog) => dialog.getByLabel("Replicas").fill("2"));
  await panel.getByRole("tab", { name: "Summary" }).click();
  await expect(panel).toContainText("2 of 2 ready");
  await expect(pods).toHaveCount(2);
  const [first = "", second = ""] = await pods.allTextContents();

  await panel.getByRole("tab", { name: "YAML" }).click();
  await panel.getByRole("button", { name: "Save" }).click();
  await expect
    .poll(() => run("kubectl get deploy web -o jsonpath={.spec.replicas},{.spec.revisionHistoryLimit}"))
    .toBe("2,4");

  await panel.getByRole("tab", { name: "Logs" }).click();
  await expect(panel.getByRole("log")).toHaveText(first);
  await panel.getByLabel("Pod", { exact: true }).selectOption(second);
  await expect(panel.getByRole("log")).toHaveText(second);

  await panel.getByRole("tab", { name: "Summary" }).click();
  await expect(pods).toHaveText([first, second]);
  await confirm(panel, "Restart");
  await expect(pods.filter({ hasText: new RegExp(`${first}|${second}`) })).toHaveCount(0);
  await expect(pods).toHaveCount(2);

  await confirm(panel, "Delete");
  await expect(panel).toContainText("This Deployment was deleted");
  expect(run("kubectl get deploy web --ignore-not-found")).toBe("");
});

test("a deletion spares a successor of the same name", async ({ page }) => {
  run("kubectl create configmap heir");
  const panel = await open(page, "ConfigMap", "heir");
  await panel.getByRole("button", { name: "Delete" }).click();
  // The successor arrives between the confirmation and the server.
  await page.route("**/configmaps/heir", (route) => {
    run("kubectl delete configmap heir; kubectl create configmap heir");
    return route.continue();
  });
  const answer = page.waitForResponse("**/configmaps/heir");
  await panel.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  expect((await answer).status()).toBe(409);
  expect(run("kubectl get configmap heir -o name")).toBe("configmap/heir");
});

test("a resumed log tells apart lines of the same instant", () => {
  const buffer = new LogBuffer();
  const held = ["2026-01-01T00:00:00Z a", "2026-01-01T00:00:00.5Z b", "2026-01-01T00:00:00.5Z b"];
  buffer.add(held);
  buffer.resume();
  buffer.add([...held, "2026-01-01T00:00:00.5Z b", "2026-01-01T00:00:00.51Z 10%\r100%\r"]);
  expect(buffer.lines.map((line) => line.text)).toEqual(["a", "b", "b", "b", "100%"]);
});

test("edits of different containers are joined, and those of one field conflict", () => {
  const pod = (a: string, b: string) => ({
    containers: [
      { name: "a", image: a },
      { name: "b", image: b },
    ],
  });
  expect(merge(pod("1", "1"), pod("2", "1"), pod("1", "3"))).toEqual({ value: pod("2", "3"), conflicts: [] });
  expect(merge(pod("1", "1"), pod("2", "1"), pod("3", "1")).conflicts).toEqual(["containers[a].image"]);
});
