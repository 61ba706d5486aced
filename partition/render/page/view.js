// Draws the graph. Only what is in sight exists in the document, so the cost of
// a frame hardly grows with the model.

const OVERSCAN = 200;

// Edges and arrowheads, plain and chosen, as four SVG paths.
class Pen {
  paths = { "plain-edges": "", "plain-heads": "", "chosen-edges": "", "chosen-heads": "" };

  constructor(top, bottom) {
    this.top = top;
    this.bottom = bottom;
  }
  // Relative to the drawing, and kept near it: paths lose precision far away.
  y(y) {
    return Math.max(this.top - 99, Math.min(this.bottom + 99, y)) - this.top;
  }
  edge(chosen, path) {
    this.paths[chosen ? "chosen-edges" : "plain-edges"] += path;
  }
  head(chosen, path) {
    this.paths[chosen ? "chosen-heads" : "plain-heads"] += path;
  }
  finish() {
    Object.assign(byId("edges").style, { top: `${this.top}px`, height: `${this.bottom - this.top}px` });
    for (const [id, path] of Object.entries(this.paths)) byId(id).setAttribute("d", path);
  }
}

function positioned(made, box) {
  for (const [side, pixels] of Object.entries(box)) made.style[side] = `${pixels}px`;
  return made;
}

function digest(step) {
  step.digest ??= tally(step.nodes, (node) => node.op)
    .slice(0, 6)
    .map(([op, count]) => (count > 1 ? `${op} ×${number(count)}` : op))
    .join(", ");
  return step.digest;
}

class View {
  selected = null;
  found = new Set(); // Nodes.
  foundIn = new Map(); // How many in each step.
  itemOf = new WeakMap();
  box = byId("graph");

  constructor(model) {
    this.model = model;
    this.rails = routeSteps(model.steps);
  }

  layOut() {
    byId("sheet").style.height = `${placeSteps(this.model, this.box.clientWidth, this.rails)}px`;
  }

  scrollTo(item, centre) {
    const top = topOf(item);
    const { scrollTop, clientHeight } = this.box;
    const above = top - ROW < scrollTop;
    const below = top + heightOf(item) + ROW > scrollTop + clientHeight;
    if (!above && !below) return;
    if (centre) this.box.scrollTop = top - clientHeight / 3;
    else this.box.scrollTop = above ? top - ROW : top + heightOf(item) + ROW - clientHeight;
  }

  draw() {
    const top = Math.max(0, this.box.scrollTop - OVERSCAN);
    const end = this.box.scrollTop + this.box.clientHeight + OVERSCAN;
    const pen = new Pen(top, Math.min(end, byId("sheet").offsetHeight));
    const cards = [];
    const sizes = [];
    const items = [];
    for (const step of this.model.steps) {
      if (step.top > pen.bottom) break;
      if (step.lastReader.top + step.lastReader.height < top) continue;
      this.drawCuts(step, pen, sizes);
      if (step.top + step.height < top) continue;
      const cardTop = Math.max(step.top, top - ROW);
      const height = Math.min(step.top + step.height, end + ROW) - cardTop;
      const { left, width } = step;
      cards.push(positioned(element("div", `card ${step.tone}`), { left, width, top: cardTop, height }));
      items.push(step);
      if (step.open) items.push(...this.drawEdges(step, pen));
    }
    // Assistive technology follows the selected row, even out of sight.
    if (this.selected && !items.includes(this.selected)) items.push(this.selected);
    pen.finish();
    byId("cards").replaceChildren(...cards);
    byId("rows").replaceChildren(...sizes, ...items.map((item) => this.row(item)));
  }

  drawCuts(step, pen, sizes) {
    const bottom = step.top + step.height;
    for (const { to, size } of step.cutsOut) {
      const chosen = this.selected === step || this.selected === to;
      if (to.top + HEAD < pen.top) continue;
      if (to.index === step.index + 1) {
        const [a, b, y] = [step.middle, to.middle, pen.y(to.top) - GAP];
        const turn = Math.sign(b - a) * Math.min(8, Math.abs(b - a) / 2);
        const bend = `v7q0 8 ${turn} 8H${b - turn}q${turn} 0 ${turn} 8v5`;
        pen.edge(chosen, `M${a} ${y}${bend}`);
        pen.head(chosen, `M${b} ${y + GAP}l-4 -7h8z`);
        if (to.top - GAP > pen.bottom) continue;
        const beside = Math.abs(b - a) < 7 * size.length + 24;
        const label = element("span", beside ? "size beside" : "size", size);
        label.ariaHidden = "true";
        sizes.push(positioned(label, { left: beside ? Math.max(a, b) : (a + b) / 2, top: bottom + 15 }));
        continue;
      }
      const y = pen.y(to.top + 16);
      const right = to.left + to.width;
      const out = `M${step.left + step.width} ${pen.y(bottom - 16)}H${step.railX - 6}q6 0 6 6`;
      pen.edge(chosen, `${out}V${y - 6}q0 6 -6 6H${right + 6}`);
      pen.head(chosen, `M${right} ${y}l7 -4v8z`);
      if (to.top > pen.bottom && step !== this.selected) break;
    }
  }

