// Making elements. Every text of the store reaches the page through `visible`, as text nodes.

/** Controls, bytes that are not UTF-8, and what hides or reorders text. Emoji keep their selector. */
const UNSEEN = /((?:(?!\t|\ufe0f)[\p{Cc}\p{Cs}\p{Cf}\p{Zl}\p{Zp}\p{DI}])+)/u;
/** The characters of a row that are shown at first, and those that each click adds. */
const CLAMP = 400;
const MORE = 20_000;
/** How much is shown before a match that lies past the clamp. */
const LEAD = 60;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
function el(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  fill(element, ...children);
  return element;
}

/**
 * @param {Element} element
 * @param {Child[]} children
 */
function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => child || []));
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} character */
function escaped(character) {
  const code = character.codePointAt(0) ?? 0;
  if (character === "\n") return "\\n";
  if (character === "\r") return "\\r";
  const isByte = code < 0x80 || (code >= 0xdc80 && code <= 0xdcff);
  return isByte ? `\\x${(code & 0xff).toString(16).padStart(2, "0")}` : `\\u{${code.toString(16)}}`;
}

/**
 * The text, with what could not be seen written out and set apart.
 * @param {string} text
 */
function visible(text, keepNewlines = false) {
  const fragment = document.createDocumentFragment();
  for (const [number, line] of (keepNewlines ? text.split("\n") : [text]).entries()) {
    if (number) fragment.append("\n");
    for (const [index, part] of line.split(UNSEEN).entries()) {
      fragment.append(index % 2 ? el("span", "escape", [...part].map(escaped).join("")) : part);
    }
  }
  return fragment;
}

/**
 * @param {string} text
 * @param {RegExp | null} pattern has one group, which is all of it
 */
function marked(text, pattern, keepNewlines = false) {
  const fragment = document.createDocumentFragment();
  for (const [index, part] of (pattern ? text.split(pattern) : [text]).entries()) {
    const shown = visible(part, keepNewlines);
    fragment.append(index % 2 ? el("mark", "", shown) : shown);
  }
  return fragment;
}

/**
 * The nearest index that is inside the text and not inside a character.
 * @param {string} text
 * @param {number} index
 */
function boundary(text, index) {
  const inside = Math.max(0, Math.min(text.length, index));
  return (text.codePointAt(inside - 1) ?? 0) > 0xffff ? inside + 1 : inside;
}

/**
 * The part of a text to show: its start, or else its first match.
 * @param {string} text
 * @param {RegExp | null} pattern
 * @param {number} length
 */
function excerptRange(text, pattern, length) {
  const match = pattern && text.length > length ? text.search(pattern) : -1;
  const start = boundary(text, match > length - LEAD ? match - LEAD : 0);
  return [start, boundary(text, start + length)];
}

/**
 * A short piece of a text, where the whole is a click away.
 * @param {string} text
 * @param {RegExp | null} pattern
 */
function excerpt(text, pattern, length = 160) {
  const [start, end] = excerptRange(text, pattern, length);
  const shown = marked(text.slice(start, end), pattern);
  return el("span", "text", start > 0 && "…", shown, end < text.length && "…");
}

/**
 * A text of any length, with buttons that show the rest.
 * @param {string} text
 * @param {RegExp | null} pattern
 */
function expandable(text, pattern, length = CLAMP, keepNewlines = false) {
  const element = el("span", "text");
  /**
   * @param {number} start
   * @param {number} end
   */
  const show = (start, end) => {
    /**
     * @param {string} side
     * @param {number} hidden
     * @param {() => void} widen
     */
    const button = (side, hidden, widen) => {
      const more = el("button", `more ${side}`, count(hidden, `${side} character`));
      more.addEventListener("click", () => {
        widen();
        element.tabIndex = -1;
        const next = /** @type {HTMLElement | null} */ (element.querySelector(`button.${side}`));
        (next ?? element).focus({ preventScroll: true });
      });
      return hidden > 0 && more;
    };
    fill(
      element,
      button("earlier", start, () => show(boundary(text, start - MORE), end)),
      marked(text.slice(start, end), pattern, keepNewlines),
      button("further", text.length - end, () => show(start, boundary(text, end + MORE))),
    );
  };
  const [start, end] = excerptRange(text, pattern, length);
  show(start, end);
  return element;
}

/** @param {Ending} ending */
function badge({ label, tone }) {
  return el("span", `badge ${tone}`, visible(label));
}

/**
 * Says what the page lacks, and which command shows it.
 * @param {string} message
 * @param {string} [command] without `tapebox`
 */
function note(message, command) {
  const how = command ? [" See ", el("code", "", `tapebox ${command}`)] : [];
  return el("p", "note", visible(message), ...how);
}

/** @param {Run} run */
function callsProblem(run) {
  return run.calls_problem && note(`Not all calls could be read: ${run.calls_problem}.`, "check");
}
