// The panel of one run: its heading, its tabs, and the overview or one section.

const ROWS_PER_PAGE = 500;
const SECTIONS = [
  PROCESSES,
  outputSection("stdout", "Stdout"),
  outputSection("stderr", "Stderr"),
  DIFF,
  FILES,
  FAILURES,
];
const TABS = ["overview", ...SECTIONS.map((section) => section.id)];

/** @type {Map<Section, Map<Run, Table>>} */
const TABLES = new Map(SECTIONS.map((section) => [section, new Map()]));

/**
 * @param {Section} section
 * @param {Run} run
 * @returns {Table}
 */
function tableOf(section, run) {
  const table = TABLES.get(section)?.get(run) ?? section.table(run);
  TABLES.get(section)?.set(run, table);
  return table;
}

/**
 * @param {Run} run
 * @param {RegExp | null} pattern
 */
function runHeading(run, pattern) {
  const { day, time } = moment(run.started_ms);
  const fact = (/** @type {string} */ name, /** @type {Words | null} */ words) =>
    words && el("li", "", `${name} `, el("code", "", expandable(label(words), pattern, 120)));
  const isCut = [run.argv, run.session, run.cwd, run.root].some((words) => words?.cut);
  return el(
    "header",
    "heading",
    el(
      "div",
      "title",
      el("h2", "", `Run ${run.id}`),
      badge(runEnding(run)),
      run.dry_run && badge({ label: "dry run: changes discarded", tone: "warn" }),
      run.collected && badge({ label: "collected", tone: "plain" }),
      run.abridged && badge({ label: "abridged", tone: "plain" }),
      el(
        "ul",
        "facts",
        el("li", "", `${day} ${time} UTC`),
        run.duration_ms !== null && el("li", "", duration(run.duration_ms)),
        run.calls > 0 && el("li", "", count(run.calls, "call")),
        fact("session", run.session),
        fact("in", run.cwd),
        fact("root", run.root),
      ),
    ),
    el("div", "command", expandable(runCommand(run), pattern, 1200, true)),
    isCut && note("Left out: the end of a long command or label.", `log ${run.id} --json`),
  );
}

/**
 * @param {Run} run
 * @param {Place} place
 */
function tabs(run, place) {
  const tab = (/** @type {string} */ id, /** @type {string} */ title, amount = "") => {
    const className = amount || id === "overview" ? "tab" : "tab faint";
    const anchor = link(place, { tab: id }, className, title, amount && el("small", "", amount));
    anchor.dataset.focus = id;
    if (place.tab === id) anchor.ariaCurrent = "page";
    return anchor;
  };
  const all = SECTIONS.map((section) => tab(section.id, section.title, section.amount(run)));
  const bar = el("nav", "tabs", tab("overview", "Overview"), ...all);
  bar.ariaLabel = "Sections";
  return bar;
}

/**
 * The first rows of each section that has anything to say.
 * @param {Run} run
 * @param {Place} place
 * @param {RegExp | null} pattern
 */
function overview(run, place, pattern) {
  const cards = SECTIONS.flatMap((section) => {
    const table = tableOf(section, run);
    const notes = section.notes(run).filter(Boolean);
    if (!table.length && !notes.length) return [];
    const length = Math.min(table.length, section.preview);
    const rest = table.length - length;
    return el(
      "section",
      `card ${section.id}`,
      el("h3", "", section.title, el("small", "", section.amount(run))),
      ...notes,
      ...Array.from({ length }, (_, row) => table.render(row, pattern)),
      rest > 0 && link(place, { tab: section.id }, "rest", count(rest, "more row")),
    );
  });
  const nothing = el("p", "empty", "The run made no calls and changed no file.");
  return cards.length ? el("div", "cards", ...cards) : nothing;
}

/**
 * @param {Section} section
 * @param {Run} run
 * @param {Place} place
 * @param {RegExp | null} pattern
 */
function sectionPage(section, run, place, pattern) {
  const table = tableOf(section, run);
  const notes = section.notes(run).filter(Boolean);
  if (!table.length && !notes.length) return el("p", "empty", section.empty);
  const matches = pattern && matchingRows(table, pattern);
  const only = place.only ? matches : null;
  const { items, pager } = paged(
    place,
    (only ?? table).length,
    ROWS_PER_PAGE,
    only ? 0 : place.row,
  );
  const onPage = items.map((item) => (only ? only[item] : item));
  const withHeadings = new Set(onPage.flatMap((row) => [table.heading?.(row) ?? row, row]));
  const rows = [...withHeadings].map((row) => {
    const element = table.render(row, pattern);
    if (row === place.row) element.id = "wanted";
    return element;
  });
  const toggle = link(place, { only: !only }, "", only ? "Show all rows" : "Show only those");
  toggle.dataset.focus = "only";
  const found = matches && `${count(matches.length, "row matches", "rows match")}. `;
  const filter = found && el("p", "matches", found, (matches.length > 0 || !!only) && toggle);
  return el("section", `card ${section.id}`, ...notes, filter, pager(), ...rows, pager());
}

/**
 * @param {Run} run
 * @param {Place} place
 * @param {RegExp | null} pattern
 * @returns {Child[]}
 */
function runPanel(run, place, pattern) {
  const back = pattern && link(place, { tab: "search" }, "back", "← All matches");
  if (run.exit_code === null && run.calls === 0) {
    const why =
      run.state === "running"
        ? "The run had not ended when this report was made, so none of it was on the tape yet."
        : "The host died or failed during this run. None of its calls or changes were kept.";
    return [back, runHeading(run, pattern), el("p", "empty", why)];
  }
  const section = SECTIONS.find(({ id }) => id === place.tab);
  const body = section ? sectionPage(section, run, place, pattern) : overview(run, place, pattern);
  const partial =
    run.exit_code === null &&
    note("This run had not ended. It is shown up to its last write to a provider.");
  return [back, runHeading(run, pattern), partial, tabs(run, place), body];
}
