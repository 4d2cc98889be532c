// The section that shows a run's process tree.

const MAX_INDENT = 12;

/**
 * @param {Run} run
 * @param {Process} process
 */
function processName(run, process) {
  if (process.parent !== undefined) return process.argv ? commandLine(process.argv) : "(subshell)";
  // The script stands in the run's heading.
  return isScript(run.argv) ? `${run.argv.words[0]} -c …` : commandLine(run.argv);
}

/**
 * Each process after its parent, with its depth.
 * @param {Process[]} list
 */
function treeOrder(list) {
  /** @type {number[][]} */
  const children = list.map(() => []);
  for (const [index, { parent }] of list.entries()) {
    if (parent !== undefined) children[parent].push(index);
  }
  const order = [];
  const stack = list.length ? [{ index: 0, depth: 0 }] : [];
  for (let next = stack.pop(); next; next = stack.pop()) {
    order.push({ process: list[next.index], depth: next.depth });
    for (const index of children[next.index].reverse())
      stack.push({ index, depth: next.depth + 1 });
  }
  return order;
}

/** @type {Section} */
const PROCESSES = {
  id: "processes",
  title: "Processes",
  empty: "The run executed no wasm.",
  preview: 10,
  amount({ processes: { list, left_out } }) {
    return list.length ? number(list.length + left_out) : "";
  },
  notes(run) {
    const { list, left_out, left_out_failed } = run.processes;
    const trace = `trace ${run.id} --call spawn,exec,fork,exit`;
    const cut = sum(list, (process) => (process.argv?.cut ? 1 : 0));
    const lost = count(left_out, "process", "processes");
    return [
      callsProblem(run),
      left_out > 0 &&
        note(`Left out: ${lost}, of which ${number(left_out_failed)} did not exit with 0.`, trace),
      cut > 0 && note(`Left out: the end of ${count(cut, "long command")}.`, trace),
    ];
  },
  table(run) {
    const order = treeOrder(run.processes.list);
    return {
      length: order.length,
      text(row) {
        const { process } = order[row];
        const message = process.message ? `: ${process.message}` : "";
        return `${processName(run, process)} — ${processEnding(process).label}${message}`;
      },
      where: (row) => `pid ${order[row].process.pid}`,
      render(row, pattern) {
        const { process, depth } = order[row];
        const isFork = depth > 0 && !process.argv;
        const name = el(
          "span",
          `name${depth ? " child" : ""}${isFork ? " faint" : ""}`,
          depth > MAX_INDENT && el("span", "faint", `depth ${number(depth)} `),
          expandable(processName(run, process), pattern),
          process.message &&
            el("span", "message", expandable(process.message, pattern, CLAMP, true)),
        );
        name.style.setProperty("--depth", String(Math.min(depth, MAX_INDENT)));
        const bar = el("span", "");
        bar.style.left = `${(100 * (process.first - 1)) / run.calls}%`;
        bar.style.width = `${(100 * Math.max(0, process.last - process.first + 1)) / run.calls}%`;
        const span = el("span", "span", bar);
        span.title = `From call ${number(process.first)} to call ${number(process.last)} of the run`;
        return el(
          "div",
          "row process",
          el("span", "gutter", String(process.pid)),
          name,
          span,
          el("span", "calls faint", count(process.calls, "call")),
          badge(processEnding(process)),
        );
      },
    };
  },
};
