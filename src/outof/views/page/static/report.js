// The table of a report, and the row that a reader chooses. Text only ever goes in as textContent.

const [PAGE, PRINTED, MOST_PRINTED] = [25, 100, 1000];
// The pixels that a chart needs beside its plot.
const MARGIN = 20;
const COLUMNS = DATA.columns.map((column, at) => ({ ...column, at }));
const SHOWN = COLUMNS.filter(({ seen }) => seen !== "chosen");
const folded = (text) => text.normalize("NFKD").replace(/[\p{M}\p{Cf}]/gu, "").toLowerCase();
const entries = ROWS.map(([row, cells, order, belief, flagged]) => ({ row, cells, order, belief, flagged }));
const byRow = new Map(entries.map((entry) => [entry.row, entry]));
const state = { sorted: entries, column: null, sign: 1, most: PAGE, isPrinting: false };
let densityView;

function element(name, text, className = "") {
  return Object.assign(document.createElement(name), { textContent: text, className });
}

// Only a run of letters longer than any common word may be broken, to leave room for the figures.
function classOf(column, text) {
  const kind = column.number && !column.key ? "number" : "words";
  return `${column.seen} ${kind} ${column.key ? "key" : ""} ${/[^\s-]{15}/.test(text) ? "unbroken" : ""}`;
}

// Words and numbers, the latter without their thousands' commas.
const wordsOf = (text) => folded(text).replace(/(?<=\d),(?=\d{3})/g, "").match(/\d+\.\d+|[\p{L}\p{N}]+/gu) ?? [];

// 0 for a whole word of a label, 1 for a figure, 2 for a part of a label, and Infinity for no match.
function distance(entry, term, words) {
  if (!entry.labels) {
    const textOf = (columns) => columns.map(({ at }) => entry.cells[at]).join("\n");
    entry.text = folded(textOf(COLUMNS.filter(({ key, number }) => key || !number)));
    entry.labels = wordsOf(entry.text);
    entry.figures = wordsOf(textOf(SHOWN.filter(({ number }) => number)));
  }
  const holds = (own) => words.length > 0 && words.every((word) => own.includes(word));
  if (entry.text.includes(term)) return holds(entry.labels) ? 0 : 2;
  return /^[\d.,%]+$/.test(term) && holds(entry.figures) ? 1 : Infinity;
}

// The closest matches come first, unless the reader has chosen an order.
function found() {
  const terms = folded(byId("search").value).split(/\s+/).filter(Boolean);
  if (!terms.length) return state.sorted;
  const sought = terms.map((term) => [term, wordsOf(term)]);
  const sum = (entry) => sought.reduce((total, [term, words]) => total + distance(entry, term, words), 0);
  const matches = state.sorted.map((entry) => [sum(entry), entry]).filter(([far]) => far < Infinity);
  return (state.column ? matches : matches.sort(([x], [y]) => x - y)).map(([, entry]) => entry);
}

// Paper has no button for more rows, so it gets the flagged ones wherever they stand.
function visible(rows) {
  if (!state.isPrinting) return rows.slice(0, state.most);
  const first = Math.max(state.most, PRINTED);
  return rows.filter(({ flagged }, at) => at < first || flagged).slice(0, Math.max(first, MOST_PRINTED));
}

function tally(shown, rows) {
  if (!rows.length) return DATA.noMatch;
  if (!state.isPrinting) return `Showing ${grouped(shown.length)} of ${grouped(rows.length)}.`;
  const flagged = shown.filter(({ flagged }) => flagged).length;
  const flags = flagged === DATA.flags ? "every flagged row" : `${grouped(flagged)} of the ${grouped(DATA.flags)} flagged`;
  return `Printed: ${grouped(shown.length)} of ${grouped(DATA.size)} rows${DATA.flags ? `, with ${flags}` : ""}.`;
}

const cell = (column, text) => element("td", text, classOf(column, text));

function showRows() {
  const rows = found();
  const shown = visible(rows);
  const lines = shown.map((entry) => {
    const line = document.createElement("tr");
    line.append(...SHOWN.map((column) => cell(column, entry.cells[column.at])));
    line.tabIndex = 0;
    line.onclick = () => choose(entry);
    line.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      // Or the same key would press the dialog's button.
      event.preventDefault();
      choose(entry);
    };
    return line;
  });
  byId("rows").tBodies[0].replaceChildren(...lines);
  byId("shown").textContent = tally(shown, rows);
  byId("more").hidden = lines.length === rows.length;
  fitTable();
}

// A table that is too wide gets smaller type. If that is not enough, a row's keys stand one above another.
function fitTable() {
  const table = byId("rows");
  table.className = "";
  for (const step of ["tight", "stacked"]) {
    if (table.offsetWidth > table.parentNode.clientWidth) table.classList.add(step);
  }
}

