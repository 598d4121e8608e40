import { resourceKey } from "../ui/address";
import { type Branch, inReadingOrder, nodeOf, resourceBranch } from "./branch";
import type { Tree, TreeNode } from "./model";
import { shownOf, type Workload, workloads } from "./workloads";

const isService = (node: TreeNode) => !node.group && node.kind === "Service";
const isGateway = (node: TreeNode) => node.group === "gateway.networking.k8s.io" && node.kind === "Gateway";
const isRouter = (node: TreeNode) => node.kind === "Ingress" || !!node.networkingInfo?.targetRefs;
const targetsOf = (node: TreeNode) => node.networkingInfo?.targetRefs?.map(resourceKey) ?? [];

/** From each way in to the pods and machines that answer. What is reached in two ways appears twice. */
export function byTraffic({ nodes = [] }: Tree): Branch[] {
  const running = workloads(nodes);
  const only = (wanted: (node: TreeNode) => boolean) => nodes.filter(wanted).sort(inReadingOrder);
  const [services, routers, gateways] = [only(isService), only(isRouter), only(isGateway)];
  const backends = new Map(services.map((node) => [resourceKey(node), serviceBranch(node, running)]));
  const routerBranch = (node: TreeNode) => {
    const children = targetsOf(node).flatMap((key) => backends.get(key) ?? []);
    return resourceBranch(node, children);
  };
  // A route names its Gateway among its targets, though traffic flows the other way.
  const isBehind = (route: TreeNode, gateway: TreeNode) => targetsOf(route).includes(resourceKey(gateway));
  const routesOf = (gateway: TreeNode) => routers.filter((route) => isBehind(route, gateway)).map(routerBranch);
  const routed = new Set(routers.flatMap(targetsOf));
  const backendOf = (node: TreeNode) => backends.get(resourceKey(node)) ?? [];
  const inner = services.filter((node) => !node.networkingInfo?.ingress && !routed.has(resourceKey(node)));
  const outer = [
    ...gateways.map((gateway) => resourceBranch(gateway, routesOf(gateway))),
    ...routers.filter((route) => !gateways.some((gateway) => isBehind(route, gateway))).map(routerBranch),
    ...services.filter((node) => node.networkingInfo?.ingress).flatMap(backendOf),
  ];
  const inside: Branch = {
    key: "inside",
    subject: { type: "heading", topic: "inside" },
    children: inner.flatMap(backendOf),
  };
  return [...outer.map(entrance), ...(inner.length > 0 ? [inside] : [])];
}

function serviceBranch(service: TreeNode, running: Workload[]): Branch {
  const selector = Object.entries(service.networkingInfo?.targetLabels ?? {});
  if (selector.length === 0) return resourceBranch(service);
  const isSelected = ({ pod }: Workload) =>
    pod.namespace === service.namespace &&
    selector.every(([key, value]) => pod.networkingInfo?.labels?.[key] === value);
  const children = shownOf(running.filter(isSelected)).map((node) => resourceBranch(node));
  return resourceBranch(service, children, { remark: children.length === 0 ? "No pods" : undefined });
}

function entrance(branch: Branch): Branch {
  const { externalURLs, ingress = [] } = nodeOf(branch)?.networkingInfo ?? {};
  const addresses = [...new Set(externalURLs ?? ingress.flatMap(({ hostname, ip }) => hostname ?? ip ?? []))];
  return { key: branch.key, subject: { type: "heading", topic: "outside", addresses }, children: [branch] };
}