  // Returns the nodes in sight.
  drawEdges(step, pen) {
    const first = Math.max(0, Math.floor((pen.top - step.top - HEAD) / ROW));
    const end = Math.max(0, Math.ceil((pen.bottom - step.top - HEAD) / ROW));
    const x = (node) => step.left + railOffset(node.rail);
    const y = (node) => pen.y(topOf(node) + ROW / 2);
    const link = (from, to, chosen) => {
      const bend = `C${x(from)} ${y(to) - 6} ${x(to)} ${y(to) - 14} ${x(to)} ${y(to)}`;
      pen.edge(chosen, `M${x(from)} ${y(from)}V${y(to) - 20}${bend}`);
    };
    const passing = new Set(); // Rails that cross the whole drawing.
    for (const node of step.nodes.slice(0, end)) {
      if (node.last >= end && !(node.place < first && passing.has(node.rail))) {
        pen.edge(false, `M${x(node)} ${y(node)}V${pen.y(Infinity)}`);
        passing.add(node.rail);
      }
      if (node.place < first) continue;
      for (const { producer } of node.reads) {
        if (producer?.step !== step) continue;
        link(producer, node, node === this.selected || producer === this.selected);
      }
    }
    return step.nodes.slice(first, end);
  }

  row(item) {
    const step = isNode(item) ? item.step : item;
    const made = isNode(item) ? this.nodeRow(item) : this.stepRow(item);
    made.id = isNode(item) ? `node-${item.order}` : `step-${item.index}`;
    made.role = "treeitem";
    made.ariaLevel = isNode(item) ? 2 : 1;
    made.ariaPosInSet = 1 + (isNode(item) ? item.place : item.index);
    made.ariaSetSize = (isNode(item) ? step.nodes : this.model.steps).length;
    made.ariaSelected = String(item === this.selected);
    if (item === this.selected) this.box.setAttribute("aria-activedescendant", made.id);
    this.itemOf.set(made, item);
    const inset = isNode(item) ? 4 : 0;
    const box = { left: step.left + inset, width: step.width - 2 * inset };
    return positioned(made, { ...box, top: topOf(item), height: heightOf(item) });
  }

  stepRow(step) {
    const found = this.foundIn.get(step);
    const title = element(
      "div",
      "",
      element("b", "", step.title),
      element("small", "", step.backend),
      found && element("mark", "", `${number(found)} found`),
      element("small", "end", counted(step.nodes.length, "node")),
    );
    const made = element("div", `row step ${step.tone}`, title, element("small", "", digest(step)));
    made.ariaExpanded = String(Boolean(step.open));
    return made;
  }

  nodeRow(node) {
    const made = element(
      "div",
      `row node ${node.step.tone}${this.found.has(node) ? " found" : ""}`,
      positioned(element("i", node.leaves ? "dot leaves" : "dot"), { left: railOffset(node.rail) - 4 }),
      element("b", "", node.op),
      element("code", "", element("bdi", "", node.name)),
      element("small", "end", node.reason || node.outputs[0]?.type),
    );
    return positioned(made, { paddingLeft: railOffset(node.step.rails) });
  }

  // The strip under the title: every node that runs, with what is found and selected.
  drawRibbon() {
    const canvas = byId("ribbon");
    const pen = canvas.getContext("2d");
    const width = (canvas.width = Math.round(canvas.clientWidth * devicePixelRatio));
    const unit = (canvas.height = Math.round(canvas.clientHeight * devicePixelRatio)) / 20;
    const colours = new Map();
    const colour = (name) => {
      if (!colours.has(name)) {
        canvas.style.color = `var(--${name})`;
        colours.set(name, getComputedStyle(canvas).color);
      }
      return colours.get(name);
    };
    const scale = width / this.liveNodes();
    const bar = (first, count, top, height, least = 0) => {
      const left = Math.min(first.order * scale, width - least * unit);
      pen.fillRect(left, top * unit, Math.max(count * scale, least * unit), height * unit);
    };
    for (const step of this.model.steps) {
      if (step.tone === "folded") continue;
      pen.fillStyle = colour(step.tone);
      const joins = step.backend && this.model.steps[step.index + 1]?.backend === step.backend;
      const gap = joins && step.nodes.length * scale > 3 * unit ? unit / scale : 0;
      bar(step.nodes[0], step.nodes.length - gap, 5, 10, step.tone === "host" ? 0.5 : 0);
    }
    pen.fillStyle = colour("text");
    for (const node of this.found) bar(node, 1, 0, 3, 2);
    if (!this.selected) return;
    const chosen = isNode(this.selected) ? [this.selected] : this.selected.nodes;
    bar(chosen[0], chosen.length, 17, 3, 3);
  }

  liveNodes() {
    const last = this.model.steps.at(-1);
    return this.model.nodes.length - (last?.tone === "folded" ? last.nodes.length : 0);
  }
}
