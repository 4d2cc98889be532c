// The section that shows a run's git patch.

/**
 * @typedef {object} DiffLine
 * @property {"file" | "about" | "hunk" | "added" | "deleted" | "same" | "gap"} kind
 * @property {string} text
 * @property {string} file
 * @property {number} [before] its number in the old file
 * @property {number} [after] its number in the new file
 */

/** @type {Record<string, string>} */
const C_ESCAPES = { a: "\x07", b: "\b", t: "\t", n: "\n", v: "\v", f: "\f", r: "\r" };

/**
 * Undoes git's quoting of a name.
 * @param {string} name
 */
function unquoted(name) {
  if (!name.startsWith('"')) return name;
  return name.slice(1, -1).replace(/(?:\\[0-7]{3})+|\\(.)/g, (octal, letter) => {
    if (letter) return C_ESCAPES[letter] ?? letter;
    const bytes = octal
      .split("\\")
      .slice(1)
      .map((digits) => Number.parseInt(digits, 8));
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(Uint8Array.from(bytes));
  });
}

/**
 * The path in the store that a patch is for, or the two of a rename.
 * @param {string[]} header
 */
function patchedName(header) {
  const [from, to] = ["rename from ", "rename to "].map((start) =>
    header.find((line) => line.startsWith(start))?.slice(start.length),
  );
  if (from && to) return `/${unquoted(from)} → /${unquoted(to)}`;
  // Both names are the same, so the space between them is in the middle.
  const names = header[0].slice("diff --git ".length);
  const middle = (names.length - 1) / 2;
  const [old, now] = [names.slice(0, middle), names.slice(middle + 1)].map(unquoted);
  return old.slice(1) === now.slice(1) ? now.slice(1) : names;
}

/**
 * The comments that a patch begins with, on what it cannot express.
 * @param {string} text
 * @returns {DiffLine[]}
 */
function commentLines(text) {
  const file = "Changes that a patch cannot express";
  /** @type {DiffLine[]} */
  const comments = lines(text).map((line) => ({ kind: "same", text: line.slice(2), file }));
  return [{ kind: "file", text: file, file }, ...comments];
}

/**
 * @param {string} text
 * @returns {DiffLine[]}
 */
function fileLines(text) {
  const all = lines(text);
  const firstHunk = all.findIndex((line) => line.startsWith("@@ "));
  const header = firstHunk < 0 ? all : all.slice(0, firstHunk);
  const file = patchedName(header);
  /** @type {DiffLine[]} */
  const rows = [{ kind: "file", text: file, file }];
  const about = header
    .filter((line) => !/^(diff|index|---|\+\+\+|rename|similarity) /.test(line))
    .map((line) => (line.startsWith("Binary files ") ? "binary contents, not shown" : line));
  if (about.length) rows.push({ kind: "about", text: about.join(", "), file });
  let [before, after] = [0, 0];
  for (const line of all.slice(header.length)) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    const text = line.slice(1);
    if (hunk) {
      [before, after] = [Number(hunk[1]), Number(hunk[2])];
      rows.push({ kind: "hunk", text: line, file });
    } else if (line[0] === "+") rows.push({ kind: "added", text, file, after: after++ });
    else if (line[0] === "-") rows.push({ kind: "deleted", text, file, before: before++ });
    else if (line[0] === "\\") rows.push({ kind: "about", text: text.trim(), file });
    else rows.push({ kind: "same", text, file, before: before++, after: after++ });
  }
  return rows;
}

/**
 * @param {Patch["files"][number]} patch
 * @returns {DiffLine[]}
 */
function diffLines({ text, left_out }) {
  const rows = text.startsWith("#") ? commentLines(text) : fileLines(text);
  if (left_out) rows.push({ kind: "gap", text: `${count(left_out, "line")} left out`, file: "" });
  return rows;
}

/** @param {Run} run */
function changesProblem(run) {
  if (run.collected) return note("The run was collected by tapebox gc, so its diff is gone.");
  const what = run.changes.patch.files.length ? "The rest of the diff" : "The diff";
  return run.changes_problem && note(`${what} cannot be shown: ${run.changes_problem}.`);
}

/** @type {Section} */
const DIFF = {
  id: "diff",
  title: "Diff",
  empty: "The run changed no file.",
  preview: 40,
  amount({ changes: { patch } }) {
    const files = sum(patch.files, ({ text }) => (text.startsWith("#") ? 0 : 1));
    if (patch.stopped) return `${number(files)}+ files`;
    return files ? count(files, "file") : patch.files.length ? "other" : "";
  },
  notes(run) {
    const { list, left_out, patch } = run.changes;
    const cut = patch.files.filter((file) => file.left_out);
    const lost = count(
      sum(cut, (file) => file.left_out ?? 0),
      "line",
    );
    const changed = count(list.length + left_out, "path");
    const stop = "Left out: the rest of the patch, after the last line here";
    return [
      changesProblem(run),
      cut.length > 0 &&
        note(`Left out: ${lost} of ${count(cut.length, "file")}.`, `diff ${run.id}`),
      patch.stopped && note(`${stop}. The run changed ${changed}.`, `diff ${run.id}`),
    ];
  },
  table(run) {
    const rows = run.changes.patch.files.flatMap(diffLines);
    let file = 0;
    const headings = rows.map(({ kind }, row) => {
      if (kind === "file") file = row;
      return file;
    });
    return {
      length: rows.length,
      heading: (row) => headings[row],
      text: (row) => rows[row].text,
      where(row) {
        const { kind, file, before, after } = rows[row];
        const line = after ?? before;
        return line
          ? `${kind === "same" ? "" : `${kind} `}${file.split("/").at(-1)}:${line}`
          : kind;
      },
      render(row, pattern) {
        const { kind, text, before, after } = rows[row];
        if (kind === "gap") return el("div", "row gap", text);
        if (kind === "file") return el("div", "row file", expandable(text, pattern));
        return el(
          "div",
          `row line ${kind}`,
          el("span", "gutter", before?.toString()),
          el("span", "gutter", after?.toString()),
          el("span", "sign", kind === "added" ? "+" : kind === "deleted" && "−"),
          expandable(text, pattern),
        );
      },
    };
  },
};
