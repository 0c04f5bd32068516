// The view is kept in the address, so that it outlasts Back and reload, and can be shared.
// It is kept by name, so that a link still fits after the comparison has been run with more methods.
const SECTIONS = findAll("section").map(({ id }) => id);
const MODES = ["overlay", "errors", "mask"];
const indexByName = (list, name) => list.findIndex((one) => one.name === name);
let section = "";

function saveView({ isNewEntry = false } = {}) {
  const { name, frames } = data.sequences[state.viewed];
  const view = new URLSearchParams({ sequence: name, frame: frames[state.frame]?.number ?? 0, picture: MODES[state.mode] });
  if (state.level) view.set("noise", data.levels[state.level].name);
  if (state.tab) view.set("table", state.tab);
  if (state.charted >= 0) view.set("charts", data.sequences[state.charted].name);
  for (const method of state.hidden) view.append("hide", data.methods[method]);
  history[isNewEntry ? "pushState" : "replaceState"](null, "", `#${section && `${section}&`}${view}`);
}

// Whatever the address lacks, or names wrongly, gets its default.
function loadView() {
  const view = new URLSearchParams(location.hash.slice(1));
  section = SECTIONS.find((id) => view.has(id)) ?? "";
  state.level = Math.max(0, indexByName(data.levels, view.get("noise")));
  state.tab = findAll("#tabs button")[Number(view.get("table"))]?.hidden === false ? Number(view.get("table")) : 0;
  state.charted = indexByName(data.sequences, view.get("charts"));
  state.hidden = new Set(view.getAll("hide").map((name) => data.methods.indexOf(name)).filter((method) => method >= 0));
  state.mode = Math.max(data.withFrames ? OVER_FRAME : ERRORS, MODES.indexOf(view.get("picture")));
  chooseSequence(Math.max(0, indexByName(data.sequences, view.get("sequence"))));
  const frame = data.sequences[state.viewed].frames.findIndex(({ number }) => String(number) === view.get("frame"));
  if (frame >= 0) state.frame = frame;
}
