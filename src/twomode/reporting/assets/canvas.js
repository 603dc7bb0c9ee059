// A scatter plot on a canvas, with pan, zoom and hit testing. It knows nothing of the graph.
//
// A scene has `x` and `y` in [-1, 1] and `radii` in pixels for each point; `layers`, each a color, an opacity
// and its points; `links`, pairs of points; `labels`, pairs of a point and a text; and the `selected` point.

const MAX_CIRCLE_COUNT = 6_000; // with more points, small ones are drawn as squares, which is several times faster
const MAX_ZOOM = 200, HIT_RADIUS = 14, DRAG_THRESHOLD = 4, PAN_STEP = 40, MARGIN = 26, LABEL_HEIGHT = 14;

class ScatterPlot {
  #zoom = 1; #offsetX = 0; #offsetY = 0; #frame = 0; #drag = null;
  #width = 0; #height = 0;

  constructor(canvas, { onHover, onSelect }) {
    this.canvas = canvas;
    new ResizeObserver(() => this.requestDraw()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.requestDraw();
    matchMedia("print").addEventListener("change", () => this.draw());
    canvas.onpointerdown = event => {
      this.#drag = { x: event.offsetX, y: event.offsetY, hasMoved: false };
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = event => {
      const { offsetX: x, offsetY: y } = event, drag = this.#drag;
      if (!drag) return onHover(this.findPoint(x, y), x, y);
      if (!drag.hasMoved && Math.hypot(x - drag.x, y - drag.y) < DRAG_THRESHOLD) return;
      onHover(-1);
      this.panBy(x - drag.x, y - drag.y);
      this.#drag = { x, y, hasMoved: true };
    };
    canvas.onpointerup = event => {
      const point = this.#drag?.hasMoved === false ? this.findPoint(event.offsetX, event.offsetY) : -1;
      this.#drag = null;
      if (point >= 0) onSelect(point);
    };
    canvas.onpointercancel = () => (this.#drag = null);
    canvas.onpointerleave = () => onHover(-1);
    canvas.addEventListener("wheel", event => {
      if (!event.ctrlKey && !event.metaKey) return; // the wheel alone scrolls the page
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY / 300), event.offsetX - this.#width / 2, event.offsetY - this.#height / 2);
    }, { passive: false });
    canvas.onkeydown = event => {
      const selectNext = step => onSelect((Math.max(this.scene.selected, -1) + step + this.scene.x.length) % this.scene.x.length);
      const action = {
        ArrowLeft: () => this.panBy(PAN_STEP, 0), ArrowRight: () => this.panBy(-PAN_STEP, 0),
        ArrowUp: () => this.panBy(0, PAN_STEP), ArrowDown: () => this.panBy(0, -PAN_STEP),
        "+": () => this.zoomBy(1.5), "=": () => this.zoomBy(1.5), "-": () => this.zoomBy(1 / 1.5),
        0: () => this.resetView(), n: () => selectNext(1), p: () => selectNext(-1),
      }[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    };
  }

  setScene(scene) {
    this.scene = scene;
    this.requestDraw();
  }

  resetView() {
    [this.#zoom, this.#offsetX, this.#offsetY] = [1, 0, 0];
    this.requestDraw();
  }

  panBy(x, y) {
    this.#offsetX += x;
    this.#offsetY += y;
    this.requestDraw();
  }

  // The position (x, y), in pixels from the center, stays fixed.
  zoomBy(factor, x = 0, y = 0) {
    const ratio = Math.min(Math.max(this.#zoom * factor, 1), MAX_ZOOM) / this.#zoom;
    this.#zoom *= ratio;
    this.panBy((this.#offsetX - x) * (ratio - 1), (this.#offsetY - y) * (ratio - 1));
  }

  getX(point) {
    return this.#width / 2 + this.#offsetX + this.scene.x[point] * this.#zoom * (this.#width / 2 - MARGIN);
  }

  getY(point) {
    return this.#height / 2 + this.#offsetY + this.scene.y[point] * this.#zoom * (this.#height / 2 - MARGIN);
  }

  findPoint(x, y) {
    let nearest = -1, smallest = HIT_RADIUS ** 2;
    for (let point = 0; point < this.scene.x.length; point++) {
      const squaredDistance = (this.getX(point) - x) ** 2 + (this.getY(point) - y) ** 2;
      if (squaredDistance < smallest) [nearest, smallest] = [point, squaredDistance];
    }
    return nearest;
  }

  requestDraw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.draw());
  }

  draw() {
    const { canvas, scene } = this, context = canvas.getContext("2d"), style = getComputedStyle(canvas);
    [this.#width, this.#height] = [canvas.clientWidth, canvas.clientHeight];
    if (!scene || !this.#width) return;
    [canvas.width, canvas.height] = [this.#width * devicePixelRatio, this.#height * devicePixelRatio];
    context.scale(devicePixelRatio, devicePixelRatio);
    context.strokeStyle = style.color;
    context.globalAlpha = 0.25;
    context.beginPath();
    for (const [source, target] of scene.links) {
      context.moveTo(this.getX(source), this.getY(source));
      context.lineTo(this.getX(target), this.getY(target));
    }
    context.stroke();
    const growth = Math.min(this.#zoom ** 0.35, 2.5);
    for (const layer of scene.layers) this.#drawLayer(context, layer, growth);
    context.globalAlpha = 1;
    if (scene.selected >= 0) {
      context.lineWidth = 2;
      context.beginPath();
      context.arc(this.getX(scene.selected), this.getY(scene.selected), scene.radii[scene.selected] * growth + 4, 0, 2 * Math.PI);
      context.stroke();
    }
    this.#drawLabels(context, style, growth);
  }

  #isVisible(x, y) {
    return x > 0 && y > 0 && x < this.#width && y < this.#height;
  }

  #drawLayer(context, { color, opacity, points }, growth) {
    [context.fillStyle, context.globalAlpha] = [color, opacity];
    for (const point of points) {
      const x = this.getX(point), y = this.getY(point), radius = this.scene.radii[point] * growth;
      if (!this.#isVisible(x, y)) continue;
      if (radius < 2.5 && this.scene.x.length > MAX_CIRCLE_COUNT) context.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
      else {
        context.beginPath();
        context.arc(x, y, radius, 0, 2 * Math.PI);
        context.fill();
      }
    }
  }

  // A label goes above its point, or else below it. It is omitted if both would overlap an earlier label.
  #drawLabels(context, style, growth) {
    Object.assign(context, {
      font: "11.5px system-ui, sans-serif", textAlign: "center", textBaseline: "middle", lineWidth: 3, lineJoin: "round",
      fillStyle: style.color, strokeStyle: style.getPropertyValue("--card"),
    });
    const boxes = [];
    for (const [point, text] of this.scene.labels) {
      if (!this.#isVisible(this.getX(point), this.getY(point))) continue;
      const halfWidth = context.measureText(text).width / 2 + 3, gap = this.scene.radii[point] * growth + 10;
      const x = Math.min(Math.max(this.getX(point), halfWidth), this.#width - halfWidth);
      const y = [this.getY(point) - gap, this.getY(point) + gap].find(y =>
        boxes.every(box => Math.abs(box.x - x) > box.halfWidth + halfWidth || Math.abs(box.y - y) > LABEL_HEIGHT));
      if (y === undefined) continue;
      boxes.push({ x, y, halfWidth });
      context.strokeText(text, x, y);
      context.fillText(text, x, y);
    }
  }
}