// Numbers start with the highest and words from A. Empty cells are last either way.
function sortBy(column, heading) {
  state.sign = state.column === column ? -state.sign : column.number && !column.key ? -1 : 1;
  state.column = column;
  const { at, number } = column;
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  const isEmpty = (entry) => (number ? !entry.order[at] : !entry.cells[at]);
  const gap = (x, y) => (number ? x.order[at] - y.order[at] : compare(x.cells[at], y.cells[at]));
  state.sorted = [...entries].sort((x, y) => isEmpty(x) - isEmpty(y) || state.sign * gap(x, y));
  for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", state.sign > 0 ? "ascending" : "descending");
  showRows();
}

async function choose(entry) {
  const { detail } = DATA;
  const filled = COLUMNS.filter(({ at }) => entry.cells[at]);
  const keys = filled.filter(({ key }) => key).map(({ at }) => entry.cells[at]);
  const facts = filled.filter(({ key }) => !key);
  byId("chosen").textContent = keys.join(" · ") || "This row";
  byId("facts").replaceChildren(
    ...facts.flatMap(({ title, at }) => [element("dt", title), element("dd", entry.cells[at])]),
  );
  byId("about").textContent = detail.lacking ?? "This row has too little behind it for a density.";
  byId("density").style.display = entry.belief ? "" : "none";
  document.querySelector("dialog").showModal();
  if (!entry.belief) return;
  const [parts, lower, upper, reference, unit, control] = entry.belief;
  const { family, scores } = detail;
  const own = family === "rating" ? rating(parts, scores) : blend(family, parts, unit, scores?.[0]);
  const beliefs = new Map([[detail.names[0], own]]);
  const other = control !== entry.row && byRow.get(control)?.belief;
  if (other) beliefs.set(detail.names[1], blend(family, other[0]));
  byId("about").textContent = "";
  const view = await (densityView ??= embed(byId("density"), detail.chart));
  view.width(byId("density").clientWidth);
  const remarks = drawDensities(view, beliefs, {
    shade: lower === null ? [] : [lower, upper ?? Infinity],
    edges: scores,
    guides: reference === null ? [] : [reference],
    show: (x) => (detail.per * x).toFixed(detail.decimals) + detail.sign,
  });
  byId("about").textContent = `${detail.about} ${remarks}`;
}

// A chart's labels are wrapped for its width, so it is drawn again when a phone is turned or a window resized.
async function draw(place, { wide, narrow, width }) {
  let [drawn, view] = [];
  const fit = async () => {
    const spec = (place.clientWidth < width + MARGIN && narrow) || wide;
    if (spec === drawn) return;
    drawn = spec;
    view?.finalize();
    view = await embed(place, spec);
    view.addEventListener("click", (_, item) => {
      if (byRow.has(item?.datum?.row)) choose(byRow.get(item.datum.row));
    });
  };
  let latest = fit();
  addEventListener("resize", () => (latest = latest.then(fit)));
  await latest;
  place.style.minHeight = "";
}

async function start() {
  const headings = byId("rows").tHead.insertRow();
  for (const column of SHOWN) {
    const heading = headings.appendChild(element("th", "", classOf(column, column.title)));
    heading.append(element("button", column.title));
    heading.onclick = () => sortBy(column, heading);
  }
  byId("search").oninput = () => {
    state.most = PAGE;
    showRows();
  };
  byId("more").onclick = () => {
    state.most *= 4;
    showRows();
  };
  byId("to-search").onclick = (event) => {
    event.preventDefault();
    byId("table").scrollIntoView();
    byId("search").focus();
  };
  for (const name of ["beforeprint", "afterprint"]) {
    addEventListener(name, () => {
      state.isPrinting = name === "beforeprint";
      showRows();
    });
  }
  const dialog = document.querySelector("dialog");
  dialog.onclick = ({ target, clientX: x, clientY: y }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    if (target === dialog && (x < left || x > right || y < top || y > bottom)) dialog.close();
  };
  // A dialog lies above the whole page, so the tooltip must be inside it while it is open.
  const adopt = (parent) => parent.append(...document.querySelectorAll("#vg-tooltip-element"));
  dialog.onpointermove = () => dialog.contains(byId("vg-tooltip-element")) || adopt(dialog);
  dialog.onclose = () => adopt(document.body);
  addEventListener("resize", fitTable);
  showRows();
  const places = document.querySelectorAll("figure .chart");
  for (const [at, layouts] of DATA.figures.entries()) {
    // The browser paints between the charts, so that a long report can be read at once.
    await new Promise((resolve) => setTimeout(resolve));
    await draw(places[at], layouts);
  }
  document.body.dataset.ready = "yes";
}

start();
