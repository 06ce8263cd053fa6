// Sets each still of a mode shape moving, and lets the reader turn it. The still stays, for printing.
(() => {
  const PERIOD_MS = 1800, FRAME_MS = 40;
  const view = { turn: 0, tilt: 0, paused: matchMedia("(prefers-reduced-motion: reduce)").matches };
  const visible = new Set();
  const watcher = new IntersectionObserver(entries =>
    entries.forEach(({ target, isIntersecting }) => isIntersecting ? visible.add(target) : visible.delete(target)));
  const segments = pairs => pairs.map(([a, b]) => `M${a[0]} ${a[1]}L${b[0]} ${b[1]}`).join("");
  const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

  function draw(svg, phase) {
    const { points, lines, layers, azimuth, elevation } = svg.model;
    const { width, height } = svg.viewBox.baseVal;
    const a = azimuth + view.turn, e = elevation + view.tilt;
    const right = [Math.cos(a), Math.sin(a), 0];
    const down = [Math.sin(a) * Math.sin(e), -Math.cos(a) * Math.sin(e), -Math.cos(e)];
    const reach = axis => Math.max(...points.map(point => Math.abs(dot(point, axis))));
    const fit = Math.min(1, (width / 2 - 30) / reach(right), (height / 2 - 30) / reach(down));
    const project = point => [width / 2 + fit * dot(point, right), height / 2 + fit * dot(point, down)];
    const along = (rows, places) => segments(rows.map(([start, end]) => [places[start], places[end]]));
    const rest = points.map(project);
    const courses = [along(lines, rest), segments(rest.map(place => [place, place]))];
    for (const { real, imaginary, measured, loose, firm } of layers) {
      const places = points.map((point, row) => project(point.map((x, axis) =>
        x + real[row][axis] * Math.cos(phase) - imaginary[row][axis] * Math.sin(phase))));
      courses.push(segments(measured.map(row => [rest[row], places[row]])), along(loose, places), along(firm, places),
        segments(measured.map(row => [places[row], places[row]])));
    }
    const [shape, triad] = svg.children;
    courses.forEach((course, index) => shape.children[index].setAttribute("d", course));
    const tip = (axis, length) => [24 + length * right[axis], height - 18 + length * down[axis]];
    triad.children[0].setAttribute("d", segments([0, 1, 2].map(axis => [tip(axis, 0), tip(axis, 20)])));
    [0, 1, 2].forEach(axis => {
      triad.children[axis + 1].setAttribute("x", tip(axis, 26)[0]);
      triad.children[axis + 1].setAttribute("y", tip(axis, 26)[1] + 3);
    });
  }

  for (const still of document.querySelectorAll("svg[data-model]")) {
    const svg = still.cloneNode(true);
    let last = null, dragged = false;
    svg.model = JSON.parse(still.dataset.model);
    svg.classList.add("moving");
    svg.onpointerdown = event => { [last, dragged] = [event, false]; svg.setPointerCapture(event.pointerId); };
    svg.onpointermove = event => {
      if (!last || Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) < 3) return;
      view.turn -= (event.clientX - last.clientX) / 120;
      view.tilt += (event.clientY - last.clientY) / 120;
      [last, dragged] = [event, true];
    };
    svg.onpointerup = () => { view.paused = dragged ? view.paused : !view.paused; last = null; };
    svg.onpointercancel = () => { last = null; };
    still.before(svg);
    watcher.observe(svg);
  }

  setInterval(() => visible.forEach(svg => {
    const phase = view.paused ? 0 : 2 * Math.PI * performance.now() / PERIOD_MS;
    const state = [phase, view.turn, view.tilt].join();
    if (svg.state !== state) draw(svg, phase);
    svg.state = state;
  }), FRAME_MS);
})();
