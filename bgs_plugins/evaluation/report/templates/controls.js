// Wiring: each control changes `state`, and what depends on that is drawn again.
function showTables() {
  for (const sheet of findAll(".sheet")) {
    sheet.hidden = Number(sheet.dataset.tab) !== state.tab || Number(sheet.dataset.level ?? state.level) !== state.level;
  }
}

const SWITCHES = { level: "#levels", tab: "#tabs", mode: "#modes" };

function drawAll() {
  for (const [key, selector] of Object.entries(SWITCHES)) {
    findAll(`${selector} button`).forEach((button, index) => (button.ariaPressed = index === state[key]));
  }
  for (const chip of findAll("#chips [data-method]")) chip.ariaPressed = !state.hidden.has(Number(chip.dataset.method));
  find("#show-all").hidden = !state.hidden.size;
  find("#charted").value = state.charted;
  showTables();
  drawCharts();
  saveView();
  return drawViewer();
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

for (const [key, selector] of Object.entries(SWITCHES)) {
  findAll(`${selector} button`).forEach((button, index) => (button.onclick = () => { state[key] = index; drawAll(); }));
}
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

find("#charted").onchange = ({ target }) => { state.charted = Number(target.value); drawAll(); };
find("#viewed").onchange = ({ target }) => { chooseSequence(Number(target.value)); goTo(state.frame); };
for (const score of findAll("td a")) {
  const sequence = indexByName(data.sequences, new URLSearchParams(score.hash).get("sequence"));
  score.onclick = async (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;  // It opens in a new tab.
    event.preventDefault();
    chooseSequence(sequence);
    section = "viewer";
    saveView({ isNewEntry: true });
    await drawViewer();
    showSection();
  };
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

// Left and right step through frames that are in sight, also just after a sequence was chosen.
document.onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || event.altKey || event.metaKey || event.target.matches("input, #charted")) return;
  const { top, bottom } = find("#tiles").getBoundingClientRect();
  const isInSight = top < innerHeight - 40 && bottom > find(".transport").getBoundingClientRect().bottom + 40;
  if (isInSight || event.target.id === "viewed") event.preventDefault();
  if (isInSight) goTo(state.frame + step);
};

function showSection() {
  const shown = document.getElementById(section);
  shown?.focus({ preventScroll: true });
  shown?.scrollIntoView();
}

// A link to a section keeps the view. After Back or a reload, the browser itself restores the scrolling.
window.onpopstate = () => {
  const isSection = SECTIONS.includes(location.hash.slice(1));
  if (isSection) section = location.hash.slice(1); else loadView();
  drawAll();
  if (isSection) showSection();
};
loadView();
drawAll().then(() => performance.getEntriesByType("navigation")[0]?.type === "navigate" && showSection());
