// Paints both sides of every triangle, from back to front, since a failed shape shows its inside.
function playMorph(root, data) {
  const shapes = unpack(data.shapes, Int16Array), faces = unpack(data.faces, Int32Array);
  const failed = unpack(data.failed, Uint8Array), canvases = root.querySelectorAll("canvas");
  const slider = root.querySelector("input"), button = root.querySelector("button");
  const nTimes = +slider.max + 1, nFaces = faces.length / 3, size = shapes.length / canvases.length / nTimes;
  let turn = new DOMMatrix(), timer = null, direction = 1;

  function paint(canvas, frame) {
    const context = canvas.getContext("2d"), { width, height } = canvas, zoom = 0.49 * height / 32767;
    const toScreen = new DOMMatrix().translate(width / 2, height / 2).scale(zoom, -zoom, zoom).multiply(turn);
    const points = Array.from({ length: size / 3 }, (_, i) => {
      const [x, y, z] = shapes.subarray(frame * size + 3 * i, frame * size + 3 * i + 3);
      return toScreen.transformPoint({ x, y, z });
    });
    const triangles = Array.from({ length: nFaces }, (_, f) => {
      const [a, b, c] = [0, 1, 2].map((k) => points[faces[3 * f + k]]), bit = frame * nFaces + f;
      return { a, b, c, depth: a.z + b.z + c.z, red: (failed[bit >> 3] >> (bit & 7)) & 1 };
    }).sort((p, q) => p.depth - q.depth || p.red - q.red);
    context.clearRect(0, 0, width, height);
    context.lineJoin = "bevel";
    context.lineWidth = data.flat ? 0.5 : 1;
    for (const { a, b, c, red } of triangles) {
      const [ux, uy, uz, vx, vy, vz] = [b.x - a.x, b.y - a.y, b.z - a.z, c.x - a.x, c.y - a.y, c.z - a.z];
      const [x, y, z] = [uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx];
      const light = brightness(x, y, z, true);
      const colour = (share) => `rgb(${(red ? [196, 40, 28] : [227, 201, 160]).map((v) => v * share | 0)})`;
      context.fillStyle = colour(light);
      context.strokeStyle = colour(data.flat ? 0.7 * light : light);
      context.beginPath();
      for (const corner of [a, b, c, a]) context.lineTo(corner.x, corner.y);
      context.fill();
      context.stroke();
    }
  }

  function draw() {
    const time = +slider.value;
    root.querySelector("output").value = `t = ${(time / (nTimes - 1)).toFixed(2)}`;
    root.querySelectorAll(".state").forEach((state, path) => { state.textContent = data.states[path][time]; });
    canvases.forEach((canvas, path) => paint(canvas, path * nTimes + time));
  }
  function advance() {
    direction = +slider.value === 0 ? 1 : +slider.value === nTimes - 1 ? -1 : direction;
    slider.value = +slider.value + direction;
    draw();
  }
  function play(on) {
    clearInterval(timer);
    timer = on ? setInterval(advance, 3000 / nTimes) : null;
    button.textContent = on ? "Pause" : "Play";
  }
  button.onclick = () => play(timer === null);
  slider.oninput = () => { play(false); draw(); };
  for (const canvas of data.flat ? [] : canvases) onTurn(canvas, (step) => { turn = step.multiply(turn); draw(); });
  draw();
  play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
}
