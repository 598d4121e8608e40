import type { Locator } from "@playwright/test";

import { apply, expect, run, test } from "./support";

const MACHINE = `
apiVersion: kubevirt.io/v1
kind: VirtualMachine
metadata: {name: guest}
spec:
  runStrategy: Halted
  template:
    spec:
      terminationGracePeriodSeconds: 2
      domain:
        memory: {guest: 128Mi}
        devices:
          disks: [{name: root, disk: {bus: virtio}}]
      volumes: [{name: root, containerDisk: {image: "localhost/guest:1"}}]
`;
const BOOT = { timeout: 120_000 };

/** The guest paints a blue banner once it has booted. */
function bluePixels(canvas: Locator) {
  return canvas.evaluate((element: HTMLCanvasElement) => {
    const pixels = element.getContext("2d")?.getImageData(0, 0, element.width || 1, 16).data ?? new Uint8ClampedArray();
    return pixels.filter((blue, at) => at % 4 === 2 && blue > 128 && pixels[at - 2] === 0).length;
  });
}

test("a guest is started, seen, typed at, paused, restarted and stopped", async ({ page }) => {
  test.setTimeout(360_000);
  apply(MACHINE);
  await page.goto("/resources?open=kubevirt.io/VirtualMachine/default/guest&tab=screen");
  const panel = page.getByRole("region", { name: "VirtualMachine guest" });
  const [view, rows] = [panel.getByRole("tabpanel"), panel.locator(".xterm-rows")];
  const press = (name: string, within = panel) => within.getByRole("button", { name, exact: true }).click();
  const status = () => run("kubectl get vm guest -o jsonpath={.status.printableStatus}");
  const instance = () => run("kubectl get vmi guest --ignore-not-found -o jsonpath={.metadata.uid}");

  await expect(view).toContainText("The machine is stopped");
  await press("Start", view);
  await expect(view.locator("canvas")).toBeVisible(BOOT);
  await expect.poll(() => bluePixels(view.locator("canvas")), BOOT).toBeGreaterThan(500);
  await expect(view.getByRole("button", { name: "Ctrl-Alt-Del" })).toBeEnabled();

  await panel.getByRole("tab", { name: "Logs" }).click();
  await expect(view.getByRole("log")).toContainText("guest: ready");
  await panel.getByRole("tab", { name: "Summary" }).click();
  await expect(view).toContainText("128 MiB");

  await panel.getByRole("tab", { name: "Serial" }).click();
  await expect(view).toContainText("Connected");
  await page.keyboard.type("echo answer-$((6*7))\n");
  await expect(rows).toContainText("answer-42");

  await press("Pause");
  await expect(view).toContainText("The guest is paused");
  await expect.poll(status).toBe("Paused");
  await press("Unpause");
  await expect.poll(status).toBe("Running");

  const first = instance();
  await press("Restart");
  await expect(panel.getByRole("dialog")).toContainText("memory is lost");
  await press("Restart", panel.getByRole("dialog"));
  await expect(rows).toContainText("guest: ready", BOOT);
  await expect(rows).not.toContainText("answer-42");
  expect(instance()).not.toBe(first);

  await press("Stop");
  await press("Stop", panel.getByRole("dialog"));
  await expect(view).toContainText("The machine is stopped");
  expect(instance()).toBe("");
});
