import { apply, deployment, expect, run, signedOutTest, test } from "./support";

signedOutTest("the admin's password signs in, and leads on to the address that was asked for", async ({ page }) => {
  const password = run(
    "kubectl -n argocd get secret argocd-initial-admin-secret -o jsonpath={.data.password} | base64 -d",
  );
  await page.goto("/resources/namespaces");
  await page.getByLabel("Password").fill("wrong");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toContainText(/password/i);
  await page.getByLabel("Password").fill(password);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("link", { name: "kube-system" })).toBeVisible();
  expect(await page.evaluate(() => document.cookie)).toBe("");

  await page.getByRole("button", { name: "Sign out" }).click();
  await expect(page.getByLabel("Password")).toBeVisible();
  await page.reload();
  await expect(page.getByLabel("Password")).toBeVisible();
});

signedOutTest("a token has its own rights, for as long as it is valid", async ({ page }) => {
  run(
    "kubectl create namespace team; kubectl -n team create serviceaccount ann; kubectl -n team create configmap notes",
  );
  run("kubectl -n team create rolebinding ann --clusterrole view --serviceaccount team:ann");
  await page.goto("/resources/configmaps");
  await page.getByRole("tab", { name: "Kubernetes token" }).click();
  await page.getByLabel("Token", { exact: true }).fill(run("kubectl -n team create token ann"));
  await page.keyboard.press("Enter");
  await expect(page.getByRole("link", { name: "notes" })).toBeVisible();
  await page.getByLabel("Kind", { exact: true }).selectOption("secrets");
  await expect(page.getByText("Not allowed")).toBeVisible();

  run("kubectl -n team delete serviceaccount ann");
  await expect(page.getByRole("heading", { name: "Sign in to Skerry" })).toBeVisible();
});

signedOutTest("a link works once", async ({ page, context }) => {
  const link = /https:\S+/.exec(run("skerry console"))?.[0] ?? "";
  await page.goto(link);
  await expect(page).toHaveURL("/applications");
  await page.goto(link);
  await expect(page).toHaveURL("/applications");
  await context.clearCookies();
  await page.goto(link);
  await expect(page.getByRole("alert")).toContainText("link");
});

test("tables are live and work by keyboard, and a node shows what runs on it", async ({ page }) => {
  await page.keyboard.press("2");
  await expect(page.getByText("No pods")).toBeVisible();
  apply(deployment("web", "sleep 600", 2));
  await expect(page.getByRole("row", { name: /web-.*Running/ })).toHaveCount(2);
  const links = page.getByRole("table").getByRole("link");
  await links.first().focus();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(`/resources?open=/Pod/default/${await links.last().textContent()}`);
  await page.keyboard.press("Escape");
  await expect(page).toHaveURL("/resources");
  await page.getByLabel("Namespace", { exact: true }).selectOption("kube-public");
  await expect(page.getByText("No pods in kube-public")).toBeVisible();

  await page.getByRole("link", { name: "Nodes" }).click();
  await expect(page.getByRole("region", { name: /^Node / })).toContainText(/Ready.*[GM]iB of .*GiB/);
  await expect(page.getByText("2 pods, which request 100m of CPU and 32 MiB")).toBeVisible();
  await expect(page.getByRole("row", { name: /web-.*Running/ })).toHaveCount(2);
});

test("the theme follows the system until it is chosen", async ({ page }) => {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await background()).not.toBe(light);
  await page.getByRole("button", { name: "Switch theme" }).click();
  await page.reload();
  await expect.poll(background).toBe(light);
});

test("a workload's page cannot act as the signed-in user", async ({ page }) => {
  const attempt = `fetch("/api/v1/secrets", {credentials: "include"}).then((answer) => answer.status, () => "refused")`;
  const html = `<body><script>${attempt}.then((outcome) => document.write(origin + " " + outcome))</script>`;
  apply(deployment("page", `echo '${html}' >/tmp/index.html; exec httpd -f -p 80 -h /tmp`));
  run("kubectl rollout status deployment/page");
  const path = `/api/v1/namespaces/default/pods/${run("kubectl get pod -l app=page -o jsonpath={..metadata.name} | cut -d' ' -f1")}/proxy/`;
  expect((await page.goto(path))?.status()).toBe(401);

  const authorization = `Bearer ${run("cat $SKERRY_DATA_DIR/pki/admin.token")}`;
  await page.route(`**${path}`, (route) => route.continue({ headers: { authorization } }));
  await expect(async () => expect((await page.goto(path))?.status()).toBe(200)).toPass();
  await expect(page.locator("body")).toHaveText("null refused");
});

// Last, since it replaces the server.
test("a lost connection is announced, and the page catches up by itself", async ({ page }) => {
  await page.goto("/resources/configmaps?namespace=default");
  await expect(page.getByRole("link", { name: "kube-root-ca.crt" })).toBeVisible();
  run('kill "$SERVER_PID"');
  await expect(page.getByText("Reconnecting")).toBeVisible();
  // The old server may hold the data directory a moment longer.
  run("for _ in $(seq 100); do skerry server && break; sleep 0.1; done >/dev/null 2>&1 </dev/null &");
  await expect(() => run("kubectl create configmap later 2>&1")).toPass();
  await expect(page.getByRole("link", { name: "later" })).toBeVisible();
  await expect(page.getByText("Reconnecting")).toBeHidden();
});
