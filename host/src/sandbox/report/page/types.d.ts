// The page's data, as the Rust modules one directory up write it. In any string, a lone surrogate
// from U+DC80 on stands for a byte that is not UTF-8.

interface About {
  store: string;
  /** Selected runs that are not on the page. */
  earlier: { count: number; first: number; last: number } | null;
}

interface Words {
  words: string[];
  /** Bytes left out. */
  cut?: number;
}

interface Process {
  pid: number;
  parent?: number;
  argv?: Words;
  first: number;
  last: number;
  calls: number;
  end: string;
  code?: number;
  message?: string;
}

interface Output {
  size: number;
  head: string;
  left_out: number;
  tail: string;
}

interface Use {
  did: string[];
  bytes?: number;
}

interface Uses {
  paths: [string, Use][];
  keys: [string, Use][];
  left_out: number;
}

interface Failure {
  call: string;
  errno: string;
  subject: string;
  meaning: string;
  count: number;
  first: number;
  pid: number;
}

interface Patch {
  files: { text: string; left_out?: number }[];
  stopped: boolean;
}

interface Run {
  id: number;
  argv: Words;
  session: Words | null;
  cwd: Words | null;
  root: Words | null;
  state: string;
  exit_code: number | null;
  started_ms: number;
  duration_ms: number | null;
  calls: number;
  dry_run: boolean;
  collected: boolean;
  processes: { list: Process[]; left_out: number; left_out_failed: number };
  stdout: Output;
  stderr: Output;
  read: Uses;
  written: Uses;
  failures: { list: Failure[]; left_out: number };
  changes: { list: [string, string][]; left_out: number; patch: Patch };
  calls_problem: string | null;
  output_problem: string | null;
  changes_problem: string | null;
  abridged: boolean;
}

// What the scripts make of it.

type Child = Node | string | null | undefined | false;

/** How a run or a process ended. */
interface Ending {
  label: string;
  tone: "good" | "bad" | "warn" | "plain";
}

/** Rows that are searched as text, and become elements only when they are shown. */
interface Table {
  length: number;
  text(row: number): string;
  render(row: number, pattern: RegExp | null): HTMLElement;
  /** Where a row is, for a list of matches. */
  where?(row: number): string;
  /** The row that heads a row's group, which is shown wherever that row is. */
  heading?(row: number): number;
}

/** One tab of a run. */
interface Section {
  id: string;
  title: string;
  /** What to say if it has no rows and no notes. */
  empty: string;
  /** How many rows the overview shows. */
  preview: number;
  /** How much there is, or "" for nothing. */
  amount(run: Run): string;
  /** What is missing, and why. */
  notes(run: Run): Child[];
  table(run: Run): Table;
  /** A quick test that spares a search from making the table. */
  mayMatch?(run: Run, pattern: RegExp): boolean;
}

/** What the page shows, as its address says. */
interface Place {
  run: number;
  /** A section's id, `overview` or `search`. */
  tab: string;
  query: string;
  /** Whether a section shows only the rows that match. */
  only: boolean;
  /** A row to point out, or -1. */
  row: number;
  /** From 1, or 0 for the page of that row. */
  page: number;
}

interface Found {
  run: Run;
  count: number;
  sections: { section: Section; count: number; first: number[] }[];
}
