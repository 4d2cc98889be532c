// Unpacks the data, and keeps the page in step with its address.

const TYPING_PAUSE = 150;

/** @returns {Promise<[About, ...Run[]]>} */
function unpack() {
  const holder = byId("data");
  const packed = atob(holder.textContent);
  holder.remove();
  const bytes = new Uint8Array(packed.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = packed.charCodeAt(index);
  const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(json).json();
}

/** @param {Run} run */
function isUnsuccessful(run) {
  return runEnding(run).tone !== "good";
}

/**
 * @param {About} about
 * @param {Run[]} runs
 */
function showTotals({ store, earlier }, runs) {
  fill(byId("store"), visible(store));
  document.title = `${byId("store").textContent} – tapebox report`;
  if (!runs.length) return fill(byId("totals"), "No run matches the selection.");
  const [first, last] = [runs[0], runs[runs.length - 1]].map((run) => moment(run.started_ms));
  const until = `${last.day === first.day ? "" : `${last.day} `}${last.time}`;
  const abridged = runs.filter((run) => run.abridged).length;
  const totals = [
    count(runs.length, "run"),
    `${number(runs.filter(isUnsuccessful).length)} unsuccessful`,
    abridged > 0 && `${number(abridged)} abridged`,
    count(
      sum(runs, (run) => run.calls),
      "call",
    ),
    `${first.day} ${first.time}${runs.length > 1 ? ` to ${until}` : ""} UTC`,
  ];
  fill(byId("totals"), totals.filter(Boolean).join(" · "));
  if (earlier) {
    const command = `report ${earlier.first}..${earlier.last} -o earlier.html`;
    byId("top").append(note(`Left out: ${count(earlier.count, "earlier run")}.`, command));
  }
}

class Report {
  query = /** @type {HTMLInputElement} */ (byId("query"));
  unsuccessful = /** @type {HTMLInputElement} */ (byId("unsuccessful"));
  /** The last search. */
  searched = { query: "", found: /** @type {Found[]} */ ([]) };
  typing = 0;

  /** @param {Run[]} runs at least one, oldest first */
  constructor(runs) {
    this.runs = runs;
    this.list = new RunList(runs, (run) => this.choose(run));
    this.timeline = new Timeline(runs, (run) => this.choose(run));
    addEventListener("hashchange", () => this.show());
    addEventListener("keydown", (event) => this.shortcut(event));
    this.unsuccessful.addEventListener("change", () => this.show());
    this.query.addEventListener("input", () => {
      clearTimeout(this.typing);
      this.typing = setTimeout(() => this.search(), TYPING_PAUSE);
    });
    this.query.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      this.search();
      byId("panel").focus();
    });
  }

  /** The address, made to name a run and a tab that exist. */
  place() {
    const place = currentPlace();
    const run = this.runs.find(({ id }) => id === place.run) ?? this.runs[this.runs.length - 1];
    const isTab = TABS.includes(place.tab) || (place.tab === "search" && place.query);
    return { run, place: { ...place, run: run.id, tab: isTab ? place.tab : "overview" } };
  }

  /** @param {Run} run */
  choose(run) {
    const { place } = this.place();
    const tab = place.tab === "search" ? "overview" : place.tab;
    location.hash = address(place, { run: run.id, tab });
  }

  search() {
    clearTimeout(this.typing);
    this.typing = 0;
    const { place } = this.place();
    const query = this.query.value;
    const to = address(place, { query, tab: query ? "search" : place.tab });
    // One search is one step back, however it was typed.
    if (place.tab === "search") location.replace(to);
    else location.hash = to;
  }

  /** @param {KeyboardEvent} event */
  shortcut(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const tab = TABS[Number(event.key) - 1];
    if (event.key === "Escape") {
      this.query.value = "";
      this.search();
      if (event.target === this.query) this.list.box.focus();
    } else if (event.target === this.query) return;
    else if (event.key === "/") {
      this.query.focus();
      this.query.select();
    } else if (event.key === "j") this.list.step(1);
    else if (event.key === "k") this.list.step(-1);
    else if (tab) location.hash = address(this.place().place, { tab });
    else return;
    event.preventDefault();
  }

  show() {
    const { run, place } = this.place();
    const pattern = patternFor(place.query);
    if (!this.typing && this.query.value !== place.query) this.query.value = place.query;
    if (place.query !== this.searched.query) {
      this.searched = { query: place.query, found: pattern ? search(this.runs, pattern) : [] };
    }
    const isWanted = (/** @type {Run} */ run) => !this.unsuccessful.checked || isUnsuccessful(run);
    const found = this.searched.found.filter(({ run }) => isWanted(run));
    const matches = pattern && new Map(found.map(({ run, count }) => [run, count]));
    const listed = matches ? [...matches.keys()] : this.runs.filter(isWanted);
    const isSearch = pattern && place.tab === "search";

    const all = count(this.runs.length, "run");
    fill(byId("listed"), listed.length < this.runs.length && `${number(listed.length)} of `, all);
    this.timeline.show(listed, isSearch ? undefined : run);
    this.list.show(listed, matches, isSearch ? undefined : run);
    this.showPanel(
      isSearch ? searchPanel(found, this.runs, place, pattern) : runPanel(run, place, pattern),
    );
  }

  /**
   * Replaces the panel, and leaves the focus on the same control, or else in the panel.
   * @param {Child[]} children
   */
  showPanel(children) {
    const panel = byId("panel");
    const focused = /** @type {HTMLElement | null} */ (document.activeElement);
    const hadFocus = panel.contains(focused);
    fill(panel, ...children);
    panel.scrollTop = 0;
    if (hadFocus) {
      const same = panel.querySelector(`[data-focus="${focused?.dataset.focus}"]`);
      /** @type {HTMLElement} */ (same ?? panel).focus();
    }
    document.getElementById("wanted")?.scrollIntoView({ block: "center" });
  }
}

async function start() {
  try {
    const [about, ...newestFirst] = await unpack();
    const runs = newestFirst.reverse();
    showTotals(about, runs);
    if (runs.length) new Report(runs).show();
  } catch (error) {
    fill(byId("totals"), `This report cannot be read: ${error}`);
    throw error;
  } finally {
    document.body.ariaBusy = "false";
  }
}

start();
