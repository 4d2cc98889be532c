// Numbers, times, commands and endings as words.

const NUMBERS = new Intl.NumberFormat("en-US");

/** @type {Record<number, string>} */
const SIGNALS = { 1: "HUP", 2: "INT", 3: "QUIT", 6: "ABRT", 9: "KILL", 13: "PIPE", 15: "TERM" };

/** @param {number} value */
function number(value) {
  return NUMBERS.format(value);
}

/**
 * @param {number} value
 * @param {string} noun
 * @param {string} plural
 */
function count(value, noun, plural = `${noun}s`) {
  return `${number(value)} ${value === 1 ? noun : plural}`;
}

/** @param {number} bytes */
function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return power ? `${(bytes / 1024 ** power).toFixed(1)} ${" KMGT"[power]}iB` : `${bytes} B`;
}

/** @param {number} ms */
function duration(ms) {
  if (ms < 1000) return `${ms} ms`;
  if (ms < 120e3) return `${(ms / 1000).toFixed(1)} s`;
  if (ms < 7200e3) return `${Math.round(ms / 60e3)} min`;
  return ms < 172800e3 ? `${Math.round(ms / 3600e3)} h` : `${Math.round(ms / 86400e3)} days`;
}

/**
 * In UTC, like `tapebox log`.
 * @param {number} ms
 */
function moment(ms) {
  const iso = new Date(ms).toJSON() ?? "";
  return { day: iso.slice(0, 10), time: iso.slice(11, 19) };
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} amount
 */
function sum(items, amount) {
  return items.reduce((total, item) => total + amount(item), 0);
}

/**
 * A word as one would type it in a shell.
 * @param {string} word
 */
function quoted(word) {
  if (/^[\p{L}\p{N}_./=:,+@%-]+$/u.test(word)) return word;
  if (word.includes("'") && !/["$`\\]/.test(word)) return `"${word}"`;
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/** @param {Words} words */
function cutMark({ cut }) {
  return cut ? `… (${count(cut, "more byte")})` : "";
}

/** @param {Words} argv */
function commandLine(argv) {
  return argv.words.map(quoted).join(" ") + cutMark(argv);
}

/** @param {Words | null} words */
function label(words) {
  return words ? words.words.join(" ") + cutMark(words) : "";
}

/** @param {Words} argv */
function isScript({ words }) {
  return words.length === 3 && /^(ba)?sh$/.test(words[0]) && words[1] === "-c";
}

/**
 * What was typed: for `sh -c SCRIPT`, the script.
 * @param {Run} run
 */
function runCommand({ argv }) {
  return isScript(argv) ? argv.words[2] + cutMark(argv) : commandLine(argv);
}

/**
 * @param {Run} run
 * @returns {Ending}
 */
function runEnding({ state, exit_code }) {
  if (state === "exited") return { label: `exit ${exit_code}`, tone: exit_code ? "bad" : "good" };
  return { label: state.replace("_", " "), tone: state === "trapped" ? "bad" : "warn" };
}

/**
 * @param {Process} process
 * @returns {Ending}
 */
function processEnding({ end, code = 0 }) {
  switch (end) {
    case "exit":
      return { label: `exit ${code}`, tone: code ? "bad" : "good" };
    case "exec":
      return { label: "exec", tone: "plain" };
    case "signal": {
      const name = SIGNALS[code];
      // A writer whose reader has had enough is no failure.
      return {
        label: name ? `SIG${name}` : `signal ${code}`,
        tone: name === "PIPE" ? "plain" : "warn",
      };
    }
    case "trap":
    case "stack_overflow":
      return { label: end.replace("_", " "), tone: "bad" };
    default:
      return { label: end.replaceAll("_", " ") || "unknown", tone: "warn" };
  }
}

/** @param {string} text */
function lines(text) {
  const all = text.split("\n");
  if (!all.at(-1)) all.pop();
  return all;
}
