// Sorts and filters what is already on the page. It never writes markup.
// The controls are kept in the address, so that a view can be linked to, and Back and Reload return to it.
"use strict";

const MOST_HIGHLIGHTS = 8;
const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const team = /** @type {HTMLSelectElement} */ (document.getElementById("team"));
const show = /** @type {HTMLSelectElement} */ (document.getElementById("show"));
const theme = /** @type {HTMLSelectElement} */ (document.getElementById("theme"));
const controls = [team, show, search, theme];
const names = new Intl.Collator(undefined, { numeric: true });
const heading = all(document, "h1")[0].textContent;

/**
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
function all(parent, selector) {
  return /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(selector)]);
}

/**
 * @param {string | undefined} list words with spaces between them
 * @param {string} word
 * @returns {boolean}
 */
function has(list, word) {
  return (list ?? "").split(" ").includes(word);
}

/**
 * @param {HTMLElement} element
 * @returns {boolean}
 */
function isOfChosenTeam(element) {
  return team.selectedIndex < 1 || has(element.dataset.teams, String(team.selectedIndex));
}

/**
 * A word is matched whole wherever some row has it whole, so that `team-1` does not bring `team-10`.
 * @param {string} word
 * @param {string[]} texts
 * @returns {(text: string) => boolean}
 */
function matcherFor(word, texts) {
  const whole = new RegExp(`(?<![a-z0-9])${word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}(?![a-z0-9])`);
  return texts.some((text) => whole.test(text)) ? (text) => whole.test(text) : (text) => text.includes(word);
}

/** @returns {void} */
function filterRows() {
  const texts = all(document, ".row").filter(isOfChosenTeam).map((row) => row.dataset.search ?? "");
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const matchers = words.map((word) => matcherFor(word, texts));
  for (const list of all(document, ".list")) {
    const rows = all(list, ".row").filter(isOfChosenTeam);
    for (const row of rows) {
      const hasFlag = !show.value || has(row.dataset.flags, show.value);
      row.hidden = !(hasFlag && matchers.every((matches) => matches(row.dataset.search ?? "")));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    all(list, "output")[0].textContent = shown === rows.length ? `${shown}` : `${shown} of ${rows.length}`;
    all(list, ".nothing")[0].hidden = shown > 0;
  }
}

/**
 * Counts the chosen team's highlights, or else its rows, and shows the first few.
 * @param {HTMLElement} tile
 * @returns {void}
 */
function recount(tile) {
  const flag = tile.dataset.flag ?? "";
  const panel = document.getElementById(flag);
  const counted = panel ? all(panel, ".lines > div") : all(document, `.row[data-flags~="${flag}"]`);
  const own = counted.filter(isOfChosenTeam);
  const isPartial = "partial" in tile.dataset;
  all(tile, "b")[0].textContent = isPartial ? (own.length ? `${own.length}+` : "?") : `${own.length}`;
  tile.dataset.count = String(own.length);
  tile.ariaPressed = String(flag === show.value);
  if (!panel) return;
  for (const line of own.slice(MOST_HIGHLIGHTS)) line.hidden = true;
  for (const none of all(panel, ".none")) none.hidden = own.length > 0;
  const more = all(panel, ".more")[0];
  more.hidden = own.length <= MOST_HIGHLIGHTS;
  more.textContent = `and ${own.length - MOST_HIGHLIGHTS} more below`;
}

/** @returns {void} */
function render() {
  for (const element of all(document, "[data-teams]")) element.hidden = !isOfChosenTeam(element);
  for (const notices of all(document, "#notices")) notices.hidden = all(notices, "li:not([hidden])").length === 0;
  const title = team.value ? `${heading}: ${team.value}` : `${heading}`;
  all(document, "h1")[0].textContent = title;
  document.title = `${title}, ${document.body.dataset.date}`;
  document.documentElement.style.colorScheme = theme.value;
  all(document, ".tile").forEach(recount);
  filterRows();
}

/**
 * A team's view shows its quotas at once, also in print.
 * @returns {void}
 */
function openChosenTeam() {
  if (!team.value) return;
  for (const row of all(document, ".row").filter(isOfChosenTeam)) row.toggleAttribute("open", true);
}

/** @returns {void} */
function readAddress() {
  const state = new URLSearchParams(location.hash.slice(1));
  const teamBefore = team.value;
  for (const control of controls) {
    control.value = state.get(control.id) ?? "";
    if (control instanceof HTMLSelectElement && control.selectedIndex < 0) control.selectedIndex = 0;
  }
  // The address of a team that is not on this page finds what is named like it, and not every team.
  if (!team.hidden && !team.value) search.value ||= state.get("team") ?? "";
  render();
  if (team.value !== teamBefore) openChosenTeam();
}

/**
 * @param {"pushState" | "replaceState"} how
 * @returns {void}
 */
function writeAddress(how) {
  const set = controls.filter((control) => control.value).map((control) => [control.id, control.value]);
  history[how](null, "", `#${new URLSearchParams(set)}`);
  render();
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

search.addEventListener("input", () => writeAddress("replaceState"));
theme.addEventListener("change", () => writeAddress("replaceState"));
show.addEventListener("change", () => writeAddress("pushState"));
team.addEventListener("change", () => {
  writeAddress("pushState");
  openChosenTeam();
});
for (const tile of all(document, ".tile")) {
  tile.addEventListener("click", () => {
    show.value = show.value === tile.dataset.flag ? "" : (tile.dataset.flag ?? "");
    writeAddress("pushState");
    if (show.value) document.getElementById("lists")?.scrollIntoView();
  });
}
for (const list of all(document, ".list")) {
  for (const column of all(list, "[data-sort]")) column.addEventListener("click", () => sort(list, column));
}
addEventListener("hashchange", readAddress);
addEventListener("pageshow", readAddress);
readAddress();
