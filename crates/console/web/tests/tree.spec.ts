import type { Locator, Page } from "@playwright/test";

import { apply, commit, deployment, expect, run, test } from "./support";
import { card, deliver, deliverLarge, ingress, manifest, service } from "./tree-support";

const SERVE = "exec httpd -f -p 80";

/** Where a card is in the graph's frame, which a notice above it may move as a whole. */
function placeOf(target: Locator) {
  return target.evaluate((element) => {
    const [own, frame] = [element, element.closest("section")].map((one) => one?.getBoundingClientRect());
    return own && frame && [own.x - frame.x, own.y - frame.y, own.width].map(Math.round);
  });
}

async function visit(page: Page, address: string, firstCard: string | RegExp) {
  await page.goto(`/applications/argocd/${address}`);
  await expect(card(page, firstCard).first()).toBeVisible();
}

test.describe("a running application", () => {
  const webPods = (page: Page) => card(page, /^Pod web-/);
  test.beforeAll(() =>
    deliver("shop", [deployment("web", SERVE), service("web"), ingress("web"), manifest("ConfigMap", "prices")]),
  );

  test("traffic leads from a URL through the Ingress and the Service to the pod", async ({ page }) => {
    await visit(page, "shop?view=traffic", /^Pod web-/);
    const link = page.getByRole("region", { name: "Graph" }).getByRole("link", { name: "http://web.localhost/" });
    await expect(link).toHaveAttribute("href", "http://web.localhost/");
    const way = [link, card(page, "Ingress web"), card(page, "Service web"), webPods(page)];
    const lefts = await Promise.all(way.map(async (step) => (await placeOf(step))?.[0] ?? NaN));
    expect(lefts).toEqual([...new Set(lefts)].sort((a, b) => a - b));
    await expect(card(page, "Deployment web")).toHaveCount(0);
  });

  test("a host shows its pods and what they request", async ({ page }) => {
    await visit(page, "shop?view=hosts", /^Pod web-/);
    const host = page.getByRole("region", { name: run("kubectl -n shop get pods -o 'jsonpath={..nodeName}'") });
    await expect(host.getByRole("meter", { name: "CPU requested" })).toBeVisible();
    await expect(host).toContainText("This application 50m");
    await expect(host).toContainText("This application 16 MiB");
    await host.getByRole("button", { name: "Logs" }).click();
    await expect(page).toHaveURL(/open=\/Pod\/shop\/web-.*tab=logs/);
  });

  test("a filter keeps the owners of its matches, and is kept in the address", async ({ page }) => {
    await visit(page, "shop", "ConfigMap prices");
    await page.getByLabel("Kind", { exact: true }).selectOption("Pod");
    await page.reload();
    await expect(card(page, "Deployment web")).toBeVisible();
    await expect(card(page, "ConfigMap prices")).toHaveCount(0);
    await page.getByLabel("Filter resources").fill("prices");
    await card(page, "Clear the filters").click();
    await expect(card(page, "ConfigMap prices")).toBeVisible();
  });

  test("the keyboard folds, opens, zooms and pans", async ({ page }) => {
    await visit(page, "shop", /^Pod web-/);
    const owner = card(page, "Deployment web");
    const fitted = await placeOf(owner);
    await owner.press("+");
    await expect.poll(() => placeOf(owner)).not.toEqual(fitted);
    await page.keyboard.press("0");
    await expect.poll(() => placeOf(owner)).toEqual(fitted);
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await expect(webPods(page)).toHaveCount(0);
    await card(page, "Unfold Deployment/web").press("Enter");
    await expect(webPods(page)).toBeVisible();
    await page.keyboard.press("Tab");
    await expect(card(page, /^ReplicaSet web-/)).toBeFocused();
    await page.keyboard.press("ArrowDown");
    await expect.poll(async () => (await placeOf(owner))?.[1]).toBeLessThan(fitted?.[1] ?? NaN);
    await owner.press("Enter");
    await expect(owner).toHaveAttribute("aria-current", "true");
  });

  test("dragging a card pans without opening it, and so does the wheel", async ({ page }) => {
    await visit(page, "shop", /^Pod web-/);
    const owner = card(page, "Deployment web");
    const [x = NaN, y = NaN, width] = (await placeOf(owner)) ?? [];
    await owner.dragTo(owner, { sourcePosition: { x: 20, y: 10 }, targetPosition: { x: 120, y: 30 } });
    await expect.poll(() => placeOf(owner)).toEqual([x + 100, y + 20, width]);
    await page.mouse.wheel(0, 30);
    await expect.poll(() => placeOf(owner)).toEqual([x + 100, y - 10, width]);
    await expect(owner).toHaveAttribute("aria-current", "false");
  });

  test("a pod appears without reloading, and the other cards stay put", async ({ page }) => {
    await visit(page, "shop", /^Pod web-/);
    await card(page, "Zoom out").click();
    const names = [await webPods(page).getAttribute("aria-label"), "Deployment web", "Service web", "ConfigMap prices"];
    const places = () => Promise.all(names.map((name) => placeOf(card(page, name ?? ""))));
    const before = await places();
    run("kubectl -n shop scale deployment web --replicas 3");
    await expect(webPods(page)).toHaveCount(3);
    await expect(card(page, "Deployment web")).toHaveAccessibleDescription(/Healthy\s*OutOfSync/);
    expect(await places()).toEqual(before);
  });

  test("orphans and what is to be pruned are marked in words", async ({ page }) => {
    await visit(page, "shop?kind=ConfigMap", "ConfigMap prices");
    run(`kubectl -n argocd patch appproject default --type merge -p '{"spec":{"orphanedResources":{}}}'`);
    apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "stray", namespace: "shop" } });
    await expect(card(page, "ConfigMap stray")).toHaveAccessibleDescription("Orphaned");
    await expect(card(page, "ConfigMap prices")).toHaveAccessibleDescription("Synced");
    commit({ "shop/all.yaml": service("web") });
    await card(page, "Refresh").click();
    await expect(card(page, "ConfigMap prices")).toHaveAccessibleDescription("To be pruned");
  });
});

test("the cause of a crash is the pod, as `skerry tree` says", async ({ page }) => {
  await deliver("broken", [deployment("crash", "exit 1")]);
  await visit(page, "broken", /^Pod crash-/);
  const cause = page.getByRole("alert").filter({ hasText: "Cause:" });
  await expect(cause).toContainText(/Pod\/crash-\S+ in broken is Degraded.*restarts/);
  const pod = /Cause: (\S+)/.exec(run("skerry tree broken"))?.[1];
  await cause.getByRole("link", { name: pod ?? "none", exact: true }).click();
  await expect(card(page, /^Pod crash-/)).toHaveAttribute("aria-current", "true");
});

test("2,000 resources draw, unfold and filter", async ({ page }) => {
  await deliverLarge("large");
  await visit(page, "large", "200 Deployments");
  await expect(page.getByText("2,000 resources")).toBeVisible();
  await card(page, "1,500 ConfigMaps").click();
  await expect(card(page, "ConfigMap setting-0")).toBeInViewport();
  expect(await card(page, /^ConfigMap /).count()).toBeLessThan(50);
  await page.keyboard.press("End");
  await expect(card(page, "ConfigMap setting-1499")).toBeInViewport();
  await page.getByLabel("Filter resources").fill("worker-137");
  await expect(card(page, /^ReplicaSet worker-137-/)).toBeInViewport();
  await expect(card(page, "1,500 ConfigMaps")).toHaveCount(0);
});
