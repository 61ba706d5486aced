// Selection, search, and what keys and clicks do.

const OPEN_AT_FIRST = 40; // A model with no more nodes than this starts open.

const model = readModel(JSON.parse(byId("data").textContent));
const view = new View(model);
let matches = []; // In run order.

function refresh() {
  view.draw();
  view.drawRibbon();
  const at = matches.indexOf(view.selected);
  const searching = byId("search").value.trim() !== "";
  const count = at < 0 ? `${number(matches.length)} found` : `${number(at + 1)} of ${number(matches.length)}`;
  byId("matches").value = searching ? count : "";
  byId("previous").hidden = byId("next").hidden = !matches.length;
  byId("toggle-all").textContent = model.steps.some((step) => step.open) ? "Close all" : "Open all";
}

function select(item, centre = false) {
  if (!item) return;
  if (isNode(item) && !item.step.open) {
    item.step.open = true;
    view.layOut();
  }
  view.selected = item;
  view.scrollTo(item, centre);
  showDetails(item, model, jumpTo);
  refresh();
}

function jumpTo(item) {
  select(item, true);
  view.box.focus();
}

const stepOf = (item) => (isNode(item) ? item.step : item);

function setOpen(steps, open) {
  if (!view.selected) return;
  for (const step of steps) step.open = open;
  view.layOut();
  const step = stepOf(view.selected);
  select(step.open ? view.selected : step);
}

function rowAfter(item) {
  if (!isNode(item)) return item.open ? item.nodes[0] : model.steps[item.index + 1];
  return item.step.nodes[item.place + 1] ?? model.steps[item.step.index + 1];
}

const lastRowOf = (step) => (step?.open ? step.nodes.at(-1) : step);

function rowBefore(item) {
  if (isNode(item)) return item.step.nodes[item.place - 1] ?? item.step;
  return lastRowOf(model.steps[item.index - 1]);
}

function pageFrom(item, move) {
  const start = topOf(item);
  while (move(item) && Math.abs(topOf(item) - start) < view.box.clientHeight - 2 * HEAD) item = move(item);
  return item;
}

// Selects the next of `nodes` in a direction, going round at the ends.
function cycle(nodes, backwards) {
  const item = view.selected;
  if (!item) return;
  const here = isNode(item) ? item.order : item.nodes[0].order - 0.5;
  const next = backwards
    ? (nodes.findLast((node) => node.order < here) ?? nodes.at(-1))
    : (nodes.find((node) => node.order > here) ?? nodes[0]);
  select(next, true);
}

// Each word must be somewhere in the node. "cause:KEY" finds a cause's nodes, and "module:PATH" a module's.
function matcher(query) {
  if (query.startsWith("module:")) return (node) => isInModule(node, query.slice("module:".length));
  if (query.startsWith("cause:")) {
    const cause = query.slice("cause:".length);
    const has = (node) => (cause.endsWith("*") ? node.cause.startsWith(cause.slice(0, -1)) : node.cause === cause);
    // A node names only its first cause, and a fix may be for another.
    const op = model.fixes.get(cause)?.op;
    return model.nodes.some(has) ? has : (node) => node.reason && node.op === op;
  }
  const words = query.toLowerCase().split(/\s+/);
  return (node) => {
    node.text ??= [node.name, node.op, node.reason, node.module, node.source, ...node.outputs.map((value) => value.name)]
      .join(" ")
      .toLowerCase();
    return words.every((word) => node.text.includes(word));
  };
}

const FINDERS = "[data-cause], [data-query]";
const queryOf = (button) => button.dataset.query ?? `cause:${button.dataset.cause}`;

function search(text) {
  const query = text.trim();
  matches = query ? model.nodes.filter(matcher(query)) : [];
  view.found = new Set(matches);
  view.foundIn = new Map(tally(matches, (node) => node.step));
  for (const button of document.querySelectorAll(FINDERS)) {
    button.ariaPressed = String(query === queryOf(button));
  }
  refresh();
}

function setQuery(text) {
  byId("search").value = text;
  search(text);
}

const GRAPH_KEYS = {
  ArrowDown: (item) => select(rowAfter(item)),
  ArrowUp: (item) => select(rowBefore(item)),
  ArrowRight: (item) => isNode(item) || (item.open ? select(item.nodes[0]) : setOpen([item], true)),
  ArrowLeft: (item) => (isNode(item) ? select(item.step) : setOpen([item], false)),
  Enter: (item) => (isNode(item) ? byId("details").focus() : setOpen([item], !item.open)),
  " ": (item) => isNode(item) || setOpen([item], !item.open),
  PageDown: (item) => select(pageFrom(item, rowAfter)),
  PageUp: (item) => select(pageFrom(item, rowBefore)),
  Home: () => select(model.steps[0]),
  End: () => select(lastRowOf(model.steps.at(-1))),
};

const hostNodes = model.nodes.filter((node) => node.step.tone === "host");
const PAGE_KEYS = {
  "/": () => {
    byId("search").focus();
    byId("search").select();
  },
  n: () => cycle(matches, false),
  N: () => cycle(matches, true),
  h: () => cycle(hostNodes, false),
  H: () => cycle(hostNodes, true),
  Escape: () => (document.activeElement === view.box ? setQuery("") : view.box.focus()),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  let action = PAGE_KEYS[event.key];
  if (event.target === byId("search") && event.key !== "Escape") {
    action = { Enter: () => cycle(matches, event.shiftKey), ArrowDown: () => view.box.focus() }[event.key];
  } else if (event.target === view.box && view.selected) {
    action ??= GRAPH_KEYS[event.key];
  }
  if (!action) return;
  event.preventDefault();
  action(view.selected);
});

view.box.addEventListener("click", (event) => {
  const item = view.itemOf.get(event.target.closest(".row"));
  if (!item) return;
  view.selected = item;
  if (isNode(item)) select(item);
  else setOpen([item], !item.open);
});
view.box.addEventListener("scroll", () => view.draw());

byId("findings").addEventListener("click", (event) => {
  const button = event.target.closest(FINDERS);
  if (!button) return;
  setQuery(button.ariaPressed === "true" ? "" : queryOf(button));
  select(matches.find((node) => node.reason) ?? matches[0], true);
});
byId("ribbon").onclick = ({ offsetX, target }) => {
  const node = model.nodes[Math.floor((offsetX / target.clientWidth) * view.liveNodes())];
  if (node) jumpTo(node.step.open ? node : node.step);
};
byId("search").oninput = (event) => search(event.target.value);
byId("next").onclick = () => cycle(matches, false);
byId("previous").onclick = () => cycle(matches, true);
byId("toggle-all").onclick = () => setOpen(model.steps, !model.steps.some((step) => step.open));

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => view.drawRibbon();
byId("theme").onclick = () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : prefersDark.matches;
  dataset.theme = dark ? "light" : "dark";
  view.drawRibbon();
};

showModules(model);
for (const step of model.steps) step.open = model.nodes.length <= OPEN_AT_FIRST;
view.layOut();
select(model.steps[0]);
new ResizeObserver(() => {
  view.layOut();
  refresh();
}).observe(view.box);
