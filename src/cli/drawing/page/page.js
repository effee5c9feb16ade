// The page around the canvas. A model's words reach it only as text nodes, and never as markup.

const ROWS_AT_ONCE = 25, MOST_LISTED = 50, MOST_IN_TITLE = 8;
const REGION_NAMES = new Map([["While", ["condition", "body"]], ["If", ["then", "else"]], ["_Scan", ["work done ahead", "body"]]]);
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const isTimed = data.runs > 0;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}
const fill = (id, ...children) => byId(id).replaceChildren(...children.filter(Boolean));
const link = (words, onclick) => element("button", { className: "link", onclick }, words);
const note = (words) => words && element("small", {}, words);
const facts = (rows) => rows.filter(([, value]) => value)
  .map(([key, value]) => [element("dt", {}, key), element("dd", {}, value)]);

// ---- Figures ----

const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function scaled(value, step, units) {
  if (!value) return "";
  const power = Math.max(0, Math.min(Math.floor(Math.log(value) / Math.log(step)), units.length - 1));
  return `${Number((value / step ** power).toPrecision(3))} ${units[power]}`.trim();
}
const bytes = (count) => scaled(count, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const time = (ms) => scaled(ms * 1e6, 1000, ["ns", "µs", "ms", "s"]);
const flops = (count) => scaled(count, 1000, ["", "k", "M", "G", "T"]);
const totalMs = sum(data.steps, (step) => step.ms);
const share = (ms) => (ms ? `${((100 * ms) / totalMs).toFixed(1)}%` : "");

// ---- The two graphs ----

// A scope is the top of a graph, or one region of a loop or a branch.
function prepare(key) {
  const nodes = data[key], top = { key, nodes: [], layouts: [] };
  for (const node of nodes) {
    node.ops = node.fused.length ? node.fused.map((part) => part.op) : [node.op];
    node.title = node.ops.slice(0, MOST_IN_TITLE).join(" + ") + (node.ops.length > MOST_IN_TITLE ? " + …" : "");
    node.names = [node, ...node.fused].map((part) => part.name).filter(Boolean);
    Object.assign(node, { readers: new Set(), regions: [], steps: [], ms: 0, flops: 0, own: { ms: 0, flops: 0 } });
    const holder = nodes[node.parent];
    node.scope = holder ? (holder.regions[node.region] ??= { key, holder, region: node.region, nodes: [], layouts: [] }) : top;
    node.scope.nodes.push(node);
    for (const operand of node.operands) (operand.from = nodes[operand.node])?.readers.add(node);
  }
  return { nodes, top };
}
const graphs = { source: prepare("source"), compiled: prepare("compiled") };
const otherKey = (key) => (key === "source" ? "compiled" : "source");
const isOp = (node) => node.kind !== "input" && node.kind !== "output";

// A loop's figures include those of what it holds; its `own` do not.
for (const step of data.steps) {
  const node = data.compiled[step.node];
  if (node) node.steps.push(step), (node.own.ms += step.ms), (node.own.flops += step.flops);
  for (let at = node; at; at = at.scope.holder) (at.ms += step.ms), (at.flops += step.flops);
}
const kernelsOf = (node) => [...new Set(node.steps.map((step) => step.kernel))].join(", ");

// The nodes of the other graph that have one of this one's names.
function counterparts(node) {
  const names = new Set(node.names);
  return graphs[otherKey(node.scope.key)].nodes.filter((other) =>
    isOp(other) === isOp(node) && (isOp(node) || (other.parent < 0 && node.parent < 0)) &&
    other.names.some((name) => names.has(name)));
}

function regionName({ holder, region }) {
  const names = REGION_NAMES.get(holder.op.replace("Stateless", ""));
  return names?.[region] ?? (holder.regions.length > 1 ? `branch ${region}` : "body");
}

// ---- The canvas ----

let scope, shown, picked, found = [];
const view = new GraphView(byId("graph"), (index) => pick(shown[index]), (index) => {
  const regions = shown[index]?.regions;
  if (regions?.length) enter(regions.at(-1));
});

function cardOf(node, mostMs) {
  const color = node.regions.length ? "holder" : node.fused.length ? "fused" : isOp(node) ? node.kind : "port";
  return {
    title: node.title + (node.regions.length ? "  ▸" : ""), name: node.name ?? "", shape: node.results ?? "",
    cost: isTimed && node.scope.key === "compiled" ? time(node.ms) : bytes(node.bytes),
    heat: mostMs ? node.ms / mostMs : 0, color,
  };
}

function enter(next) {
  const withWeights = byId("weights").checked;
  scope = next;
  shown = scope.nodes.filter((node) => withWeights || node.kind !== "weight");
  const positions = new Map(shown.map((node, i) => [node, i]));
  const links = () => shown.flatMap((node, to) =>
    [...new Set(node.operands.map(({ from }) => positions.get(from)))]
      .filter((from) => from !== undefined).map((from) => [from, to]));
  const mostMs = shown.reduce((most, node) => Math.max(most, node.ms), 0);
  view.show(shown.map((node) => cardOf(node, mostMs)), (scope.layouts[+withWeights] ??= layOut(shown.length, links())));
  for (const key in graphs) byId(key).setAttribute("aria-pressed", key === scope.key);
  const path = [];
  for (let at = scope; at.holder; at = at.holder.scope) {
    const { holder } = at, region = at;
    path.unshift(" › ", link(`${holder.op}: ${regionName(at)}`, () => enter(region)));
    if (!holder.scope.holder) path.unshift(link("Top", () => goTo(holder)));
  }
  fill("path", ...path);
  mark();
}

function mark() {
  const wanted = new Set(found);
  view.marked = new Set(shown.flatMap((node, i) => (wanted.has(node) ? [i] : [])));
  view.picked = shown.indexOf(picked);
  view.redraw();
}

function pick(node) {
  picked = node;
  byId("details").hidden = !node;
  if (node) showDetails(node), (byId("panels").scrollTop = 0);
  mark();
}

function goTo(node) {
  const changesGraph = node.scope.key !== scope.key;
  if (node.kind === "weight") byId("weights").checked = true;
  if (!shown.includes(node)) enter(node.scope);
  if (changesGraph) search();
  pick(node);
  view.reveal(shown.indexOf(node));
}

function switchTo(key) {
  if (picked && picked.scope.key !== key && counterparts(picked).length) return goTo(counterparts(picked)[0]);
  enter(graphs[key].top), pick(), search();
}

// ---- The panels ----

const nodeLink = (node, more) => [link(node.title, () => goTo(node)), note([node.name, more].filter(Boolean).join(" · "))];

function list(title, items, describe) {
  if (!items.length) return [];
  const rows = items.slice(0, MOST_LISTED).map((item) => element("li", {}, ...describe(item)));
  const rest = items.length - rows.length;
  return [element("h3", {}, title), element("ol", {}, ...rows), note(rest && `and ${rest.toLocaleString("en")} more`)];
}

function showDetails(node) {
  const hasNoStep = node.scope.key === "compiled" && isOp(node) && data.steps.length && !node.steps.length;
  const rows = facts([
    ["Unsupported", node.kind === "unsupported" && "tufa has no definition of this op"],
    ["Result", node.results], ["Its memory", bytes(node.bytes)], ["Weights", bytes(node.weights)],
    ["Attributes", node.attributes],
    ["Kernel", hasNoStep ? "none: it is a view, is part of a neighbour's step, or did not run" : kernelsOf(node)],
    ["Calls", node.steps[0]?.calls > 1 && node.steps[0].calls.toLocaleString("en")],
    ["Operations", flops(node.flops)],
    ["Time", node.ms && `${time(node.ms)}, ${share(node.ms)} of the run`],
    ["Speed", node.ms && node.flops && `${(node.flops / node.ms / 1e6).toFixed(1)} GFLOP/s`],
  ]);
  fill("details", element("h2", {}, node.title), element("p", { className: "faint" }, node.name),
    element("dl", {}, ...rows.flat()),
    ...list("Holds", node.regions.filter(Boolean), (region) =>
      [link(regionName(region), () => enter(region)), note(counted(region.nodes.filter(isOp).length, "node"))]),
    ...list("Fused ops", node.fused, (part) => [part.op, note(part.name), note(part.attributes)]),
    ...list("Operands", node.operands, ({ from, type, value }) =>
      from ? nodeLink(from, type) : [`constant ${type}`, note(value)]),
    ...list("Read by", [...node.readers], nodeLink),
    ...list(node.scope.key === "source" ? "Compiled into" : "In the source", counterparts(node), nodeLink));
}

function search() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  found = !words.length ? [] : graphs[scope.key].nodes.filter((node) => {
    node.text ??= [...node.ops, ...node.names, node.results, kernelsOf(node)].join(" ").toLowerCase();
    return words.every((word) => node.text.includes(word));
  });
  found.sort((a, b) => (a.kind === "weight") - (b.kind === "weight"));
  byId("found").hidden = !words.length;
  fill("found", ...list(`${counted(found.length, "node")} found`, found, (node) => nodeLink(node, node.results)),
    !found.length && "No node matches.");
  mark();
}

