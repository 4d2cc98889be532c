// The section that shows the files and keys that a run read, wrote and changed.

/**
 * One entry for each path and key, with those that were written first.
 * @param {Run} run
 */
function fileEntries(run) {
  /** @typedef {{name: string, tag: string, did: string[]}} Entry */
  /** @type {{paths: Map<string, Entry>, keys: Map<string, Entry>}} */
  const { paths, keys } = { paths: new Map(), keys: new Map() };
  // A changed directory's name ends in a slash, and calls name it without.
  for (const [name, tag] of run.changes.list) {
    paths.set(name.replace(/(.)\/$/, "$1"), { name, tag, did: [] });
  }
  /**
   * @param {Map<string, Entry>} entries
   * @param {[string, Use][]} uses
   * @param {string} tag
   */
  const add = (entries, uses, tag) => {
    for (const [name, { did, bytes = 0 }] of uses) {
      const entry = entries.get(name) ?? { name, tag, did: [] };
      entries.set(name, entry);
      const verbs = did.includes("wrote") ? did.filter((verb) => verb !== "opened") : did;
      const moved = (/** @type {string} */ verb) => verb === "read" || verb === "wrote";
      entry.did.unshift(...verbs.map((verb) => (moved(verb) ? `${verb} ${size(bytes)}` : verb)));
    }
  };
  add(paths, run.written.paths, "written");
  const written = paths.size;
  add(paths, run.read.paths, "read");
  add(keys, run.written.keys, "key");
  add(keys, run.read.keys, "key");
  const all = [...paths.values()];
  return all.slice(0, written).concat([...keys.values()], all.slice(written));
}

/** @type {Section} */
const FILES = {
  id: "files",
  title: "Files",
  empty: "The run read and wrote no file or key.",
  preview: 8,
  amount(run) {
    const { length } = tableOf(this, run);
    const isCut = run.read.left_out + run.written.left_out + run.changes.left_out > 0;
    return length || isCut ? number(length) + (isCut ? "+" : "") : "";
  },
  notes(run) {
    const unlisted = (/** @type {Uses} */ { left_out }, /** @type {string} */ verb) =>
      left_out > 0 &&
      note(
        `Left out: ${count(left_out, "call")} that ${verb} further files or keys.`,
        `trace ${run.id}`,
      );
    const { left_out } = run.changes;
    return [
      callsProblem(run),
      left_out > 0 &&
        note(`Left out: ${count(left_out, "changed path")}.`, `diff ${run.id} --name-status`),
      unlisted(run.written, "wrote"),
      unlisted(run.read, "read"),
    ];
  },
  table(run) {
    const entries = fileEntries(run);
    return {
      length: entries.length,
      text: (row) => entries[row].name,
      where: (row) => entries[row].tag,
      render(row, pattern) {
        const { name, tag, did } = entries[row];
        const detail = el("span", "detail faint", did.join(", "));
        return el(
          "div",
          "row entry",
          el("span", `tag ${tag}`, tag),
          expandable(name, pattern),
          detail,
        );
      },
    };
  },
};
