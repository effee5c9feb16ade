"use strict";
// Places a graph in layers from the top down, in time that is nearly linear in its size.

const BOX = { width: 232, height: 58, across: 26, down: 34, lane: 14 };
const MOST_BENDS = 100000; // past which the longest edges cut straight through the layers
const SWEEPS = 4;

// `links` are [from, to] positions among `count` nodes, with from < to. It gives a box for each
// node, and for each link the points that it passes through. Each has the x and y of its middle.
function layOut(count, links) {
  const point = (layer, width) => ({ layer, width, x: 0, y: 0, above: [], below: [] });
  const boxes = layerNumbers(count, links).map((layer) => point(layer, BOX.width));
  const layers = [];
  const enter = (p) => ((layers[p.layer] ??= []).push(p), p);
  boxes.forEach(enter);

  const span = ([from, to]) => boxes[to].layer - boxes[from].layer;
  let bendsLeft = MOST_BENDS;
  const routes = [...links].sort((a, b) => span(a) - span(b)).map((link) => {
    const [from, to] = link, points = [boxes[from]];
    if ((bendsLeft -= span(link) - 1) >= 0)
      for (let i = 1; i < span(link); i++) points.push(enter(point(boxes[from].layer + i, 0)));
    points.push(boxes[to]);
    for (let i = 1; i < points.length; i++) {
      points[i].above.push(points[i - 1]);
      points[i - 1].below.push(points[i]);
    }
    return { from, to, points };
  });

  const filled = layers.filter(Boolean);
  for (let sweep = 0; sweep <= SWEEPS; sweep++) {
    const side = sweep % 2 ? "below" : "above";
    for (const layer of sweep % 2 ? [...filled].reverse() : filled) settle(layer, side);
  }
  let left = 0, right = 0;
  filled.forEach((layer, row) => {
    for (const p of layer) {
      p.y = row * (BOX.height + BOX.down) + BOX.height / 2;
      left = Math.min(left, p.x - p.width / 2);
      right = Math.max(right, p.x + p.width / 2);
    }
  });
  return { boxes, routes, left, right, height: filled.length * (BOX.height + BOX.down) };
}

// Each node goes as high as it can. Then one with more readers than operands drops to them, which
// shortens edges on the whole, and takes with it whatever only feeds it.
function layerNumbers(count, links) {
  const layers = new Array(count).fill(0);
  const operands = layers.map(() => []), readers = layers.map(() => []);
  for (const [from, to] of links) operands[to].push(from), readers[from].push(to);
  const isAside = [];
  for (let i = 0; i < count; i++) {
    for (const from of operands[i]) layers[i] = Math.max(layers[i], layers[from] + 1);
    isAside[i] = operands[i].every((from) => isAside[from] && readers[from].length === 1);
  }
  for (let i = count - 1; i >= 0; i--)
    if (readers[i].length && (isAside[i] || readers[i].length > operands[i].length))
      layers[i] = readers[i].reduce((least, to) => Math.min(least, layers[to]), Infinity) - 1;
  return layers;
}

// Orders a layer by where its neighbours on one side are, and moves each point as near to them as
// the others allow: points that would overlap pool into a run, which sits at the mean of its wishes.
function settle(layer, side) {
  for (const p of layer)
    if (p[side].length) p.x = p[side].reduce((sum, other) => sum + other.x, 0) / p[side].length;
  layer.sort((a, b) => a.x - b.x);
  const runs = [];
  let offset = 0;
  layer.forEach((p, i) => {
    const before = layer[i - 1];
    if (before) offset += (before.width + p.width) / 2 + (before.width || p.width ? BOX.across : BOX.lane);
    p.offset = offset;
    const weight = p.width ? 4 : 1; // so that edges bend around boxes
    const run = { sum: (p.x - offset) * weight, weight, size: 1 };
    while (runs.length && runs.at(-1).sum / runs.at(-1).weight >= run.sum / run.weight) {
      const last = runs.pop();
      run.sum += last.sum, run.weight += last.weight, run.size += last.size;
    }
    runs.push(run);
  });
  let at = 0;
  for (const run of runs)
    for (const p of layer.slice(at, (at += run.size))) p.x = run.sum / run.weight + p.offset;
}
