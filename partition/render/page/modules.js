// The tree of the model's modules, with how much of each is on the host.

// A folded node runs nowhere, so it is in no module.
const moduleOf = (node) => (node.step.tone === "folded" ? "" : node.module);
const isInModule = (node, path) => `${moduleOf(node)}.`.startsWith(`${path}.`);

function moduleTree(nodes) {
  const branch = (path, name) => ({ path, name, nodes: 0, onHost: 0, children: new Map() });
  const root = branch("", "");
  for (const node of nodes) {
    if (!moduleOf(node)) continue;
    let at = root;
    for (const name of node.module.split(".")) {
      if (!at.children.has(name)) at.children.set(name, branch(at === root ? name : `${at.path}.${name}`, name));
      at = at.children.get(name);
      at.nodes += 1;
      at.onHost += node.step.tone === "host";
    }
  }
  return root;
}

// Rows exist only once their parent has been opened.
function moduleRows(parent) {
  const rows = [...parent.children.values()].map((module) => {
    let { name } = module;
    // A wrapper with nothing of its own is named with what it wraps.
    for (let [only] = module.children.values(); only?.nodes === module.nodes; [only] = only.children.values()) {
      name += `.${only.name}`;
      module = only;
    }
    const share = module.onHost ? `${number(module.onHost)} of ${number(module.nodes)} on the host` : "";
    const button = element("button", "", element("span", "", name),
      element("span", share ? "badge host" : "badge", share || counted(module.nodes, "node")));
    button.dataset.query = `module:${module.path}`;
    if (!module.children.size) return element("li", "leaf", button);
    const fold = element("button", "fold");
    fold.ariaLabel = `Modules in ${module.path}`;
    fold.ariaExpanded = "false";
    const row = element("li", "", fold, button);
    fold.onclick = () => {
      const open = fold.ariaExpanded !== "true";
      fold.ariaExpanded = String(open);
      if (open) row.append(moduleRows(module));
      else row.lastChild.remove();
    };
    if (parent.children.size === 1) fold.click();
    return row;
  });
  return element("ul", "", ...rows);
}

function showModules(model) {
  const root = moduleTree(model.nodes);
  if (!root.children.size) return;
  const section = element("section", "", element("h2", "", "Modules"), moduleRows(root));
  section.id = "modules";
  const causes = byId("causes");
  if (causes) causes.after(section);
  else byId("findings").append(section);
}
