// Draws into a depth buffer of its own, so that it also works where there is no WebGL.
function showSurface(root, packed) {
  const base = unpack(packed.base, Float32Array), powers = unpack(packed.powers, Float32Array);
  const faces = unpack(packed.faces, Int32Array), lines = unpack(packed.lines, Int32Array);
  const compass = unpack(packed.compass, Float32Array), colours = unpack(packed.colours, Uint8Array);
  const canvas = root.querySelector("canvas"), form = root.querySelector("form");
  const sliders = form.querySelectorAll("[type=range]"), skeleton = form.querySelector("[type=checkbox]");
  const context = canvas.getContext("2d"), { width, height } = canvas;
  const zoom = 0.48 * Math.min(width, 1.2 * height);
  let turn = new DOMMatrix(), pending = false;

  // The points in pixels, with y downward and z towards the viewer.
  function project() {
    const points = base.slice();
    sliders.forEach((slider, index) => {
      slider.parentElement.querySelector("output").value = (+slider.value).toFixed(1);
      for (let power = 1; power <= 4; power++) {
        const weight = slider.value ** power, start = (4 * index + power - 1) * base.length;
        for (let i = 0; i < base.length; i++) points[i] += weight * powers[start + i];
      }
    });
    const toScreen = new DOMMatrix().translate(width / 2, height / 2).scale(zoom, -zoom, zoom).multiply(turn);
    return Array.from({ length: base.length / 3 }, (_, i) =>
      toScreen.transformPoint({ x: points[3 * i], y: points[3 * i + 1], z: points[3 * i + 2] }));
  }

  function shade(points) {
    const normals = points.map(() => [0, 0, 0]);
    for (let f = 0; f < faces.length; f += 3) {
      const [a, b, c] = [0, 1, 2].map((k) => points[faces[f + k]]);
      const u = [c.x - a.x, c.y - a.y, c.z - a.z], v = [b.x - a.x, b.y - a.y, b.z - a.z];
      for (let k = 0; k < 3; k++) {
        const part = u[(k + 1) % 3] * v[(k + 2) % 3] - u[(k + 2) % 3] * v[(k + 1) % 3];
        for (let corner = 0; corner < 3; corner++) normals[faces[f + corner]][k] += part;
      }
    }
    return normals.map(([x, y, z]) => brightness(x, y, z, false));
  }

  function drawCompass() {
    Object.assign(context, { strokeStyle: "#666", fillStyle: "#666", textAlign: "center", textBaseline: "middle" });
    [..."RAS"].forEach((letter, axis) => {
      const { x, y } = turn.transformPoint(new DOMPoint(...compass.subarray(3 * axis, 3 * axis + 3)));
      context.beginPath();
      context.moveTo(45, height - 45);
      context.lineTo(45 + 26 * x, height - 45 - 26 * y);
      context.stroke();
      if (Math.hypot(x, y) > 0.3) context.fillText(letter, 45 + 35 * x, height - 45 - 35 * y);
    });
  }

  function draw() {
    pending = false;
    const points = project(), light = shade(points), opacity = skeleton.checked ? 130 : 255;
    const image = context.createImageData(width, height), pixels = image.data;
    const depths = new Float32Array(width * height).fill(-Infinity);
    for (let f = 0; f < faces.length; f += 3) {
      const [i, j, k] = faces.subarray(f, f + 3);
      const { x: ax, y: ay, z: az } = points[i], { x: bx, y: by, z: bz } = points[j], { x: cx, y: cy, z: cz } = points[k];
      const area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax);
      if (area >= 0) continue;
      const right = Math.min(width - 1, Math.max(ax, bx, cx)), bottom = Math.min(height - 1, Math.max(ay, by, cy));
      for (let y = Math.max(0, Math.ceil(Math.min(ay, by, cy))); y <= bottom; y++) {
        for (let x = Math.max(0, Math.ceil(Math.min(ax, bx, cx))); x <= right; x++) {
          const u = ((bx - x) * (cy - y) - (by - y) * (cx - x)) / area;
          const v = ((cx - x) * (ay - y) - (cy - y) * (ax - x)) / area, w = 1 - u - v;
          const depth = u * az + v * bz + w * cz, at = y * width + x;
          if (Math.min(u, v, w) < -1e-9 || depth < depths[at]) continue;
          const value = u * light[i] + v * light[j] + w * light[k];
          depths[at] = depth;
          for (let channel = 0; channel < 3; channel++) pixels[4 * at + channel] = colours[f + channel] * value;
          pixels[4 * at + 3] = opacity;
        }
      }
    }
    context.putImageData(image, 0, 0);
    drawCompass();
    if (!skeleton.checked) return;
    context.beginPath();
    lines.forEach((point, end) => context[end % 2 ? "lineTo" : "moveTo"](points[point].x, points[point].y));
    context.strokeStyle = "#17456e";
    context.stroke();
  }

  function redraw() {
    if (!pending) requestAnimationFrame(draw);
    pending = true;
  }
  form.oninput = redraw;
  form.onreset = () => { turn = new DOMMatrix(); redraw(); };
  onTurn(canvas, (step) => { turn = step.multiply(turn); redraw(); });
  draw();
}
