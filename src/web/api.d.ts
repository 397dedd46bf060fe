// What the page reads of the documents under /api/v1/. schemas/ has them in full.

type CardState = 'held' | 'sliced' | 'shared' | 'free' | 'stranded' | 'unknown';
type Severity = 'error' | 'warning' | 'note';

interface Failure { message: string; remedy?: string }
interface Finding extends Failure { code: string; severity: Severity; subject?: string; line?: number }
interface Placement { node: string; replicas: number }
interface Named { namespace: string; kind: string; name: string }

interface StatusDocument {
  version: string;
  source: 'live' | 'snapshot' | 'demo';
  name: string;
  state: 'starting' | 'seeing' | 'blind';
  dataAgeSeconds: number | null;
  reason: string;
  remedy: string;
  prometheus: boolean;
  prometheusFailure: string;
}

interface Workload extends Named {
  team: string;
  waitingPods?: number;
  waitingSince?: string;
  wants?: Record<string, number>;
}
interface Resource { name: string; kind: string; profile?: string; capacity: number; used: number; free: number }
interface Holder {
  workload: number;
  pod: string;
  resource?: number;
  units: number;
  cards?: number;
  created?: string;
  state?: string;
  claim?: string;
  devices?: string[];
  memoryMiB?: number;
  idleSeconds?: number;
  located?: boolean;
}
interface CardPart { state?: 'held' | 'free' | 'stranded'; size?: number; resource?: number; holder?: number }
interface Card { state: CardState; count?: number; id?: string; parts?: CardPart[] }
interface FleetNode {
  name: string;
  model: string;
  status?: string[];
  taints?: string[];
  closed?: boolean;
  uncounted?: boolean;
  cpuMillis?: number;
  memoryMiB?: number;
  driver?: string;
  layer?: string;
  resources: Resource[];
  holders: Holder[];
  cards: Card[];
}
interface FleetDocument {
  asOf: string;
  teamLabel: string | null;
  measured: boolean;
  cards: Record<CardState | 'total' | 'uncountedNodes', number>;
  largestPods: { resource: string; kind: string; units: number; node: string; taints: string[] }[];
  workloads: Workload[];
  nodes: FleetNode[];
}

interface Problem extends Finding { kind: string }
interface ProblemsDocument { problems: Problem[] }

interface Fix { steps: { message: string; command?: string }[]; certain: boolean; placements: Placement[] }
interface Block { layer: string | null; code: string | null; message: string; fixes: Fix[]; remedy?: string }
interface Diagnosis extends Named, Block {
  pods: string[];
  waitingPods: number;
  blocked: boolean;
  next: Block[];
  reported?: string;
  findings: Finding[];
}
interface WhyDocument { workloads: Diagnosis[]; findings: Finding[] }

interface PlannedWorkload extends Named {
  role?: string;
  resource: string;
  unitsPerPod: number;
  replicas: number;
  running: number;
  claim?: { deviceClass: string }[];
  placements: Placement[];
}
interface PlanDocument {
  verdict: string;
  mode: string;
  cardsUsed: number;
  workloads: PlannedWorkload[];
  layouts: { node: string; cards: { slices: Record<string, number> }[] }[];
  candidates?: { namespace: string; name: string; node: string }[];
  stranding?: { stranded: string };
  nodesToAdd?: { like: string; instanceType: string | null; nodes: number }[];
  notChecked: string[];
  findings: Finding[];
}

interface SizeOption {
  gpu: string;
  profile: string | null;
  cards: number;
  flags: string[];
  concurrency: number;
  room: 'unknown' | 'now' | 'after-cutting' | 'none';
  hourlyPrice: number | null;
}
interface SizeDocument {
  model: { name: string; parameters: number | null };
  engine: string;
  weightsMiB: number | null;
  context: number | null;
  starts: 'yes' | 'no' | 'unknown';
  reason?: string;
  options: SizeOption[];
  tooSmall: string[];
  currency?: string;
  findings: Finding[];
}

interface Advised extends Named { action: string; profile: string | null; reason: string; cardsHeld: number }
interface Proposal {
  id: string;
  model: string | null;
  summary: string;
  cardsBefore: number;
  cardsAfter: number;
  monthlySavings?: number;
  risk: string;
  risks: string[];
  steps: { text: string; commands: string[] }[];
}
interface AdviceDocument {
  synthetic: boolean;
  window: { start: string; end: string };
  coverage: number | null;
  cardsSeen: number;
  cardsFreed: number;
  nodesFreed: number;
  monthlySavings?: number;
  currency?: string | null;
  workloads: Advised[];
  proposals: Proposal[];
  findings: Finding[];
}

interface CostAmount {
  gpuHours: number;
  idleGpuHours?: number;
  unmeasuredGpuHours?: number;
  cost?: number;
  idleCost?: number;
  unpricedGpuHours?: number;
}
interface CostShare extends CostAmount {
  models: (CostAmount & { model: string })[];
  share: number;
  shareByPeriod: number[];
}
interface CostRow extends CostShare { name: string }
interface CostDocument {
  synthetic: boolean;
  window: { start: string; end: string };
  by: string;
  currency?: string | null;
  shareOf: 'cost' | 'gpuHours';
  rows: CostRow[];
  unallocated: CostShare;
  noData: CostShare;
  total: CostAmount;
  periods: { start: string }[];
  findings: Finding[];
}
