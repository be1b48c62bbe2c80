// Sorts and filters rows that are already on the page. It never writes markup.
"use strict";

const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const show = /** @type {HTMLSelectElement} */ (document.getElementById("show"));
const theme = /** @type {HTMLSelectElement} */ (document.getElementById("theme"));
const names = new Intl.Collator(undefined, { numeric: true });

/**
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
function all(parent, selector) {
  return /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(selector)]);
}

/** @returns {void} */
function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const list of all(document, ".list")) {
    const rows = all(list, ".row");
    for (const row of rows) {
      const { search: text = "", flags = "" } = row.dataset;
      row.hidden = !(flags.includes(show.value) && words.every((word) => text.includes(word)));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    all(list, "output")[0].textContent = shown === rows.length ? `${shown}` : `${shown} of ${rows.length}`;
    all(list, ".nothing")[0].hidden = shown > 0;
  }
  for (const tile of all(document, ".tile")) tile.ariaPressed = String(tile.dataset.flag === show.value);
}

/**
 * Numbers sort largest first and names from A; a second click turns the order round.
 * @param {HTMLElement} list
 * @param {HTMLElement} column
 * @returns {void}
 */
function sort(list, column) {
  const key = column.dataset.sort ?? "";
  const byName = "text" in column.dataset;
  const ascending = column.dataset.order ? column.dataset.order === "descending" : byName;
  for (const other of all(list, "[data-order]")) delete other.dataset.order;
  column.dataset.order = ascending ? "ascending" : "descending";
  const rows = all(list, ".row").map((row) => ({ row, value: row.dataset[key] ?? "" }));
  const direction = ascending ? 1 : -1;
  rows.sort((a, b) => direction * (byName ? names.compare(a.value, b.value) : Number(a.value) - Number(b.value)));
  list.append(...rows.map(({ row }) => row));
}

search.addEventListener("input", filter);
show.addEventListener("change", filter);
theme.addEventListener("change", () => (document.documentElement.style.colorScheme = theme.value));
for (const tile of all(document, ".tile")) {
  tile.addEventListener("click", () => {
    show.value = show.value === tile.dataset.flag ? "" : (tile.dataset.flag ?? "");
    filter();
    if (show.value) document.getElementById("lists")?.scrollIntoView();
  });
}
for (const list of all(document, ".list")) {
  for (const column of all(list, "[data-sort]")) column.addEventListener("click", () => sort(list, column));
}
filter();
