// Search across all runs, and the panel of its results.

const RUNS_PER_PAGE = 25;
const MATCHES_PER_SECTION = 5;

/**
 * Matches the query as it stands, in either case.
 * @param {string} query
 */
function patternFor(query) {
  return query ? new RegExp(`(${query.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")})`, "iu") : null;
}

/**
 * @param {Table} table
 * @param {RegExp} pattern
 */
function matchingRows(table, pattern) {
  const rows = [];
  for (let row = 0; row < table.length; row++) {
    if (pattern.test(table.text(row))) rows.push(row);
  }
  return rows;
}

/**
 * @param {Run[]} runs
 * @param {RegExp} pattern
 * @returns {Found[]}
 */
function search(runs, pattern) {
  return runs.flatMap((run) => {
    const own = [runCommand(run), label(run.session), runEnding(run).label];
    const isOwn = own.some((text) => pattern.test(text));
    const sections = SECTIONS.flatMap((section) => {
      if (section.mayMatch?.(run, pattern) === false) return [];
      const rows = matchingRows(tableOf(section, run), pattern);
      // The first process is the run's own command, which heads its results.
      if (section === PROCESSES && rows[0] === 0 && isOwn) rows.shift();
      const first = rows.slice(0, MATCHES_PER_SECTION);
      return rows.length ? { section, count: rows.length, first } : [];
    });
    const total = Number(isOwn) + sum(sections, (found) => found.count);
    return total ? { run, count: total, sections } : [];
  });
}

/**
 * @param {Found} found
 * @param {Place} place
 * @param {RegExp} pattern
 */
function foundInRun({ run, sections }, place, pattern) {
  const rows = sections.flatMap(({ section, count: total, first }) => {
    const table = tableOf(section, run);
    const to = { run: run.id, tab: section.id };
    const hits = first.map((row) =>
      link(
        place,
        { ...to, row },
        "row entry hit",
        el("span", "tag", section.title),
        excerpt(table.text(row), pattern),
        el("span", "detail faint", visible(table.where?.(row) ?? "")),
      ),
    );
    const rest = `${number(total - first.length)} more in ${section.title}`;
    return [...hits, total > first.length && link(place, { ...to, only: true }, "rest", rest)];
  });
  const title = link(
    place,
    { run: run.id, tab: "overview" },
    "",
    `Run ${run.id}`,
    badge(runEnding(run)),
    excerpt(runCommand(run), pattern),
    run.session && el("small", "", excerpt(label(run.session), pattern, 80)),
  );
  return el("section", "card found", el("h3", "", title), ...rows);
}

/**
 * @param {Found[]} found
 * @param {Run[]} runs all that were searched
 * @param {Place} place
 * @param {RegExp} pattern
 * @returns {Child[]}
 */
function searchPanel(found, runs, place, pattern) {
  const total = sum(found, (inRun) => inRun.count);
  const title = `${count(total, "match", "matches")} in ${count(found.length, "run")}`;
  const partial = runs.filter(
    (run) =>
      run.abridged ||
      run.collected ||
      run.calls_problem ||
      run.output_problem ||
      run.changes_problem,
  );
  const examples =
    partial
      .slice(0, 10)
      .map((run) => run.id)
      .join(", ") + (partial.length > 10 ? ", …" : "");
  const unsearched = `Parts of ${count(partial.length, "run")} (${examples}) are not on this page, and were not searched.`;
  const { items, pager } = paged(place, found.length, RUNS_PER_PAGE);
  return [
    el(
      "header",
      "heading",
      el("h2", "", total ? title : "Nothing matches"),
      partial.length > 0 && note(unsearched),
    ),
    el(
      "div",
      "results",
      pager(),
      ...items.map((item) => foundInRun(found[item], place, pattern)),
      pager(),
    ),
  ];
}
