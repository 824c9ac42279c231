
// An array as a grid of cells: blue is positive, orange negative, and stronger is larger.

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

const shortNumber = (text) => String(Number(Number(text).toPrecision(4))).replace(/^-/, "−");

// Rows stack all axes but the last; this takes a row number apart again.
function indexOf(shape, row, column) {
  const index = shape.length ? [column] : [];
  for (const length of shape.slice(0, -1).reverse()) {
    index.unshift(row % length);
    row = Math.floor(row / length);
  }
  return index.length ? `[${index.join(", ")}]` : "";
}

function heatmap({ caption, shape, rows }) {
  const values = rows.flat().map(Number);
  const largest = Math.max(0, ...values.filter(Number.isFinite).map(Math.abs)) || 1;
  const columns = rows[0]?.length ?? 0;
  const isLabelled = columns <= 4 && rows.length <= 4;
  const look = isLabelled ? "labelled" : Math.max(columns, rows.length) <= 8 ? "roomy" : "";
  const grid = element("div", "", `heatmap ${look}`);
  grid.style.gridTemplateColumns = `repeat(${columns}, auto)`;

  rows.forEach((row, i) =>
    row.forEach((text, j) => {
      const cell = element("span", isLabelled ? shortNumber(text) : "");
      const strength = (Math.abs(text) / largest) * (isLabelled ? 35 : 100);
      cell.style.background = Number.isFinite(strength)
        ? `color-mix(in srgb, var(${text < 0 ? "--orange" : "--blue"}) ${strength.toFixed(1)}%, var(--paper))`
        : "var(--faint)";
      cell.title = `${caption}${indexOf(shape, i, j)} = ${shortNumber(text)}`;
      cell.onpointerenter = () => (byId("readout").textContent = cell.title);
      grid.append(cell);
    }),
  );

  const size = shape.reduce((product, length) => product * length, 1);
  const part = values.length < size ? `, first ${rows.length} × ${columns}` : "";
  const figure = element("figure");
  figure.append(element("figcaption", caption));
  figure.append(element("figcaption", shape.length ? shape.join(" × ") + part : "one number"), grid);
  return figure;
}
