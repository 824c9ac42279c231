
// Stepping through the records, and the quiz. Position 0 is the start; n is the n-th edge.

const { start, learning, steps } = JSON.parse(byId("data").textContent);
const TOLERANCE = 0.01; // an answer within 1% is right
const answered = new Map(); // position -> whether the first try was right
const missed = new Set();
let position = 0;
let timer = null;

const gradientText = (id) => [...byId(id).querySelectorAll("text")].at(-1);
const isAsking = () => byId("quiz").checked && position > 0 && !answered.has(position);

function showGraph(step) {
  const totals = new Map([[start.node, start.total]]);
  for (const done of steps.slice(0, position - isAsking())) {
    if (done.total !== null) totals.set(done.node, done.total);
  }
  for (const id of learning) gradientText(id).textContent = `grad ${totals.get(id) ?? "?"}`;

  const reached = new Set(steps.slice(0, position).map(({ edge }) => edge));
  for (const { edge } of steps) byId(edge).classList.toggle("later", !reached.has(edge));
  svg.querySelectorAll(".active").forEach((part) => part.classList.remove("active"));
  byId(step.node).classList.add("active");
  if (step.edge) byId(step.edge).classList.add("active");
  bringIntoView(byId(step.node));
}

function showStep(step) {
  const asking = isAsking();
  const worked = step.numbers ? `= ${step.numbers} ` : "";
  for (const key of ["title", "line", "symbols"]) byId(key).textContent = step[key];
  byId("numbers").textContent = position ? `${worked}= ${asking ? "?" : step.result}` : "";
  byId("notes").replaceChildren(...(asking ? [] : step.notes).map((note) => element("li", note)));

  const arrays = (step.arrays ?? []).slice(0, asking ? -1 : undefined); // the last is the answer
  byId("arrays").replaceChildren(...arrays.map(heatmap));
  byId("readout").textContent = arrays.length ? "Blue is positive, orange negative. Point at a cell to read it." : "";
  byId("question").hidden = !asking;
  byId("prompt").textContent = step.question ?? "";
}

function go(to) {
  position = Math.max(0, Math.min(steps.length, to));
  const step = position ? steps[position - 1] : start;
  byId("slider").value = position;
  byId("position").textContent = `Step ${position} of ${steps.length}`;
  byId("back").ariaDisabled = position === 0;
  byId("next").ariaDisabled = position === steps.length;
  byId("answer").value = byId("verdict").textContent = "";
  showStep(step);
  showGraph(step);
  if (position === steps.length || isAsking()) pause();
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function play() {
  byId("play").textContent = "Pause";
  timer = setInterval(() => go(position + 1), 1800);
  go(position === steps.length ? 0 : position + 1);
}

function move(to) {
  pause();
  go(to);
  if (isAsking() && document.activeElement !== byId("slider")) byId("answer").focus({ preventScroll: true });
}

// People type −0.73, -0,73, 1/4 and ∞.
function readAnswer(text) {
  const plain = text.replaceAll("−", "-").replaceAll(",", ".").replace(/∞|inf\w*/i, "Infinity");
  const parts = plain.split("/").map((part) => (part.trim() ? Number(part) : NaN));
  return parts.length > 2 ? NaN : parts[0] / (parts[1] ?? 1);
}

function say(text, isRight) {
  byId("verdict").textContent = text;
  byId("verdict").classList.toggle("wrong", !isRight);
}

function settle(isRight) {
  answered.set(position, isRight && !missed.has(position));
  go(position);
  const score = `${[...answered.values()].filter(Boolean).length} of ${answered.size} right at the first try.`;
  say(`${isRight ? "✓ Right:" : "It is"} ${shortNumber(steps[position - 1].answer)}. ${score}`, true);
  byId("next").focus({ preventScroll: true });
}

function check() {
  const typed = byId("answer").value.trim();
  const [given, right] = [readAnswer(typed), Number(steps[position - 1].answer)];
  const isNear = (x) => x === right || (Number.isFinite(right) && Math.abs(x - right) <= TOLERANCE * Math.abs(right));
  if (isNear(given) || (Number.isNaN(right) && /^nan$/i.test(typed))) return settle(true);
  if (Number.isNaN(given)) return say("Type a number, such as -0.25 or 1/4.", false);
  missed.add(position);
  say(isNear(-given) ? "✗ Not quite: check the sign." : "✗ Not quite. Try again, to three digits.", false);
}

const stepKeys = {
  ArrowLeft: () => move(position - 1),
  ArrowRight: () => move(position + 1),
  Home: () => move(0),
  End: () => move(steps.length),
};

document.onkeydown = (event) => {
  if (event.target === byId("answer")) {
    if (event.key === "Enter") {
      event.preventDefault(); // a notebook's sandbox forbids submitting a form
      check();
    }
    if (byId("answer").value || !event.key.startsWith("Arrow")) return;
  }
  const shift = event.shiftKey && event.key.startsWith("Arrow") ? "Shift+" : "";
  const action = { ...graphKeys, ...stepKeys }[shift + event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
};

byId("back").onclick = stepKeys.ArrowLeft;
byId("next").onclick = stepKeys.ArrowRight;
byId("play").onclick = () => (timer ? pause() : play());
byId("slider").max = steps.length;
byId("slider").oninput = (event) => move(Number(event.target.value));
byId("quiz").onchange = () => go(position);
byId("check").onclick = check;
byId("reveal").onclick = () => settle(false);
byId("dark").onchange = () => document.documentElement.classList.toggle("dark", byId("dark").checked);
byId("dark").checked = matchMedia("(prefers-color-scheme: dark)").matches;
byId("dark").onchange();
fit();
go(0);