// Steps that belong to no node, such as entering a cluster, have rows too: the times add up.
const costKey = data.compiled.length ? "compiled" : "source";
const costRows = [
  ...graphs[costKey].nodes.filter((node) => isOp(node) && node.kind !== "weight")
    .map((node) => ({ node, ...node.own, bytes: node.bytes, weights: node.weights })),
  ...data.steps.filter((step) => step.node < 0).map((step) => ({ ...step, node: null, bytes: 0, weights: 0 })),
];
const columns = [
  { key: "ms", title: "Time", show: (ms) => [time(ms), note(share(ms))] },
  { key: "flops", title: "FLOPs", show: (count) => [flops(count)] },
  { key: "bytes", title: "Result", show: (count) => [bytes(count)] },
  { key: "weights", title: "Weights", show: (count) => [bytes(count)] },
].filter(({ key }) => costRows.some((row) => row[key]));

function showCosts(key, count) {
  costRows.sort((a, b) => b[key] - a[key]);
  const heads = columns.map((column) => element("th", { ariaSort: column.key === key ? "descending" : null },
    link(column.title, () => showCosts(column.key, count))));
  const rows = costRows.slice(0, count).map((row) => element("tr", {},
    element("td", {}, ...(row.node ? nodeLink(row.node, kernelsOf(row.node)) : [row.op, note(`${row.name} · ${row.kernel}`)])),
    ...columns.map((column) => element("td", {}, ...column.show(row[column.key])))));
  fill("costs", element("h2", {}, "Costliest steps"),
    note(isTimed ? `Medians of ${counted(data.runs, "run")}, with ${data.kernels} kernels on ${counted(data.threads, "thread")}.`
                 : "Add --profile for times."),
    element("table", {}, element("tr", {}, element("th", {}, "Step"), ...heads), ...rows),
    count < costRows.length && element("button", { onclick: () => showCosts(key, count * 4) }, "Show more"));
}

