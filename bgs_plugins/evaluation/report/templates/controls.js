// Wiring: each control changes `state`, and what depends on that is drawn again.
function showTables() {
  for (const sheet of findAll(".sheet")) {
    sheet.hidden = Number(sheet.dataset.tab) !== state.tab || Number(sheet.dataset.level ?? state.level) !== state.level;
  }
}

function drawAll() {
  for (const chip of findAll("#chips [data-method]")) chip.ariaPressed = !state.hidden.has(Number(chip.dataset.method));
  find("#show-all").hidden = !state.hidden.size;
  showTables();
  drawCharts();
  drawViewer();
}

function wireSwitch(selector, key, draw) {
  const buttons = findAll(`${selector} button`);
  const mark = () => buttons.forEach((button, index) => (button.ariaPressed = index === state[key]));
  buttons.forEach((button, index) => (button.onclick = () => { state[key] = index; mark(); draw(); }));
  mark();
}

// Sort this table and its counterparts at the other noise levels, so that the order stays.
function sortBy(clicked) {
  const flipped = { ascending: "descending", descending: "ascending" };
  const order = flipped[clicked.ariaSort] ?? clicked.dataset.first;
  for (const heading of findAll(`.sheet[data-tab="${state.tab}"] thead th`)) {
    if (heading.textContent === clicked.textContent) sortTable(heading, order);
  }
}

function sortTable(heading, order) {
  for (const other of heading.parentElement.cells) other.ariaSort = other === heading ? order : null;
  const sign = order === "ascending" ? 1 : -1, body = heading.closest("table").tBodies[0];
  body.append(...[...body.rows].sort((...rows) => {
    const [one, other] = rows.map((row) => row.cells[heading.cellIndex]);
    if (!heading.cellIndex) return sign * one.textContent.localeCompare(other.textContent, "en", { numeric: true });
    const blanks = ("value" in other.dataset) - ("value" in one.dataset);  // Always last.
    return blanks || sign * (one.dataset.value - other.dataset.value) || 0;
  }));
}

wireSwitch("#levels", "level", drawAll);
wireSwitch("#tabs", "tab", showTables);
wireSwitch("#modes", "mode", drawViewer);
for (const heading of findAll("thead th")) heading.onclick = () => sortBy(heading);
for (const node of findAll("[data-method]")) node.style.setProperty("--colour", colourOf(node.dataset.method));

for (const chip of findAll("#chips [data-method]")) {
  const method = Number(chip.dataset.method);
  chip.onclick = () => { state.hidden.delete(method) || state.hidden.add(method); drawAll(); };
  chip.ondblclick = () => { state.hidden = new Set(data.methods.keys()); state.hidden.delete(method); drawAll(); };
}
find("#show-all").onclick = () => { state.hidden.clear(); drawAll(); };
find("#charts").onpointerover = ({ target }) => {
  const method = target.closest("[data-method]")?.dataset.method;
  const isShown = method !== undefined && !state.hidden.has(Number(method));
  for (const group of findAll("svg [data-method]")) group.classList.toggle("faint", isShown && group.dataset.method !== method);
};

let chartsWidth = find(".figures").clientWidth;
window.onresize = () => {
  if (chartsWidth !== (chartsWidth = find(".figures").clientWidth)) drawCharts();
};
// The viewer's controls stick to the bottom of the navigation bar, whose height varies.
new ResizeObserver(([{ target }]) =>
  document.documentElement.style.setProperty("--nav", `${target.offsetHeight}px`)).observe(find("nav"));

find("#charted").onchange = ({ target }) => { state.charted = Number(target.value); drawCharts(); };
find("#viewed").onchange = ({ target }) => viewSequence(Number(target.value));
for (const score of findAll("td[data-sequence]")) {
  score.title = "Show its frames";
  score.onclick = () => { viewSequence(data.sequences.findIndex(({ name }) => name === score.dataset.sequence)); find("#viewer").scrollIntoView(); };
}
find("#position").oninput = ({ target }) => goTo(Number(target.value));
find("#size").oninput = ({ target }) => find("#tiles").style.setProperty("--size", `${target.value}px`);
find("#previous").onclick = () => goTo(state.frame - 1);
find("#next").onclick = () => goTo(state.frame + 1);
let player = null;
find("#play").onclick = ({ target }) => {
  player = player ? clearInterval(player) : setInterval(() => goTo(state.frame + 1), 600);
  target.textContent = player ? "Pause" : "Play";
};
document.onkeydown = ({ key, target, altKey, metaKey }) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (step && !altKey && !metaKey && !target.matches("input, select")) goTo(state.frame + step);
};

drawAll();
viewSequence(0);
