import { expect, test } from "@playwright/test";

import type { HealthStatus } from "../src/api/argo";
import type { Branch } from "../src/tree/branch";
import { deepestCause } from "../src/tree/diagnosis";
import { filtered } from "../src/tree/filter";
import { fold, type Shown } from "../src/tree/fold";
import { layOut, type Placed, rowsOf } from "../src/tree/layout";
import type { TreeNode } from "../src/tree/model";
import { byOwnership } from "../src/tree/ownership";
import { byHost } from "../src/tree/placement";
import { byTraffic } from "../src/tree/traffic";

/** Reads `[KIND/]NAME[<OWNER,…][=HEALTH]`. The name is also the uid, and `more` adds fields by name. */
function nodes(description: string, more: Record<string, Partial<TreeNode>> = {}): TreeNode[] {
  return description.split(" ").map((word) => {
    const [, kind = "K", name = "", owners, health] = /^(?:(\w+)\/)?(\w+)(?:<([\w,]+))?(?:=(\w+))?$/.exec(word) ?? [];
    return {
      group: kind.startsWith("VirtualMachine") ? "kubevirt.io" : undefined,
      kind,
      name,
      uid: name,
      parentRefs: owners?.split(",").map((uid) => ({ kind: "K", name: uid, uid })),
      health: health ? { status: health as HealthStatus } : undefined,
      ...more[name],
    };
  });
}

function info(items: Record<string, string>) {
  return { info: Object.entries(items).map(([name, value]) => ({ name, value })) };
}

function label({ subject }: Branch | Shown) {
  if (subject.type === "heading") return subject.addresses?.join() ?? subject.topic;
  if (subject.type === "group") return `[${[subject.title, ...subject.tally.flat()].join(" ")}]`;
  return subject.type === "resource" ? subject.node.name + (subject.remark ? "!" : "") : "app";
}

function sketch(branches: (Branch | Shown)[]): string {
  return branches.map((one) => label(one) + (one.children.length > 0 ? `(${sketch(one.children)})` : "")).join(" ");
}

const owned = (description: string, more = {}) => byOwnership({ nodes: nodes(description, more) });
const numbered = (length: number, word: (at: number) => string) =>
  Array.from({ length }, (_, at) => word(at)).join(" ");

test("the cause is the deepest fault below the worst root", () => {
  const cases = [
    ["d=Healthy r<d=Healthy", undefined],
    ["vm=Suspended", undefined],
    ["job=Healthy p<job=Degraded", undefined],
    ["d=Degraded r<d=Progressing p<r=Progressing q<r=Healthy", "p"],
    ["d=Progressing r<d=Progressing p<r=Progressing q<r=Degraded", "q"],
    ["d=Progressing plain<d p<plain=Progressing", "p"],
    ["ingress=Progressing d=Progressing p<d=Progressing q<d=Progressing", "p"],
    ["d=Progressing p<d=Progressing map=Missing", "map"],
    ["a<b=Degraded b<a=Progressing", "b"],
    ["vm=Progressing guest<vm=Degraded working<guest=Progressing", "guest"],
    ["vm=Progressing guest<vm=Degraded unready<guest=Progressing", "unready"],
  ] as const;
  const running = (Containers: string) => info({ "Status Reason": "Running", Containers });
  for (const [description, expected] of cases) {
    const all = nodes(description, { working: running("1/1"), unready: running("0/1") });
    expect(deepestCause(all)?.name, description).toBe(expected);
  }
});

test("each object hangs once from an owner", () => {
  const cases = [
    ["p10<r p9<r d r<d z", "app(d(r(p9 p10)) z)"],
    ["a b c<a,b", "app(a(c) b)"],
    ["a<gone", "app(a)"],
    ["leaf<b a<b b<a", "app(a(b(leaf)))"],
    ["ConfigMap/a Service/b Deployment/c", "app(c b a)"],
  ] as const;
  for (const [description, expected] of cases) expect(sketch(owned(description))).toBe(expected);
  expect(sketch(byOwnership({ orphanedNodes: nodes("a b<a") }))).toBe("orphans(a!(b!))");
});

test("a long chain of owners stays narrow", () => {
  const chain = owned(numbered(20_000, (at) => `K${at}/n${at + 1}<n${at}`));
  const placed = layOut(fold(chain, { toggled: new Set() }), "columns");
  expect([placed.length, Math.max(...placed.map(({ depth }) => depth))]).toEqual([20_001, 13]);
});

test("a filter keeps matches and their ancestors", () => {
  const tree = owned("Job/job Pod/good<job=Healthy Pod/bad<job=Degraded map");
  const cases = [
    [{ text: "POD go" }, "app(job(good))"],
    [{ kind: "Job" }, "app(job)"],
    [{ health: "Degraded" }, "app(job(bad))"],
    [{ kind: "Job", health: "Degraded" }, ""],
  ] as const;
  for (const [filter, expected] of cases) {
    expect(sketch(filtered(tree, { text: "", kind: "", health: "", ...filter }))).toBe(expected);
  }
});

