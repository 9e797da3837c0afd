// What the views share. A page may hold this several times, so it only declares functions.
function unpack(text, Type) {
  return new Type(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
}

// The brightness of a surface whose normal has y downward and z towards the viewer.
function brightness(x, y, z, bothSides) {
  const facing = (0.8 * z - 0.3 * x - 0.5 * y) / (Math.hypot(x, y, z) || 1);
  return 0.35 + 0.65 * (bothSides ? Math.abs(facing) : Math.max(0, facing));
}

// Calls back with a small turn whenever the canvas is dragged, or an arrow key is pressed on it.
function onTurn(canvas, callback) {
  const turn = (right, down) => callback(new DOMMatrix().rotate(down, right, 0));
  canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = (event) => { if (event.buttons) turn(event.movementX / 2, event.movementY / 2); };
  canvas.onkeydown = (event) => {
    const step = { ArrowLeft: [-10, 0], ArrowRight: [10, 0], ArrowUp: [0, -10], ArrowDown: [0, 10] }[event.key];
    if (step) { event.preventDefault(); turn(...step); }
  };
}
