// Draws the part of a laid-out graph that is in view, and lets the user move over it.

const LARGEST_SCALE = 2.5, COMFORTABLE = 0.9, SMALLEST_READABLE = 0.55, SMALLEST_BOXED = 0.15;
const MOST_EDGES_DRAWN = 4000, MARGIN = 24;

class GraphView {
  // A card is {title, name, shape, cost, heat, color}. `onPick` and `onOpen` get a card's position,
  // which is -1 for the background.
  constructor(canvas, onPick, onOpen) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
    new ResizeObserver(() => this.redraw()).observe(canvas);
    canvas.addEventListener("dblclick", (event) => onOpen(this.cardAt(event)));
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    canvas.addEventListener("pointerdown", (down) => {
      const { x, y } = this;
      let hasMoved = false;
      canvas.onpointermove = (event) => {
        const dx = event.clientX - down.clientX, dy = event.clientY - down.clientY;
        if ((hasMoved ||= Math.hypot(dx, dy) > 4)) this.moveTo(x - dx / this.scale, y - dy / this.scale);
      };
      canvas.onpointerup = canvas.onpointercancel = (event) => {
        canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
        if (!hasMoved && event.type === "pointerup") onPick(this.cardAt(event));
      };
      canvas.setPointerCapture(down.pointerId);
    });
  }

  get width() { return this.canvas.clientWidth; }
  get height() { return this.canvas.clientHeight; }

  // All of the graph if that can be read, and otherwise its top.
  show(cards, layout) {
    Object.assign(this, { cards, layout, picked: -1, marked: new Set() });
    this.fit();
    if (this.scale > SMALLEST_READABLE) return;
    this.scale = COMFORTABLE;
    const top = layout.boxes.reduce((best, box) => (box.y < best.y ? box : best));
    this.moveTo(top.x, (this.height / 2 - MARGIN) / this.scale);
  }

  fittingScale() {
    const { left, right, height } = this.layout;
    const room = (size) => Math.max(size - 2 * MARGIN, 1);
    return Math.min(1, room(this.width) / (right - left), room(this.height) / height);
  }

  fit() {
    this.scale = this.fittingScale();
    this.moveTo((this.layout.left + this.layout.right) / 2, this.layout.height / 2);
  }

  // (x, y) is the point of the graph that is in the middle of the view.
  moveTo(x, y) {
    this.x = Math.min(Math.max(x, this.layout.left), this.layout.right);
    this.y = Math.min(Math.max(y, 0), this.layout.height);
    this.redraw();
  }

  pan(dx, dy) { this.moveTo(this.x + dx / this.scale, this.y + dy / this.scale); }

  // About a point given from the middle of the view.
  zoom(factor, dx = 0, dy = 0) {
    const old = this.scale;
    this.scale = Math.min(Math.max(old * factor, this.fittingScale() / 2), LARGEST_SCALE);
    this.moveTo(this.x + dx / old - dx / this.scale, this.y + dy / old - dy / this.scale);
  }

  reveal(index) {
    this.scale = Math.max(this.scale, COMFORTABLE);
    this.moveTo(this.layout.boxes[index].x, this.layout.boxes[index].y);
  }

  wheel(event) {
    event.preventDefault();
    const unit = event.deltaMode ? 24 : 1;
    if (!event.ctrlKey && !event.metaKey) return this.pan(event.deltaX * unit, event.deltaY * unit);
    const step = Math.max(-40, Math.min(40, event.deltaY * unit));
    this.zoom(Math.exp(-step / 100), event.offsetX - this.width / 2, event.offsetY - this.height / 2);
  }

  cardAt(event) {
    const x = this.x + (event.offsetX - this.width / 2) / this.scale;
    const y = this.y + (event.offsetY - this.height / 2) / this.scale;
    return this.layout.boxes.findIndex(
      (box) => Math.abs(box.x - x) <= BOX.width / 2 && Math.abs(box.y - y) <= BOX.height / 2);
  }

  redraw() {
    this.frame ||= requestAnimationFrame(() => ((this.frame = 0), this.draw()));
  }

  // Positions are taken from the middle of the view, since a canvas has only single precision.
  draw() {
    const { canvas, pen, scale, width, height } = this, density = devicePixelRatio;
    const style = getComputedStyle(canvas), colors = {};
    this.color = (name) => (colors[name] ??= style.getPropertyValue(`--${name}`));
    this.family = style.fontFamily;
    canvas.width = width * density, canvas.height = height * density;
    pen.setTransform(scale * density, 0, 0, scale * density, canvas.width / 2, canvas.height / 2);
    const reachX = width / 2 / scale + BOX.width, reachY = height / 2 / scale + BOX.height;
    const isBeyond = (a, b, axis, reach) =>
      Math.min(a[axis], b[axis]) > this[axis] + reach || Math.max(a[axis], b[axis]) < this[axis] - reach;
    const isSeen = (a, b) => !isBeyond(a, b, "y", reachY) && !isBeyond(a, b, "x", reachX);

    const touches = (route) => route.from === this.picked || route.to === this.picked;
    this.drawEdges(this.layout.routes, isSeen, "edge", 1.2);
    this.drawEdges(this.layout.routes.filter(touches), isSeen, "accent", 2.2);
    this.layout.boxes.forEach((box, i) => isSeen(box, box) && this.drawCard(i, box.x - this.x, box.y - this.y));
    this.drawPosition(density);
  }

  drawEdges(routes, isSeen, color, thickness) {
    const { pen } = this, half = BOX.height / 2;
    let left = MOST_EDGES_DRAWN;
    if (this.scale * BOX.height < 2) return;
    pen.strokeStyle = this.color(color);
    pen.lineWidth = Math.max(thickness, 0.6 / this.scale);
    for (const { points } of routes)
      for (let i = 1; i < points.length && left; i++) {
        const a = points[i - 1], b = points[i];
        if (!isSeen(a, b)) continue;
        const ax = a.x - this.x, bx = b.x - this.x, ay = a.y - this.y + half, by = b.y - this.y - half;
        pen.beginPath();
        pen.moveTo(ax, ay);
        pen.bezierCurveTo(ax, (ay + by) / 2, bx, (ay + by) / 2, bx, by);
        if (b.width) pen.moveTo(bx - 4, by - 6), pen.lineTo(bx, by), pen.lineTo(bx + 4, by - 6);
        else pen.lineTo(bx, by + BOX.height);
        pen.stroke();
        left--;
      }
  }

  drawCard(index, x, y) {
    const { pen, scale } = this, card = this.cards[index];
    const isLit = index === this.picked || this.marked.has(index);
    const left = x - BOX.width / 2, top = y - BOX.height / 2, room = BOX.width - 20;
    if (scale < SMALLEST_BOXED) {
      const width = Math.max(BOX.width, (isLit ? 12 : 3) / scale);
      pen.fillStyle = this.color(isLit ? "accent" : card.heat > 0.5 ? "heat" : "edge");
      return pen.fillRect(x - width / 2, top, width, Math.max(BOX.height, (isLit ? 3 : 0.5) / scale));
    }
    pen.beginPath();
    pen.roundRect(left, top, BOX.width, BOX.height, 7);
    pen.fillStyle = this.color(card.color);
    pen.strokeStyle = this.color(isLit ? "accent" : "edge");
    pen.lineWidth = (index === this.picked ? 3 : isLit ? 2 : 0.7) / Math.min(scale, 1);
    pen.fill(), pen.stroke();
    pen.fillStyle = this.color("heat");
    pen.fillRect(left + 10, top + BOX.height - 5, room * card.heat, Math.max(2.5, 2 / scale));
    if (scale < SMALLEST_READABLE) return this.write(card.title, left + 10, y + 10, room, "600 32px", "ink");
    this.write(card.title, left + 10, top + 17, room, "600 12px", "ink");
    this.write(card.name, left + 10, top + 32, room, "10.5px", "faint", true);
    const costWidth = pen.measureText(card.cost).width;
    this.write(card.cost, left + 10 + room - costWidth, top + 47, room, "10.5px", "ink");
    this.write(card.shape, left + 10, top + 47, room - costWidth - 6, "10.5px", "faint");
  }

  // Cuts the words to fit. A name keeps its end, which tells it from its neighbours.
  write(words, x, y, room, font, color, keepsEnd) {
    const { pen } = this;
    pen.font = `${font} ${this.family}`;
    pen.fillStyle = this.color(color);
    let shown = words;
    for (let size = Math.min(words.length, 60); size && pen.measureText(shown).width > room; size -= 1 + (size > 44) * 3)
      shown = keepsEnd ? "…" + words.slice(-size) : words.slice(0, size) + "…";
    pen.fillText(shown, x, y);
  }

  // A bar at the right for how far down the view is.
  drawPosition(density) {
    const { pen, height } = this, share = height / this.scale / this.layout.height;
    if (share >= 1) return;
    const size = Math.max(share * height, 24);
    pen.setTransform(density, 0, 0, density, 0, 0);
    pen.fillStyle = this.color("edge");
    pen.fillRect(this.width - 6, (this.y / this.layout.height) * (height - size), 3, size);
  }
}
