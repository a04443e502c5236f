// The parts of the API's JSON that the console uses. `/openapi.json` describes each.

export type Point = { x: number; y: number };
export type Circle = Point & { r: number };
export type Numbers = Record<string, number>;
export type Eye = { pupil?: Circle | null; iris?: Circle | null; purkinje?: { p1: Point | null; p4: Point | null } };
export type Inspection = Eye & { quality: Numbers | null };
export type Preview = { index: number; width: number; height: number; url: string };
export type Series = { t_s: number[]; size: (number | null)[] };
export type Flash = { on_s: number; off_s: number | null };
export type Arrow = { from: Point; to: Point; followed: boolean };

export type Reading = {
  name: string;
  value: number;
  unit: "share" | "seconds";
  normal_from: number;
  normal_to: number | null;
};
export type Explanation = { sentence: string; readings: Reading[]; timing: string | null };
export type ReflexDetail = {
  explanation: Explanation;
  flashes: Flash[];
  trace: Series;
  fitted: Series | null;
  parameters: Numbers | null;
  goodness_of_fit: number | null;
  features: Numbers;
  frames: (Eye & { index: number; t_s: number })[];
  tissue: { narrow_frame: number; seen_share: number; followed_share: number; arrows: Arrow[] } | null;
  telling_frames: number[];
};
export type PairDetail = {
  explanation: Explanation;
  chosen_pair: number;
  center: Inspection;
  side: Inspection;
  features: Numbers;
};

export type Rate = { rate: number; errors: number; captures: number; subjects: number; upper_bound: number };
export type OperatingPoint = {
  name: string;
  scope?: string | null;
  threshold: number;
  apcer: number | null;
  apcer_upper_bound: number | null;
  npcer: number;
  npcer_upper_bound: number;
  live: Rate;
  retakes?: Rate | null;
  attacks: Record<string, Rate>;
};
export type ModelRef = { name: string; digest: string; trained_on: "real" | "simulated" | "mixed" };
export type Model = ModelRef & {
  kind: string;
  active: boolean;
  procedure: string;
  operating_point: OperatingPoint;
  suggested_points?: string[];
};

/** An answer to a verify call, a record from the audit log, or the content of a report. */
export type Verdict = {
  verdict: "live" | "attack" | "undetermined";
  score: number | null;
  threshold: number | null;
  reasons: { code: string; message: string }[];
  operating_point: OperatingPoint | null;
  model: ModelRef | null;
  capture_digest: string | null;
  best_frames?: { index: number; digest: string }[];
  detail?: ReflexDetail | PairDetail;
  request_id?: string;
  created_at?: string;
  version?: string;
  stimulus?: { flashes: Flash[] };
};
export type AuditRecord = Verdict & {
  request_id: string;
  created_at: string;
  call: string;
  subject?: string;
  transaction_id?: string;
};

export type Check = {
  summary: string;
  reflexes: { starts_s: number; depth: number }[];
  lights: { on_s: number; change: number }[];
  clock: { late_s: number; advice: string } | null;
  checks: { name: string; ok: boolean; value: number | null; advice: string }[];
  trace?: Series | null;
};

/** An error, as RFC 9457 gives it. */
export type ProblemBody = {
  status: number;
  detail: string;
  code?: string;
  field?: string;
  frame?: number;
  request_id?: string;
};

/** A call's text fields. */
export type Fields = Record<string, string>;
/** What an element may hold. A missing part is left out. */
export type Child = Node | string | null | undefined | false;
/** Sets the light to a time that was picked on a plot. */
export type PickLight = (on_s: number) => void;
