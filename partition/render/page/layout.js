// Where things go. Steps run down the page, each in its back end's lane. An open
// step lists its nodes, with their edges on rails as a commit graph has them.

const HEAD = 50; // Heights, in pixels.
const ROW = 26;
const GAP = 34;
const MARGIN = 16;
const RAIL = 11; // From one rail to the next.
const MAX_NODE_RAILS = 12;
const MAX_STEP_RAILS = 6;

// The lowest rail that is free at `start`, which is then busy until `end`. With
// none free, the last is shared.
function takeRail(busyUntil, start, end, most) {
  let rail = busyUntil.findIndex((until) => until <= start);
  if (rail < 0) rail = Math.min(busyUntil.length, most - 1);
  busyUntil[rail] = Math.max(busyUntil[rail] ?? 0, end);
  return rail;
}

// A cut that passes over a step leaves by a rail at the side. Returns the rails.
function routeSteps(steps) {
  const busyUntil = [];
  for (const step of steps) {
    step.lastReader = step.cutsOut.at(-1)?.to ?? step;
    if (step.lastReader.index > step.index + 1) {
      step.rail = takeRail(busyUntil, step.index, step.lastReader.index, MAX_STEP_RAILS);
    }
  }
  return busyUntil.length;
}

// Each node sits on a rail that runs down to its last reader in the step.
function routeNodes(step) {
  if (step.rails) return;
  const busyUntil = [];
  for (const node of step.nodes) {
    const readers = node.outputs.flatMap((value) => value.readers);
    const inside = readers.filter((reader) => reader.step === step);
    node.last = inside.reduce((last, reader) => Math.max(last, reader.place), node.place);
    node.leaves = inside.length < readers.length || node.outputs.some((value) => value.output);
    node.rail = takeRail(busyUntil, node.place, node.last, MAX_NODE_RAILS);
  }
  step.rails = busyUntil.length;
}

// Gives each step its box, and returns the height of the whole.
function placeSteps(model, width, rails) {
  const room = width - 2 * MARGIN - (rails ? (rails + 1) * RAIL : 0);
  const narrow = Math.min(room, Math.max(250, Math.min(460, room * 0.62)));
  let top = MARGIN;
  for (const step of model.steps) {
    if (step.open) routeNodes(step);
    step.width = step.open ? room : narrow;
    step.left = MARGIN + ((room - step.width) * step.lane) / Math.max(1, model.lanes - 1);
    step.middle = MARGIN + ((room - narrow) * step.lane) / Math.max(1, model.lanes - 1) + narrow / 2;
    step.railX = MARGIN + room + ((step.rail ?? 0) + 1.5) * RAIL;
    step.top = top;
    step.height = HEAD + (step.open ? step.nodes.length * ROW + 8 : 0);
    top += step.height + GAP;
  }
  return top;
}

const topOf = (item) => (isNode(item) ? item.step.top + HEAD + 4 + item.place * ROW : item.top);
const heightOf = (item) => (isNode(item) ? ROW : HEAD);
const railOffset = (rail) => 14 + rail * RAIL;
