// What is shown is in the address, so that links, bookmarks and the back button work.

/** @returns {Place} */
function currentPlace() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const whole = (/** @type {string} */ name, /** @type {number} */ absent) => {
    const value = Number.parseInt(fields.get(name) ?? "", 10);
    return value >= 0 ? value : absent;
  };
  return {
    run: whole("run", 0),
    tab: fields.get("tab") ?? "overview",
    query: fields.get("q") ?? "",
    only: fields.has("only"),
    row: whole("row", -1),
    page: whole("page", 0),
  };
}

/**
 * The run, tab and query carry over from `from`.
 * @param {Place} from
 * @param {Partial<Place>} changes
 */
function address(from, changes) {
  const { run, tab, query, only, row, page } = {
    ...from,
    only: false,
    row: -1,
    page: 0,
    ...changes,
  };
  const fields = new URLSearchParams({ run: String(run), tab });
  if (query) fields.set("q", query);
  if (only) fields.set("only", "1");
  if (row >= 0) fields.set("row", String(row));
  if (page) fields.set("page", String(page));
  return `#${fields}`;
}

/**
 * @param {Place} from
 * @param {Partial<Place>} changes
 * @param {string} className
 * @param {Child[]} children
 */
function link(from, changes, className, ...children) {
  const anchor = el("a", className, ...children);
  anchor.href = address(from, changes);
  return anchor;
}

/**
 * One page of many items, and links to the other pages.
 * @param {Place} place
 * @param {number} length
 * @param {number} perPage
 * @param {number} wanted the item whose page to show, unless the place names a page
 */
function paged(place, length, perPage, wanted = 0) {
  const pages = Math.max(1, Math.ceil(length / perPage));
  const page = Math.min(pages, place.page || Math.floor(Math.max(0, wanted) / perPage) + 1);
  const start = (page - 1) * perPage;
  const end = Math.min(length, start + perPage);
  const step = (/** @type {string} */ name, /** @type {number} */ to) => {
    if (to < 1 || to > pages || to === page) return el("span", "step", name);
    const anchor = link(place, { only: place.only, page: to }, "step", name);
    anchor.dataset.focus = name;
    return anchor;
  };
  const pager = () =>
    pages > 1 &&
    el(
      "div",
      "pager",
      el("span", "range", `${number(start + 1)}–${number(end)} of ${number(length)}`),
      step("First", 1),
      step("Previous", page - 1),
      step("Next", page + 1),
      step("Last", pages),
    );
  return { items: Array.from({ length: end - start }, (_, index) => start + index), pager };
}
