// The section that shows a run's failed calls.

/**
 * What programs that work well also meet: looking along PATH, and probing descriptors and streams.
 * @param {Failure} failure
 */
function isRoutine({ call, errno, subject }) {
  const isLookup = /^(stat|spawn|exec)$/.test(call) && subject.startsWith("/usr/local/bin/");
  if (errno === "ENOENT") return isLookup;
  return call === "preopen" || errno === "EAGAIN" || errno === "ESPIPE";
}

/** @type {Section} */
const FAILURES = {
  id: "failures",
  title: "Failed calls",
  empty: "No call failed.",
  preview: 6,
  amount({ failures: { list, left_out } }) {
    const total = left_out + sum(list, (failure) => failure.count);
    return total ? number(total) : "";
  },
  notes(run) {
    const { left_out } = run.failures;
    const lost = `Left out: ${count(left_out, "failed call")} unlike those here.`;
    return [callsProblem(run), left_out > 0 && note(lost, `trace ${run.id} --failed`)];
  },
  table({ failures }) {
    const list = failures.list.toSorted((a, b) => Number(isRoutine(a)) - Number(isRoutine(b)));
    return {
      length: list.length,
      text: (row) =>
        `${list[row].errno} ${list[row].call} ${list[row].subject} — ${list[row].meaning}`,
      where: (row) => `call ${list[row].first}`,
      render(row, pattern) {
        const { errno, call, subject, meaning, count: times, first, pid } = list[row];
        const when = `${times > 1 ? "first at " : ""}call ${first}, pid ${pid}`;
        return el(
          "div",
          isRoutine(list[row]) ? "row entry routine" : "row entry",
          el("span", "tag errno", marked(errno, pattern)),
          el(
            "span",
            "text",
            el("b", "", marked(call, pattern)),
            " ",
            expandable(subject, pattern),
            times > 1 && el("span", "times", `×${number(times)}`),
          ),
          el("span", "detail faint", marked(meaning, pattern), el("span", "when", ` · ${when}`)),
        );
      },
    };
  },
};
