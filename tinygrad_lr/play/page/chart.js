// A pair of axes: a canvas for shading, under an SVG for lines, marks and text.

const MARGIN = { left: 56, right: 14, top: 8, bottom: 40 };
const DIGIT = 7.5; // pixels wide

function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

export function short(x) {
  const rounded = +x.toPrecision(12);
  const [plain, exponential] = [String(rounded), rounded.toExponential()];
  return (plain.length > Math.max(6, exponential.length) ? exponential : plain).replace("+", "").replaceAll("-", "−");
}

// About five round numbers from low to high.
function ticks([low, high]) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 6));
  const gap = power * [1, 2, 5, 10].find((factor) => (high - low) / (power * factor) <= 6);
  const first = Math.ceil(low / gap);
  return Array.from({ length: Math.floor(high / gap) - first + 1 }, (_, i) => (first + i) * gap);
}

export class Chart {
  constructor(frame) {
    this.frame = frame;
    this.canvas = document.createElement("canvas");
    this.svg = shape("svg", {});
    frame.append(this.canvas, this.svg);
  }

  // Start again with empty axes. `across` and `up` each have a range and a title.
  begin(across, up, { isSquare = false } = {}) {
    const { clientWidth, clientHeight } = this.frame;
    const format = up.format ?? short;
    const margin = Math.max(MARGIN.left, 26 + DIGIT * Math.max(...ticks(up.range).map((y) => format(y).length)));
    let width = Math.max(1, clientWidth - margin - MARGIN.right);
    let height = Math.max(1, clientHeight - MARGIN.top - MARGIN.bottom);
    const spare = isSquare ? Math.max(0, width - height) : 0;
    if (isSquare) width = height = Math.min(width, height);
    const [left, top] = [margin + spare / 2, MARGIN.top];
    Object.assign(this, { left, top, width, height, ranges: [across.range, up.range] });
    Object.assign(this.canvas, { width: clientWidth, height: clientHeight }); // which clears it

    const bottom = top + height;
    const label = (x, y, text, kind) => shape("text", { x, y, class: kind }, text);
    const upTitle = label(-top - height / 2, left - margin + 13, up.title, "axis-title");
    upTitle.setAttribute("transform", "rotate(-90)");
    this.svg.replaceChildren(
      shape("rect", { x: left, y: top, width, height, class: "axes" }),
      ...ticks(across.range).map((x) => label(this.x(x), bottom + 16, short(x), "tick-across")),
      ...ticks(up.range).map((y) => label(left - 5, this.y(y) + 4, format(y), "tick-up")),
      label(left + width / 2, bottom + 34, across.title, "axis-title"),
      upTitle,
    );
  }

  x(value) {
    const [low, high] = this.ranges[0];
    return this.left + (this.width * (value - low)) / (high - low);
  }

  y(value) {
    const [low, high] = this.ranges[1];
    return this.top + (this.height * (high - value)) / (high - low);
  }

  pixelsAt(event) {
    const box = this.frame.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  // The coordinates under a pointer, kept inside the axes and rounded to about a pixel.
  valuesAt(event) {
    const [x, y] = this.pixelsAt(event);
    return [(x - this.left) / this.width, 1 - (y - this.top) / this.height].map((share, axis) => {
      const [low, high] = this.ranges[axis];
      const unit = 10 ** Math.floor(Math.log10((high - low) / 100));
      const value = low + Math.min(1, Math.max(0, share)) * (high - low);
      return +(Math.round(value / unit) * unit).toPrecision(15);
    });
  }

  contains(event) {
    const [x, y] = this.pixelsAt(event);
    return x >= this.left && x <= this.left + this.width && y >= this.top && y <= this.top + this.height;
  }

  add(tag, attributes, text) {
    return this.svg.appendChild(shape(tag, attributes, text));
  }

  line(points, kind) {
    this.add("polyline", { points: points.map(([x, y]) => `${this.x(x)},${this.y(y)}`).join(" "), class: kind });
  }

  dot([x, y], radius, kind) {
    return this.add("circle", { cx: this.x(x), cy: this.y(y), r: radius, class: kind });
  }

  // `grid` holds samples from edge to edge, bottom row first. `colour` gives [red, green, blue, alpha].
  shade(grid, colour) {
    const side = grid.length;
    const pixels = Uint8ClampedArray.from(grid.toReversed().flat().flatMap(colour));
    const small = new OffscreenCanvas(side, side);
    small.getContext("2d").putImageData(new ImageData(pixels, side), 0, 0);
    const { left, top, width, height } = this;
    this.canvas.getContext("2d").drawImage(small, 0.5, 0.5, side - 1, side - 1, left, top, width, height);
  }

  // The curve on which the samples cross `level`, by marching squares.
  contour(grid, level, kind) {
    const last = grid.length - 1;
    let path = "";
    for (let row = 0; row < last; row++) {
      for (let column = 0; column < last; column++) {
        const corners = [[row, column], [row, column + 1], [row + 1, column + 1], [row + 1, column]];
        let isStart = true;
        corners.forEach(([r0, c0], i) => {
          const [r1, c1] = corners[(i + 1) % 4];
          const [from, to] = [grid[r0][c0] - level, grid[r1][c1] - level];
          if (from > 0 === to > 0) return;
          const share = from / (from - to);
          const x = this.left + (this.width * (c0 + share * (c1 - c0))) / last;
          const y = this.top + this.height * (1 - (r0 + share * (r1 - r0)) / last);
          path += `${isStart ? "M" : "L"}${x.toFixed(1)},${y.toFixed(1)}`;
          isStart = !isStart;
        });
      }
    }
    this.add("path", { d: path, class: kind });
  }
}
