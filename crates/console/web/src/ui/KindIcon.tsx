import {
  AppWindow,
  Box,
  Boxes,
  CalendarClock,
  Copy,
  Database,
  FileCog,
  FolderOpen,
  Globe,
  HardDrive,
  KeyRound,
  Layers,
  ListChecks,
  type LucideIcon,
  Monitor,
  MonitorPlay,
  Network,
  Server,
  Shapes,
  UserRound,
} from "lucide-react";
import type { ReactNode } from "react";

const ICONS = new Map<string, LucideIcon>([
  ["Application", AppWindow],
  ["ConfigMap", FileCog],
  ["CronJob", CalendarClock],
  ["DaemonSet", Boxes],
  ["Deployment", Layers],
  ["Ingress", Globe],
  ["Job", ListChecks],
  ["Namespace", FolderOpen],
  ["Node", Server],
  ["PersistentVolume", HardDrive],
  ["PersistentVolumeClaim", HardDrive],
  ["Pod", Box],
  ["ReplicaSet", Copy],
  ["Secret", KeyRound],
  ["Service", Network],
  ["ServiceAccount", UserRound],
  ["StatefulSet", Database],
  ["VirtualMachine", Monitor],
  ["VirtualMachineInstance", MonitorPlay],
]);

export function KindIcon({ kind }: { kind: string }): ReactNode {
  const Icon = ICONS.get(kind) ?? Shapes;
  return <Icon />;
}
