// The runs in time, with a lane for each session. It is for the pointer; the list serves the keys.

const MAX_LANES = 5;
const LANE = 20;
const AXIS = 22;
const TICK_DISTANCE = 130;
/** A pause longer than this many usual ones is drawn short, and marked. */
const LONG_PAUSE = 8;

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * The lanes' names. Sessions that do not fit share the last.
 * @param {Run[]} runs
 */
function laneNames(runs) {
  const names = [...new Set(runs.map((run) => label(run.session)))];
  if (names.length <= MAX_LANES) return names;
  return [...names.slice(0, MAX_LANES - 1), `${number(names.length - MAX_LANES + 1)} others`];
}

/**
 * Lays the runs along an axis of milliseconds on which long pauses are short.
 * @param {Run[]} runs
 * @param {string[]} lanes
 */
function layOut(runs, lanes) {
  const pauses = runs.map((run, index) => {
    const before = runs[index - 1];
    return before ? Math.max(0, run.started_ms - before.started_ms - (before.duration_ms ?? 0)) : 0;
  });
  const usual = pauses.toSorted((a, b) => a - b)[(runs.length - 1) >> 1];
  const longest = Math.max(1000, LONG_PAUSE * usual);
  let end = 0;
  return runs.map((run, index) => {
    const [pause, previous] = [pauses[index], end];
    const start = previous + (pause > longest ? longest / 4 : pause);
    end = start + Math.max(1, run.duration_ms ?? 0);
    const lane = lanes.indexOf(label(run.session));
    const skipped = pause > longest ? pause : 0;
    return { run, previous, start, end, skipped, lane: lane < 0 ? lanes.length - 1 : lane };
  });
}

class Timeline {
  /** @type {Set<Run>} */
  listed = new Set();
  /** @type {Run | undefined} */
  selected;
  chart = el("div", "chart");

  /**
   * @param {Run[]} runs at least one
   * @param {(run: Run) => void} choose
   */
  constructor(runs, choose) {
    this.lanes = laneNames(runs);
    this.bars = layOut(runs, this.lanes);
    const names = this.lanes.map((name) => excerpt(name || "no session", null, 40));
    const hasSessions = this.lanes.some(Boolean);
    fill(byId("timeline"), hasSessions && el("div", "lanes", ...names), this.chart);
    this.chart.role = "img";
    this.chart.ariaLabel = "The runs in time";
    new ResizeObserver(() => this.draw()).observe(this.chart);
    this.chart.addEventListener("click", (event) => choose(this.nearest(event)));
    this.chart.addEventListener("pointermove", (event) => {
      const run = this.nearest(event);
      const command = excerpt(runCommand(run), null, 100).textContent;
      this.chart.title = `Run ${run.id}, ${runEnding(run).label}: ${command}`;
    });
  }

  /** The least width of a bar, and where on the chart a point of the axis is. */
  scale() {
    const width = this.chart.clientWidth;
    const least = Math.max(2, Math.min(8, width / this.bars.length / 3));
    const perMs = (width - least - 8) / this.bars[this.bars.length - 1].end;
    return { width, least, x: (/** @type {number} */ ms) => Math.round(4 + ms * perMs) };
  }

  /** @param {MouseEvent} event */
  nearest(event) {
    const { left, top } = this.chart.getBoundingClientRect();
    const [across, down] = [event.clientX - left, event.clientY - top];
    const { x, least } = this.scale();
    const distance = (/** @type {Timeline["bars"][number]} */ { start, end, lane }) =>
      Math.hypot(
        Math.max(x(start) - across, 0, across - Math.max(x(end), x(start) + least)),
        (lane + 0.5) * LANE - down,
      );
    return this.bars.reduce((best, bar) => (distance(bar) < distance(best) ? bar : best)).run;
  }

  /**
   * @param {Run[]} listed
   * @param {Run | undefined} selected
   */
  show(listed, selected) {
    Object.assign(this, { listed: new Set(listed), selected });
    this.draw();
  }

  draw() {
    const { width, least, x } = this.scale();
    const bottom = this.lanes.length * LANE;
    const marks = this.lanes.map((_, lane) =>
      svg("path", { class: "rule", d: `M0 ${(lane + 0.5) * LANE + 0.5}H${width}` }),
    );
    // One path for each colour keeps thousands of runs cheap. Later ones are drawn on top.
    /** @type {Record<string, Set<string>>} */
    const shapes = { plain: new Set(), good: new Set(), warn: new Set(), bad: new Set() };
    let [nextTick, lastDay] = [0, ""];
    for (const { run, previous, start, end, skipped, lane } of this.bars) {
      const [left, top] = [x(start), lane * LANE + 4];
      const length = Math.max(least, x(end) - left);
      const tone = this.listed.has(run) ? runEnding(run).tone : "plain";
      shapes[tone].add(`M${left} ${top}h${length}v${LANE - 8}h${-length}z`);
      if (run === this.selected) {
        const frame = { x: left - 3, y: top - 3, width: length + 6, height: LANE - 2, rx: 3 };
        marks.push(svg("rect", { class: "selected", ...frame }));
      }
      if (skipped) marks.push(...this.pause(x(previous) + least + 3, left - 3, skipped));
      if (left >= nextTick && left < width - 60) {
        const { day, time } = moment(run.started_ms);
        const text = lastDay && day !== lastDay ? `${day.slice(5)} ${time}` : time;
        marks.push(svg("path", { class: "rule", d: `M${left + 0.5} ${bottom}v16` }));
        marks.push(svg("text", { x: left + 5, y: bottom + 14 }, text));
        [nextTick, lastDay] = [left + TICK_DISTANCE, day];
      }
    }
    const chart = svg("svg", { width, height: bottom + AXIS });
    for (const mark of marks) chart.append(mark);
    for (const [tone, all] of Object.entries(shapes)) {
      chart.append(svg("path", { class: `bars ${tone}`, d: [...all].join("") }));
    }
    fill(this.chart, chart);
  }

  /**
   * Marks where the axis is shortened.
   * @param {number} left
   * @param {number} right
   * @param {number} ms
   */
  pause(left, right, ms) {
    const [width, height] = [Math.max(1, right - left), this.lanes.length * LANE];
    const band = svg("rect", { class: "pause", x: left, y: 0, width, height, rx: 3 });
    const middle = { x: left + width / 2, y: height / 2 + 4, "text-anchor": "middle" };
    const text = width > 80 ? `${duration(ms)} idle` : duration(ms);
    return width > 44 ? [band, svg("text", middle, text)] : [band];
  }
}
