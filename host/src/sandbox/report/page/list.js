// The list of runs. Only the rows in view exist.

const SPARE_ROWS = 8;

class RunList {
  /** @type {Run[]} */
  runs = [];
  /** @type {Map<Run, number> | null} */
  matches = null;
  /** @type {Run | undefined} */
  selected;
  box = byId("runs");

  /**
   * @param {Run[]} all
   * @param {(run: Run) => void} choose
   */
  constructor(all, choose) {
    this.spansDays = new Set(all.map((run) => moment(run.started_ms).day)).size > 1;
    this.choose = choose;
    this.box.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.box);
    this.box.addEventListener("keydown", (event) => {
      const page = Math.floor(this.box.clientHeight / this.rowHeight());
      const all = this.runs.length;
      const steps = {
        ArrowDown: 1,
        ArrowUp: -1,
        PageDown: page,
        PageUp: -page,
        End: all,
        Home: -all,
      };
      const step = new Map(Object.entries(steps)).get(event.key);
      if (step === undefined) return;
      event.preventDefault();
      this.step(step);
    });
  }

  rowHeight() {
    return Number.parseFloat(getComputedStyle(this.box).getPropertyValue("--row"));
  }

  /** @param {number} rows */
  step(rows) {
    const index = this.selected ? this.runs.indexOf(this.selected) : -1;
    const next = this.runs[Math.max(0, Math.min(this.runs.length - 1, index + rows))];
    if (next) this.choose(next);
  }

  /**
   * @param {Run[]} runs
   * @param {Map<Run, number> | null} matches
   * @param {Run | undefined} selected
   */
  show(runs, matches, selected) {
    Object.assign(this, { runs, matches, selected });
    const height = this.rowHeight();
    byId("rows").style.height = `${runs.length * height}px`;
    const top = Math.max(0, selected ? runs.indexOf(selected) : 0) * height;
    const { scrollTop, clientHeight } = this.box;
    this.box.scrollTop = Math.min(top, Math.max(scrollTop, top + height - clientHeight));
    this.draw();
  }

  draw() {
    const height = this.rowHeight();
    const first = Math.max(0, Math.floor(this.box.scrollTop / height) - SPARE_ROWS);
    const inView = this.runs.slice(first, first + this.box.clientHeight / height + 2 * SPARE_ROWS);
    const rows = inView.map((run, offset) => {
      const row = this.row(run);
      row.style.top = `${(first + offset) * height}px`;
      row.ariaPosInSet = String(first + offset + 1);
      return row;
    });
    fill(byId("rows"), ...rows);
    const active = rows.find((row) => row.ariaSelected === "true");
    this.box.setAttribute("aria-activedescendant", active?.id ?? "");
  }

  /** @param {Run} run */
  row(run) {
    const ending = runEnding(run);
    const changed = run.changes.list.length + run.changes.left_out;
    const matches = this.matches?.get(run);
    const { day, time } = moment(run.started_ms);
    const parts = lines(runCommand(run)).map((line) => line.trim());
    const row = el(
      "div",
      `run ${ending.tone}`,
      el("span", "id", String(run.id)),
      excerpt(parts.filter(Boolean).join(" ↵ "), null, 100),
      el(
        "span",
        "about",
        el("span", "", this.spansDays ? `${day.slice(5)} ${time}` : time),
        ending.tone !== "good" && el("b", "ending", ending.label),
        matches ? el("b", "", count(matches, "match", "matches")) : null,
        run.dry_run && el("span", "", "dry run"),
        changed > 0 && !run.dry_run && el("span", "", `${number(changed)} changed`),
        run.session && excerpt(label(run.session), null, 40),
      ),
    );
    row.id = `run-${run.id}`;
    row.role = "option";
    row.ariaSelected = String(run === this.selected);
    row.ariaSetSize = String(this.runs.length);
    row.addEventListener("click", () => this.choose(run));
    return row;
  }
}
