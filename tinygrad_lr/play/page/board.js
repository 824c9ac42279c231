// Shows one frame of the Train tab: which cards are open, their words, and their pictures.

import { short } from "./chart.js";
import { drawCurve, drawPlane, drawSurface } from "./plots.js";
import { byId, element } from "./shared.js";

export const WEIGHTS = ["w₁", "w₂", "b"];

let shown = null;
new ResizeObserver(() => shown && draw(shown)).observe(byId("board"));

const write = (id, text) => (byId(id).textContent = text || "");

// `history` ends at the step on show. `view` and `backward` are Python's answers, if it had any.
export function show(frame) {
  const { view, backward, history, message } = frame;
  byId("point").hidden = !backward;
  byId("curve-card").hidden = byId("model-card").hidden = Boolean(backward);
  byId("surface-card").hidden = Boolean(backward) || view?.surface === null;
  write("step", String(Math.max(0, history.length - 1)));
  write("problem", message);
  write("loss-now", view?.loss);
  write("score", view && `${view.right} right${view.confidence ? `, ${view.confidence} confident` : ""}`);
  write("formulas", view?.formulas.join("\n"));
  write("findings", view?.findings.join("\n"));
  writePoints(frame);
  writeSurfaceNote(frame);
  writeUpdate(frame);
  writeClaim(frame.claim);
  draw((shown = frame));
}

function writePoints({ points: { set, list }, point }) {
  write("plane-note", set.note);
  byId("standardised").hidden = String([set.centre, set.scale]) === "0,0,1,1";
  const [x, y, label] = list[point] ?? [];
  write("point-title", list[point] && `The point at (${short(x)}, ${short(y)}), of class ${set.classes[label]}`);
}

function writeSurfaceNote({ view, history, pair }) {
  if (!view?.surface) return write("surface-note", "");
  const third = 3 - pair[0] - pair[1];
  const held = `${WEIGHTS[third]} = ${short(+history.at(-1).weights[third].toPrecision(3))}`;
  const slope = view.confidence ? "The arrow is −gradient." : "It is flat between jumps.";
  write("surface-note", `Greener is a higher loss, at ${held}.\n${slope} Click to set the start.`);
}

function writeUpdate({ view, backward }) {
  const update = (backward ?? view)?.update;
  const next = view?.batch.length === 1 ? "The next point" : `The next step, on ${view?.batch.length} points`;
  write("update-title", update && `${backward ? "This point alone" : next}: ${update.rule}`);
  byId("update").replaceChildren(...(update?.lines ?? []).map((line) => element("li", line)));
}

function writeClaim(claim) {
  const [own, other] = claim ? [claim.sides[claim.side][0], claim.sides[1 - claim.side][0]] : [];
  for (const button of byId("claims").querySelectorAll("button")) button.ariaPressed = button.value === claim?.name;
  byId("other-side").hidden = !claim;
  write("other-side", `Now with ${other}`);
  write("curve-note", claim ? `Solid: ${own}. Dashed: ${other}.` : "Over all the points.");
  write("story", claim?.text);
}

function draw({ view, backward, history, points, point, claim, pair, reach }) {
  const batch = view && view.batch.length < points.list.length ? view.batch : [];
  const marked = [...batch.map((position) => [position, "in-batch"]), [point, "selected"]];
  drawPlane({ axes: points.set.axes, window: points.window, points: points.list, marked, samples: view?.plane });
  if (backward) return;
  drawCurve({ losses: history.map(({ loss }) => loss), others: claim?.others ?? [] });
  drawSurface({
    names: pair.map((i) => WEIGHTS[i]),
    reach,
    samples: view?.surface,
    path: history.map(({ weights }) => pair.map((i) => weights[i])),
    gradient: pair.map((i) => view?.update.gradient[i]),
  });
}
