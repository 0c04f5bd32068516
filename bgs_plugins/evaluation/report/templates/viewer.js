// Example frames, with each method's hits, false alarms and misses side by side.
const MASK_COLOURS = { Foreground: [255, 255, 255], Background: [0, 0, 0] };
const BOX_COLOURS = {
  "Finds a box": data.colours.Hit, "False blob": data.colours["False alarm"], "Missed box": data.colours.Miss, Neither: data.colours["Not scored"],
};
const FLAGGED = 3;  // Outcomes from this one on are foreground in the method's mask.
let drawing = 0;

async function pixelsOf(base64, type) {
  const image = new Image();
  image.src = `data:image/${type};base64,${base64}`;
  await image.decode();
  const context = new OffscreenCanvas(image.width, image.height).getContext("2d", { willReadFrequently: true });
  context.drawImage(image, 0, 0);
  return context.getImageData(0, 0, image.width, image.height);
}

function colourOfOutcome(outcome) {
  if (state.mode === MASK) return outcome >= FLAGGED ? MASK_COLOURS.Foreground : null;
  return outcome ? data.palette[outcome] : null;
}

function painted(input, outcomes) {
  const picture = new ImageData(outcomes.width, outcomes.height);
  for (let i = 0; i < picture.data.length; i += 4) {
    const colour = colourOfOutcome(outcomes.data[i]);
    const [behind, cover] = state.mode !== OVER_FRAME ? [0, 1] : colour ? [0.25, 0.75] : [0.5, 0];
    for (let c = 0; c < 3; c++) picture.data[i + c] = behind * (input?.data[i + c] ?? 0) + cover * (colour?.[c] ?? 0);
    picture.data[i + 3] = 255;
  }
  return picture;
}

function tile(title, aside, picture, ...below) {
  const caption = html("figcaption", {}, html("b", { title: title.at(-1) }, ...title), html("span", {}, aside));
  if (!picture) return html("figure", {}, caption, ...below);
  const canvas = html("canvas", { width: picture.width, height: picture.height });
  canvas.getContext("2d").putImageData(picture, 0, 0);
  return html("figure", {}, caption, canvas, ...below);
}

// The score of some counts, as its value and its text. Without true foreground there is none.
function scoreOf([tp, fp, fn]) {
  const [name, value] = data.sequences[state.viewed].hasBoxes ? ["Recall", tp / (tp + fn)] : ["F", (2 * tp) / (2 * tp + fp + fn)];
  return tp + fn ? [value, `${name} ${value.toFixed(3)}`] : [0, ""];
}

function timeline(counts, frames) {
  const bars = counts.map(scoreOf).map(([value, text], segment) => {
    const bar = html("span", { style: `--f: ${value}`, title: text || "Nothing moves" });
    bar.classList.toggle("current", segment === frames[state.frame].segment);
    const distances = frames.map((frame) => Math.abs(frame.segment - segment));
    bar.onclick = () => goTo(distances.indexOf(Math.min(...distances)));
    return bar;
  });
  return html("div", { class: "timeline" }, ...bars);
}

const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : /[sx]$/.test(noun) ? "es" : "s"}`;

async function methodTile(method, frames, input) {
  const cell = data.levels[state.level].methods[method].cells[state.viewed];
  const title = [html("i", {}), data.methods[method]];
  let figure = tile(title, "", null, html("p", { class: "failed" }, `Failed: ${cell.error}`));
  if (!cell.error) {
    const { frame_counts: counts, outcomes } = cell.examples[state.frame];
    const names = data.sequences[state.viewed].hasBoxes ? ["false blob", "missed box"] : ["false alarm", "miss"];
    const errors = names.map((name, i) => counted(counts[i + 1], name)).join(", ");
    figure = tile(
      title, scoreOf(counts)[1], painted(input, await pixelsOf(outcomes, "png")),
      timeline(cell.timeline, frames), html("div", { class: "counts" }, errors),
    );
  }
  return fill(figure, { style: `--colour: ${colourOf(method)}`, "data-method": method }, []);
}

async function drawViewer() {
  const { frames, hasBoxes } = data.sequences[state.viewed];
  const turn = ++drawing;
  find("#viewed").value = state.viewed;
  find("#position").max = frames.length - 1;
  find("#position").value = state.frame;
  if (!frames.length) {
    find("#where").textContent = "No job finished";
    return find("#tiles").replaceChildren();
  }
  const frame = frames[state.frame];
  const [input, labels] = await Promise.all([
    frame.inputs && pixelsOf(frame.inputs[state.level], "jpeg"), pixelsOf(frame.groundTruth, "png"),
  ]);
  if (turn !== drawing) return;
  const tiles = await Promise.all(shownMethods().map((method) => methodTile(method, frames, input)));
  if (turn !== drawing) return;  // The reader has moved on meanwhile.
  find("#where").textContent = `Frame ${frame.number}`;
  const inputs = input ? [tile(["Input"], data.levels[state.level].label, input)] : [];
  find("#tiles").replaceChildren(...inputs, tile(["Ground truth"], "", labels), ...tiles);
  find("#legend").replaceChildren(...Object.entries(state.mode === MASK ? MASK_COLOURS : hasBoxes ? BOX_COLOURS : data.colours).map(
    ([name, colour]) => html("span", {}, html("i", { style: `--colour: rgb(${colour})` }), name)));
}

function goTo(frame) {
  const { length } = data.sequences[state.viewed].frames;
  state.frame = length && (frame + length) % length;
  drawViewer();
  saveView();
}

// Open a sequence at its busiest frame, so that there is something to see.
function chooseSequence(sequence) {
  const cells = data.levels.flatMap(({ methods }) => methods.map(({ cells }) => cells[sequence]));
  const areas = cells.find(({ failed }) => !failed)?.examples.map(({ frame_counts: [tp, , fn] }) => tp + fn) ?? [];
  state.viewed = sequence;
  state.frame = Math.max(0, areas.indexOf(Math.max(...areas)));
}
