// A face that can be turned. It is drawn with a z-buffer on a plain canvas, so it needs no graphics card.

const SKIN = [238, 226, 212];
const FILLED = [150, 178, 214];
const LIGHT = [-0.35, 0.35, 0.87];
const VIEW_MM = 200;
const PIVOT_MM = 35; // Behind the nose tip.
const MAX_TURN = Math.PI / 2;
const KEY_TURNS = { ArrowLeft: [-0.15, 0], ArrowRight: [0.15, 0], ArrowUp: [0, -0.15], ArrowDown: [0, 0.15] };

class Viewer {
  #canvas;
  #vertices = [];
  #triangles = [];
  #yaw = 0;
  #pitch = 0;
  #frame = 0;

  constructor(canvas) {
    this.#canvas = canvas;
    canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
    canvas.onpointermove = (event) => event.buttons && this.#turn(event.movementX / 120, event.movementY / 120);
    canvas.onkeydown = (event) => {
      const turn = event.key === "Home" ? [-this.#yaw, -this.#pitch] : KEY_TURNS[event.key];
      if (!turn) return;
      event.preventDefault();
      this.#turn(...turn);
    };
  }

  /** Show the `surface` that the API's `inspect` returns. */
  show({ depth_mm: depth, measured, nose_row_col: [noseRow, noseCol] }) {
    const width = depth[0].length;
    this.#vertices = depth.flatMap((line, row) =>
      line.map((z, col) => {
        if (z === null) return null;
        const at = (r, c) => depth[r]?.[c] ?? z;
        const normal = [at(row, col - 1) - at(row, col + 1), at(row + 1, col) - at(row - 1, col), 2];
        return {
          point: [col - noseCol, noseRow - row, z + PIVOT_MM],
          normal: normal.map((part) => part / Math.hypot(...normal)),
          colour: measured[row][col] ? SKIN : FILLED,
        };
      }),
    );
    this.#triangles = this.#vertices
      .flatMap((_, i) => (i % width < width - 1 ? [[i, i + width, i + width + 1], [i, i + width + 1, i + 1]] : []))
      .filter((corners) => corners.every((i) => this.#vertices[i]));
    [this.#yaw, this.#pitch] = [0, 0];
    this.#turn(0.3, 0);
  }

  #turn(yaw, pitch) {
    const limited = (angle) => Math.max(-MAX_TURN, Math.min(MAX_TURN, angle));
    [this.#yaw, this.#pitch] = [limited(this.#yaw + yaw), limited(this.#pitch + pitch)];
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    const size = this.#canvas.width;
    const [cosYaw, sinYaw] = [Math.cos(this.#yaw), Math.sin(this.#yaw)];
    const [cosPitch, sinPitch] = [Math.cos(this.#pitch), Math.sin(this.#pitch)];
    const turned = ([x, y, z]) => {
      const towards = z * cosYaw - x * sinYaw;
      return [x * cosYaw + z * sinYaw, y * cosPitch - towards * sinPitch, y * sinPitch + towards * cosPitch];
    };
    const onScreen = this.#vertices.map((vertex) => {
      if (!vertex) return null;
      const [[x, y, z], [nx, ny, nz]] = [turned(vertex.point), turned(vertex.normal)];
      const light = 0.2 + 0.8 * Math.max(0, nx * LIGHT[0] + ny * LIGHT[1] + nz * LIGHT[2]);
      return { x: size * (0.5 + x / VIEW_MM), y: size * (0.5 - y / VIEW_MM), z, light, colour: vertex.colour };
    });
    const image = new ImageData(size, size);
    const nearest = new Float32Array(size * size).fill(-Infinity);
    for (const [a, b, c] of this.#triangles) fillTriangle(image, nearest, onScreen[a], onScreen[b], onScreen[c]);
    this.#canvas.getContext("2d").putImageData(image, 0, 0);
  }
}

function fillTriangle({ data, width, height }, nearest, a, b, c) {
  const area = (b.x - a.x) * (c.y - a.y) - (c.x - a.x) * (b.y - a.y);
  const [right, bottom] = [Math.min(width - 1, Math.max(a.x, b.x, c.x)), Math.min(height - 1, Math.max(a.y, b.y, c.y))];
  for (let y = Math.max(0, Math.ceil(Math.min(a.y, b.y, c.y))); y <= bottom; y++) {
    for (let x = Math.max(0, Math.ceil(Math.min(a.x, b.x, c.x))); x <= right; x++) {
      const ofB = ((x - a.x) * (c.y - a.y) - (c.x - a.x) * (y - a.y)) / area;
      const ofC = ((b.x - a.x) * (y - a.y) - (x - a.x) * (b.y - a.y)) / area;
      const ofA = 1 - ofB - ofC;
      const [pixel, z] = [y * width + x, ofA * a.z + ofB * b.z + ofC * c.z];
      if (!(Math.min(ofA, ofB, ofC) > -1e-6 && z > nearest[pixel])) continue;
      nearest[pixel] = z;
      for (let k = 0; k < 3; k++) {
        data[4 * pixel + k] = ofA * a.light * a.colour[k] + ofB * b.light * b.colour[k] + ofC * c.light * c.colour[k];
      }
      data[4 * pixel + 3] = 255;
    }
  }
}
