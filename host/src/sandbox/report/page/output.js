// The sections that show a run's output streams.

/**
 * @param {"stdout" | "stderr"} id
 * @param {string} title
 * @returns {Section}
 */
function outputSection(id, title) {
  return {
    id,
    title,
    empty: "The run wrote nothing here.",
    preview: 12,
    amount: (run) => (run[id].size ? size(run[id].size) : ""),
    notes(run) {
      const { size: whole, left_out } = run[id];
      if (run.calls_problem) return [callsProblem(run)];
      if (!whole) return [];
      if (run.collected)
        return [
          note(`The run was collected by tapebox gc, so its ${count(whole, "byte")} are gone.`),
        ];
      const middle = `the middle ${number(left_out)} of ${count(whole, "byte")}`;
      return [
        run.output_problem && note(`The output cannot be read: ${run.output_problem}.`, "check"),
        left_out > 0 && note(`Left out: ${middle}.`, `replay ${run.id}`),
      ];
    },
    mayMatch: (run, pattern) => pattern.test(run[id].head) || pattern.test(run[id].tail),
    table(run) {
      const { head, left_out, tail } = run[id];
      const start = lines(head);
      const all = left_out ? start.concat("", lines(tail)) : start;
      // Lines after the gap have no known number, so they count back from the end.
      const numbered = (/** @type {number} */ row) =>
        row < start.length ? String(row + 1) : `−${all.length - row}`;
      return {
        length: all.length,
        text: (row) => all[row],
        where: (row) => `line ${numbered(row)}`,
        render(row, pattern) {
          if (row === start.length)
            return el("div", "row gap", `${count(left_out, "byte")} left out`);
          const gutter = el("span", "gutter", numbered(row));
          return el("div", "row line", gutter, expandable(all[row], pattern));
        },
      };
    },
  };
}