// ---- Starting ----

function showHeader() {
  const size = (key) => data[key].length && counted(data[key].filter(isOp).length, "node");
  document.title = `${data.model} · tufa inspect`;
  fill("title", data.model, note(data.signature));
  fill("figures", ...facts([
    ["Source", size("source")], ["Compiled", size("compiled")], ["Inputs", data.inputs?.slice(0, 80)],
    ["Weights", bytes(data.weights)], ["Working memory", bytes(data.arena)],
    ["FLOPs", flops(sum(data.steps, (step) => step.flops))], ["Time", time(totalMs)],
  ]).map((pair) => element("div", {}, ...pair)));
  fill("problem", data.problem);
  byId("problem").hidden = !data.problem;
}

function setDark(isDark) {
  document.documentElement.classList.toggle("dark", isDark);
  view.redraw();
}

function listen() {
  const PAN = 120, darkness = matchMedia("(prefers-color-scheme: dark)");
  const keys = {
    "+": () => view.zoom(1.4), "=": () => view.zoom(1.4), "-": () => view.zoom(1 / 1.4), 0: () => view.fit(),
    "/": () => byId("search").select(), Escape: () => pick(),
    ArrowUp: () => view.pan(0, -PAN), ArrowDown: () => view.pan(0, PAN),
    ArrowLeft: () => view.pan(-PAN, 0), ArrowRight: () => view.pan(PAN, 0),
  };
  document.onkeydown = (event) => {
    if (event.target === byId("search")) {
      if (event.key === "Enter" && found.length) goTo(found[(found.indexOf(picked) + 1) % found.length]);
    } else if (Object.hasOwn(keys, event.key) && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault(), keys[event.key]();
    }
  };
  byId("in").onclick = keys["+"], byId("out").onclick = keys["-"], byId("fit").onclick = keys[0];
  for (const key in graphs) Object.assign(byId(key), { onclick: () => switchTo(key), disabled: !data[key].length });
  byId("search").oninput = () => (pick(), search());
  byId("weights").onchange = () => (enter(scope), shown.includes(picked) && goTo(picked));
  byId("theme").onclick = () => setDark(!document.documentElement.classList.contains("dark"));
  darkness.onchange = () => setDark(darkness.matches);
  setDark(darkness.matches);
}

showHeader();
showCosts(columns[0]?.key, ROWS_AT_ONCE);
enter(graphs[costKey].top);
listen();