test("crowds and old ReplicaSets fold, but what is unwell or open stays", () => {
  const pods = numbered(8, (at) => `Pod/p${at}=Healthy`);
  const revisions = { d: info({ Revision: "Rev:3" }), now: info({ Revision: "Rev:3" }) };
  const cases = [
    [pods, "", "app(p0 p1 p2 p3 p4 p5 p6 p7)"],
    [`${pods} Pod/q=Degraded map`, "", "app([9 Pods Degraded 1 Healthy 8] q map)"],
    [`${pods} Pod/pinned=Healthy`, "", "app([9 Pods Healthy 9] pinned)"],
    [`${pods} Pod/q=Healthy`, ">application>Pod", "app([9 Pods Healthy 9] p0 p1 p2 p3 p4 p5 p6 p7 q)"],
    [`${numbered(9, (at) => `Ingress/i${at}`)} x<i4=Missing`, "", "app([9 Ingresses] i4(x))"],
    ["a b<a c", ">application>/K//a", "app(a c)"],
    ["d ReplicaSet/now<d ReplicaSet/before<d ReplicaSet/up<d p<up", "", "app(d(now up(p) [1 old ReplicaSet]))"],
  ] as const;
  for (const [description, toggled, expected] of cases) {
    const shown = fold(owned(description, revisions), { toggled: new Set([toggled]), pinned: "/Pod//pinned" });
    expect(sketch(shown)).toBe(expected);
  }
});

test("cards keep their rows from one layout to the next", () => {
  const cases = [
    [["a p<a q<a b"], "a0 p0 q1 b2"],
    [["a q<a b", "a p<a q<a b"], "a0 q0 p1 b1"],
    [["a p<a b r<b", "a p<a q<a b r<b"], "a0 p0 q1 b2 r2"],
    [["a b c", "a c"], "a0 c2"],
    [["a b c", "a c", "a c z"], "a0 z1 c2"],
    [["a b c d e f", "a f"], "a0 f1"],
  ] as const;
  for (const [updates, expected] of cases) {
    let placed: Placed[] = [];
    for (const update of updates)
      placed = layOut(fold(owned(update), { toggled: new Set() }), "columns", rowsOf(placed));
    const rows = placed.slice(1).map(({ card, row }) => label(card) + row);
    expect(rows.join(" "), updates.join(" → ")).toBe(expected);
  }
  const list = layOut(fold(owned("a p<a b"), { toggled: new Set() }), "list");
  expect(list.map(({ row }) => row)).toEqual([0, 1, 2, 3]);
});

test("traffic runs from each way in to pods and machines", () => {
  const [web, gateways] = [{ app: "web" }, "gateway.networking.k8s.io"];
  const toService = { kind: "Service", name: "s" };
  const more = {
    i: { networkingInfo: { targetRefs: [toService], externalURLs: ["http://web/"] } },
    g: { group: gateways, networkingInfo: { ingress: [{ hostname: "gate" }] } },
    route: { networkingInfo: { targetRefs: [{ group: gateways, kind: "Gateway", name: "g" }, toService] } },
    s: { networkingInfo: { targetLabels: web } },
    balanced: { networkingInfo: { targetLabels: web, ingress: [{ ip: "192.0.2.1" }] } },
    p: { networkingInfo: { labels: { ...web, tier: "front" } } },
    abroad: { namespace: "other", networkingInfo: { labels: web } },
  };
  const cases = [
    ["Ingress/i Service/s Pod/p Pod/unlabelled Pod/abroad", "http://web/(i(s(p)))"],
    ["Service/s VirtualMachine/vm VirtualMachineInstance/vmi<vm Pod/p<vmi", "inside(s(vm))"],
    ["Service/balanced Service/s Pod/p", "192.0.2.1(balanced(p)) inside(s(p))"],
    ["Gateway/g HTTPRoute/route Service/s", "gate(g(route(s!)))"],
    ["Service/selectorless Pod/p", "inside(selectorless)"],
    ["Pod/p", ""],
  ] as const;
  for (const [description, expected] of cases) {
    expect(sketch(byTraffic({ nodes: nodes(description, more) }))).toBe(expected);
  }
});

test("hosts hold pods and machines, and what waits comes first", () => {
  const more = { p: info({ Node: "one" }), launcher: info({ Node: "two" }), absent: { uid: undefined } };
  const all = nodes("Pod/p Pod/waiting Pod/absent VirtualMachineInstance/vmi Pod/launcher<vmi", more);
  const placed = byHost({ nodes: all }).map(({ host, guests }) => [host?.name, ...guests.map(({ name }) => name)]);
  expect(placed).toEqual([
    [undefined, "waiting"],
    ["one", "p"],
    ["two", "vmi"],
  ]);
});
