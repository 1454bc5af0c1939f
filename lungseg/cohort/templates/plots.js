// Plots are drawn on canvases, which stay quick with tens of thousands of points.
const MARGIN = { left: 58, right: 18, top: 10, bottom: 38 };
const BINS = 30;
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// A range that holds the values and ends on round numbers, with its ticks.
function scaleFor(values, leastStep) {
  const least = values.reduce((a, b) => Math.min(a, b));
  const most = values.reduce((a, b) => Math.max(a, b));
  const rough = Math.max((most - least) / 5, leastStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const low = Math.floor(least / step) * step;
  const steps = Math.floor((most - low) / step) + 1;
  return { low, high: low + steps * step, ticks: Array.from({ length: steps + 1 }, (_, i) => low + i * step) };
}

function blank(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

// Draws the axes, and returns the pen with the functions from values to pixels.
function frame(canvas, across, up, acrossTitle, upTitle) {
  const pen = blank(canvas);
  const right = canvas.clientWidth - MARGIN.right, bottom = canvas.clientHeight - MARGIN.bottom;
  const x = (value) => MARGIN.left + ((value - across.low) / (across.high - across.low)) * (right - MARGIN.left);
  const y = (value) => bottom - ((value - up.low) / (up.high - up.low)) * (bottom - MARGIN.top);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  pen.fillStyle = colour("rule");
  for (const tick of up.ticks) pen.fillRect(MARGIN.left, Math.round(y(tick)), right - MARGIN.left, 1);
  pen.fillStyle = colour("faint");
  pen.textAlign = "right";
  for (const tick of up.ticks) pen.fillText(tick, MARGIN.left - 6, y(tick));
  pen.textAlign = "center";
  for (const tick of across.ticks) pen.fillText(tick, x(tick), bottom + 12);
  pen.fillText(acrossTitle, (MARGIN.left + right) / 2, bottom + 29);
  pen.rotate(-Math.PI / 2);
  pen.fillText(upTitle, -(MARGIN.top + bottom) / 2, 8);
  pen.rotate(Math.PI / 2);
  return { pen, x, y };
}

function histogram(canvas, cases, field, title) {
  const across = scaleFor(cases.map((c) => c[field]), 10);
  const width = (across.high - across.low) / BINS;
  const all = Array(BINS).fill(0), flagged = Array(BINS).fill(0);
  for (const c of cases) {
    const bin = Math.floor((c[field] - across.low) / width);
    all[bin] += 1;
    if (c.needs_review) flagged[bin] += 1;
  }
  const { pen, x, y } = frame(canvas, across, scaleFor([0, ...all], 1), title, "Scans");
  for (const [counts, name] of [[all, "settled"], [flagged, "flagged"]]) {
    pen.fillStyle = colour(name);
    counts.forEach((count, bin) =>
      pen.fillRect(x(across.low + bin * width), y(count), x(width) - x(0) - 1, y(0) - y(count)));
  }
}

function scatter(canvas, cases, onPick) {
  const across = scaleFor(cases.map((c) => c.volume_ml), 10), up = scaleFor(cases.map((c) => c.mean_hu), 10);
  const { pen, x, y } = frame(canvas, across, up, "ml", "HU");
  const radius = cases.length > 1000 ? 1.5 : 3.5;
  pen.globalAlpha = cases.length > 1000 ? 0.45 : 0.85;
  for (const flagged of [false, true]) {
    pen.fillStyle = colour(flagged ? "flagged" : "settled");
    for (const c of cases.filter((c) => Boolean(c.needs_review) === flagged)) {
      const px = x(c.volume_ml), py = y(c.mean_hu);
      pen.beginPath();
      if (flagged) for (const [dx, dy] of [[0, -1.3], [1.2, 1], [-1.2, 1]]) pen.lineTo(px + dx * radius, py + dy * radius);
      else pen.arc(px, py, radius, 0, 2 * Math.PI);
      pen.fill();
    }
  }
  const under = (event) => {
    const distance = (c) => Math.hypot(x(c.volume_ml) - event.offsetX, y(c.mean_hu) - event.offsetY);
    const nearest = cases.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    return distance(nearest) < 10 ? nearest : null;
  };
  canvas.onmousemove = (event) => { canvas.title = under(event)?.case ?? ""; };
  canvas.onclick = (event) => { if (under(event)) onPick(under(event)); };
}

function drawPlots(cases, onPick) {
  const [volumes, densities, points] = document.querySelectorAll("canvas");
  const measured = cases.filter((c) => c.volume_ml != null && c.mean_hu != null && c.status !== "unusable");
  if (!measured.length) return [volumes, densities, points].forEach(blank);
  histogram(volumes, measured, "volume_ml", "ml");
  histogram(densities, measured, "mean_hu", "HU");
  scatter(points, measured, onPick);
}
