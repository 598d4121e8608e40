import { commit, createApplication, deployment, expect, repository, run, test } from "./support";

const configMap = (name: string, colour: string) =>
  JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data: { colour } });

test("an application is created, compared, synced, rolled back and deleted", async ({ page }) => {
  const [dialog, button] = [
    page.getByRole("dialog"),
    (name: string) => page.getByRole("button", { name, exact: true }).last(),
  ];
  const syncStatus = page.getByRole("group", { name: "Sync status" });
  const colour = () => run("kubectl -n shop get configmap look -o jsonpath={.data.colour}");
  commit({
    "shop/web.json": deployment("web", "sleep 600"),
    "shop/look.json": configMap("look", "red"),
    "shop/old.json": configMap("old", "red"),
  });

  await expect(page.getByText("No applications yet")).toBeVisible();
  await button("New application").click();
  await dialog.getByLabel("Name", { exact: true }).fill("shop");
  await dialog.getByLabel("Repository", { exact: true }).fill(repository);
  await dialog.getByLabel("Path").fill("nowhere");
  await dialog.getByLabel("Destination namespace").fill("shop");
  await button("Create").click();
  await expect(dialog.getByRole("alert")).toContainText("nowhere");
  await dialog.getByLabel("Path").fill("shop");
  await button("Create").click();
  await expect(syncStatus).toContainText("OutOfSync");

  await button("Sync").click();
  await dialog.getByRole("button", { name: "Sync" }).click();
  await expect(page.getByRole("group", { name: "Health" })).toContainText("Healthy");
  await expect(syncStatus).toContainText("Synced");
  await expect(page.getByLabel(/^Pod web-/)).toBeVisible();

  run('rm "$REPOSITORY_DIR/shop/old.json"');
  commit({ "shop/look.json": configMap("look", "blue") });
  await button("Refresh").click();
  await expect(syncStatus).toContainText("OutOfSync");
  await page.getByRole("tab", { name: "Diff" }).click();
  await expect(page.getByRole("region", { name: "ConfigMap look" })).toContainText(/- +colour: red\+ +colour: blue/);
  await expect(page.getByRole("region", { name: "ConfigMap old" })).toContainText("To be pruned");
  await button("Sync").click();
  await dialog.getByLabel("Delete 1 object").check();
  await button("Sync and delete").click();
  await expect(page.getByText("No differences")).toBeVisible();
  expect([colour(), run("kubectl -n shop get configmap old --ignore-not-found")]).toEqual(["blue", ""]);

  run(`kubectl -n argocd patch app shop --type merge -p '{"spec": {"syncPolicy": {"automated": {}}}}'`);
  await expect(syncStatus).toContainText("Automatic");
  await page.getByRole("tab", { name: "History" }).click();
  await button("Roll back").click();
  const setWindows = (syncWindows: object[]) =>
    run(
      'kubectl -n argocd patch appproject default --type merge -p "$(cat)"',
      JSON.stringify({ spec: { syncWindows } }),
    );
  setWindows([{ kind: "deny", schedule: "* * * * *", duration: "1h", applications: ["*"] }]);
  await dialog.getByRole("button", { name: "Roll back" }).click();
  await expect(dialog.getByRole("alert")).toContainText("sync window");
  expect(run("kubectl -n argocd get app shop -o jsonpath={.spec.syncPolicy.automated.enabled}")).toBe("true");
  setWindows([]);
  await expect(dialog).toContainText("switched off");
  await dialog.getByRole("button", { name: "Roll back" }).click();
  await expect.poll(colour).toBe("red");
  await expect(syncStatus).toContainText(/OutOfSync.*Manual/);

  await button("Delete").click();
  await button("Cancel").click();
  expect(run("kubectl -n argocd get app shop -o jsonpath={.metadata.deletionTimestamp}")).toBe("");
  await button("Delete").click();
  await dialog.getByRole("button", { name: "Delete" }).click();
  await expect(page.getByText("No applications yet")).toBeVisible();
  expect(run("kubectl -n shop get deployments")).toBe("");
});

test("the list is live, and its search and filter are in the address", async ({ page }) => {
  const names = page.getByRole("table").getByRole("link");
  commit({ "alpha/a.json": configMap("a", "red"), "beta/a.yaml": "kind: ConfigMap\napiVersion: v1\nmetadata: [" });
  createApplication("alpha", { automated: {} });
  createApplication("beta");
  await expect(names).toHaveText(["alpha", "beta"]);
  await page.getByRole("button", { name: "Synced 1" }).click();
  await expect(names).toHaveText(["alpha"]);
  await page.getByRole("button", { name: "Synced 1" }).click();

  await page.keyboard.press("/");
  await page.keyboard.type("bet");
  await page.reload();
  await expect(names).toHaveText(["beta"]);
  await names.click();
  await expect(page.getByRole("alert")).toContainText("beta/a.yaml");

  await page.goto("/applications/nothing");
  await expect(page.getByText("There is no such application")).toBeVisible();
});
