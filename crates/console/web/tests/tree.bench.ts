import { expect, test } from "./support";
import { deliverLarge } from "./tree-support";

const RUNS = 5;

/** Runs in the page. Marks the end of the first frame that shows a card. */
function markFirstDraw() {
  const look = () => {
    if (document.querySelector("button.tree-card-head")?.checkVisibility({ visibilityProperty: true })) {
      setTimeout(() => performance.mark("drawn"));
    } else requestAnimationFrame(look);
  };
  requestAnimationFrame(look);
}

test("the first draw of 2,000 resources", async ({ page }) => {
  await deliverLarge("large");
  await page.addInitScript(markFirstDraw);
  const times: number[] = [];
  // One more load comes first, to warm the server.
  for (let load = 0; load <= RUNS; load++) {
    await page.goto("/applications/argocd/large");
    const mark = await page.waitForFunction(() => performance.getEntriesByName("drawn")[0]?.startTime);
    await expect(page.getByText("2,000 resources")).toBeVisible();
    if (load > 0) times.push(Math.round(Number(await mark.jsonValue())));
  }
  console.log(`Navigation to cards: median ${times.toSorted((a, b) => a - b)[RUNS >> 1]} ms of ${times.join(", ")}`);
});
