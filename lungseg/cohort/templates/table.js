// Only one page of rows exists at a time, so only its pictures are loaded. Text is never parsed as markup.
const PAGE_ROWS = 50;
const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child != null && child !== ""));
  return made;
}

const small = (text) => text && element("small", {}, text);
const figure = (field, heading, digits) =>
  ({ field, heading, className: "number", cell: (c) => [c[field]?.toFixed(digits)] });

function picture(c) {
  if (c.risk == null) return [];
  const source = `cases/${encodeURIComponent(c.case)}/overview.png`;
  const image = element("img", { src: source, alt: `Overview of ${c.case}`, loading: "lazy" });
  image.onerror = () => image.parentNode.replaceWith(small("No picture"));
  return [element("a", { href: source, target: "_blank" }, image)];
}

function statusCell(c) {
  const label = c.needs_review ? element("span", { className: "flagged" }, "▲ needs review")
    : element("span", { className: c.status === "failed" ? "failed" : "" }, c.status);
  return [label, small(c.reviewer), small(c.comment)];
}

const COLUMNS = [
  { field: "case", heading: "Case", className: "case", cell: (c) => [c.case, small(c.scan), small(c.columns)] },
  { heading: "Overview", className: "", cell: picture },
  { field: "status", heading: "Status", className: "status", cell: statusCell },
  figure("risk", "Risk", 2),
  { heading: "Reasons", className: "", cell: (c) => [element("ul", {}, ...c.reasons.map((r) => element("li", {}, r)))] },
  figure("volume_ml", "Both, ml", 0),
  figure("right_ml", "Right, ml", 0),
  figure("left_ml", "Left, ml", 0),
  figure("mean_hu", "Mean HU", 0),
  figure("effusion_ml", "Effusion, ml", 0),
];
const FILTERS = new Map([["all", () => true], ["needs review", (c) => c.needs_review]]);
for (const status of new Set(CASES.map((c) => c.status))) {
  FILTERS.set(status === "done" ? "done, not flagged" : status, (c) => c.status === status && !c.needs_review);
}
CASES.forEach((c, row) => {
  if (NAMES[row]?.case === c.case) Object.assign(c, NAMES[row]);
  c.text = [c.case, c.scan, c.columns, c.reviewer, c.comment, ...c.reasons].join(" ").toLowerCase();
});
const view = { field: "risk", descending: true, first: 0, cases: [] };

function compare(a, b) {
  const left = a[view.field], right = b[view.field];
  if (left == null || right == null) return (left == null) - (right == null);
  return ((left > right) - (left < right)) * (view.descending ? -1 : 1);
}

function showRows(first) {
  view.first = first;
  const shown = view.cases.slice(first, first + PAGE_ROWS);
  byId("rows").replaceChildren(...shown.map((c) =>
    element("tr", {}, ...COLUMNS.map(({ className, cell }) => element("td", { className }, ...cell(c))))));
  byId("range").textContent = shown.length ? `${first + 1} to ${first + shown.length} of ${view.cases.length}` : "No match";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE_ROWS >= view.cases.length;
}

function showCases() {
  const words = byId("search").value.trim().toLowerCase(), passes = FILTERS.get(byId("show").value);
  view.cases = CASES.filter((c) => passes(c) && c.text.includes(words)).sort(compare);
  COLUMNS.forEach(({ field }, i) => byId("headings").children[i].setAttribute(
    "aria-sort", field !== view.field ? "none" : view.descending ? "descending" : "ascending"));
  showRows(0);
}

function sortBy({ field, className }) {
  view.descending = field === view.field ? !view.descending : className === "number";
  view.field = field;
  showCases();
}

function showPlots() {
  drawPlots(CASES, (picked) => {
    byId("show").value = "all";
    byId("search").value = picked.case;
    showCases();
  });
}

const counts = [...FILTERS].slice(1).map(([name, passes]) => `${name}: ${CASES.filter(passes).length}`);
byId("summary").textContent = [`${CASES.length} scan${CASES.length === 1 ? "" : "s"}`, ...counts].join("  ·  ");
byId("show").append(...[...FILTERS.keys()].map((name) => element("option", {}, name)));
byId("headings").append(...COLUMNS.map((column) => element("th", { className: column.className },
  column.field ? element("button", { onclick: () => sortBy(column) }, column.heading) : column.heading)));
byId("search").oninput = byId("show").onchange = showCases;
byId("previous").onclick = () => showRows(view.first - PAGE_ROWS);
byId("next").onclick = () => showRows(view.first + PAGE_ROWS);
window.onresize = showPlots;
showCases();
showPlots();
