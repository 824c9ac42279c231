// The picture: pan and zoom, by pointer and by keyboard.

const byId = (id) => document.getElementById(id);
const frame = byId("graph");
const svg = frame.querySelector("svg");
const { width: fullWidth, height: fullHeight } = svg.viewBox.baseVal;
const LEGIBLE = 0.6; // pixels per point; a graph that would be smaller starts zoomed in
const LARGEST_FIT = 1.7;
const view = { x: fullWidth / 2, y: fullHeight / 2, scale: 1, isChosen: false };

document.querySelector("main").classList.toggle("tall", fullHeight > 0.5 * fullWidth);
svg.querySelectorAll("title").forEach((title) => title.remove()); // Graphviz's internal names

function paint() {
  const width = frame.clientWidth / view.scale;
  const height = frame.clientHeight / view.scale;
  svg.setAttribute("viewBox", [view.x - width / 2, view.y - height / 2, width, height].join(" "));
}

function fit() {
  const scale = Math.min(frame.clientWidth / fullWidth, frame.clientHeight / fullHeight);
  // A hidden notebook cell has no size yet.
  Object.assign(view, { x: fullWidth / 2, y: fullHeight / 2, scale: Math.min(scale, LARGEST_FIT) || 1 });
  paint();
}

function pan(right, down) {
  view.x += right / view.scale;
  view.y += down / view.scale;
  paint();
}

// The point that lies (right, down) pixels from the centre stays where it is.
function zoom(factor, right = 0, down = 0) {
  pan(right, down);
  view.scale = Math.min(8, Math.max(0.02, view.scale * factor));
  view.isChosen = true;
  pan(-right, -down);
}

function fromCentre(x, y) {
  const box = frame.getBoundingClientRect();
  return [x - box.left - box.width / 2, y - box.top - box.height / 2];
}

function bringIntoView(element) {
  const box = element.getBoundingClientRect();
  const [right, down] = fromCentre(box.left + box.width / 2, box.top + box.height / 2);
  const isBeside = 2 * Math.abs(right) + box.width > frame.clientWidth + 1;
  const isBelow = 2 * Math.abs(down) + box.height > frame.clientHeight + 1;
  pan(isBeside ? right : 0, isBelow ? down : 0);
}

new ResizeObserver(() => {
  if (view.isChosen) return paint();
  fit();
  if (view.scale < LEGIBLE) view.scale = 0.85;
  paint();
  bringIntoView(svg.querySelector(".node.active"));
}).observe(frame);

byId("zoom-in").onclick = () => zoom(1.3);
byId("zoom-out").onclick = () => zoom(1 / 1.3);
byId("zoom-fit").onclick = fit;

frame.onwheel = (event) => {
  event.preventDefault();
  zoom(event.deltaY < 0 ? 1.1 : 1 / 1.1, ...fromCentre(event.clientX, event.clientY));
};

let dragged = null;
frame.onpointerdown = (event) => {
  frame.setPointerCapture(event.pointerId);
  dragged = event;
};
frame.onpointermove = (event) => {
  if (dragged?.pointerId !== event.pointerId) return;
  pan(dragged.clientX - event.clientX, dragged.clientY - event.clientY);
  dragged = event;
};
frame.onlostpointercapture = () => (dragged = null);

const graphKeys = {
  "+": () => zoom(1.3),
  "=": () => zoom(1.3),
  "-": () => zoom(1 / 1.3),
  0: fit,
  "Shift+ArrowLeft": () => pan(-80, 0),
  "Shift+ArrowRight": () => pan(80, 0),
  "Shift+ArrowUp": () => pan(0, -80),
  "Shift+ArrowDown": () => pan(0, 80),
};
