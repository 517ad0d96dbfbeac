// Nodes are numbered depth first. Only the rows in sight exist as elements, so size costs nothing.

const ROW = 30; // pixels, as in the style sheet
const FIRST_ROWS = 60; // whole levels start unfolded while they fit in this many rows
const STEP = 18; // pixels of indent for a level, if there is room
const WORDS = 240; // pixels that indents leave for a test
const SPARE_ROWS = 10;

const { branch, parent, label, counts } = model;
const count = branch.length;
const depth = new Int32Array(count);
const size = new Int32Array(count).fill(1);
for (let node = 1; node < count; node++) depth[node] = depth[parent[node]] + 1;
for (let node = count - 1; node > 0; node--) size[parent[node]] += size[node];
const isLeaf = (node) => size[node] === 1;

const tree = byId("tree");
const open = new Uint8Array(count);
let matches = new Set();
let wanted = null; // during a search: the matches, and what lies above and below them
let rows = [];
let chosen = 0;

function unfoldTo(levels) {
  depth.forEach((level, node) => (open[node] = level < levels));
}

function firstLevels() {
  const widths = [];
  for (const level of depth) widths[level] = (widths[level] ?? 0) + 1;
  let levels = 1;
  for (let shown = 1 + widths[1]; (shown += widths[levels + 1]) <= FIRST_ROWS; ) levels++;
  return levels;
}

function listRows() {
  rows = [];
  for (let node = 0; node < count; ) {
    const shown = !wanted || wanted[node];
    if (shown) rows.push(node);
    node += shown && open[node] ? 1 : size[node];
  }
  while (chosen && !rows.includes(chosen)) chosen = parent[chosen];
  byId("nodes").style.height = `${rows.length * ROW}px`;
  drawRows();
  drawDetail();
}

function drawRows() {
  const first = Math.max(0, Math.floor(tree.scrollTop / ROW) - SPARE_ROWS);
  const last = first + Math.ceil(tree.clientHeight / ROW) + 2 * SPARE_ROWS;
  const shown = rows.slice(first, last);
  const skipped = fitIndents(shown.map((node) => depth[node]));
  byId("nodes").replaceChildren(...shown.map((node, i) => nodeRow(node, first + i, skipped)));
  tree.setAttribute("aria-activedescendant", `node-${chosen}`);
}

// Deep rows would be pushed out of sight. Then the levels that they share are skipped, and the
// others drawn narrower. Returns how many are skipped.
function fitIndents(depths) {
  const room = Math.max(3 * STEP, byId("tests").clientWidth - WORDS);
  const deepest = Math.max(1, ...depths);
  const skipped = deepest * STEP > 3 * room ? Math.min(...depths) : 0;
  tree.style.setProperty("--step", `${Math.min(STEP, room / (deepest - skipped))}px`);
  return skipped;
}

function nodeRow(node, position, skipped) {
  const sum = total(counts[node]);
  const right = counts[node].find(([c]) => c === label[node])?.[1] ?? 0;
  const indent = element("span", "indent");
  indent.style.setProperty("--levels", depth[node] - skipped);
  const test = element("span", "test", indent, element("span", "twist"));
  if (skipped) test.append(element("span", "chip", `level ${depth[node]}`));
  test.append(element(matches.has(node) ? "mark" : "span", "words", branch[node]));
  test.title = branch[node];
  const figures = [amount(sum), sum ? percent(right / sum) : "–"].map((t) => element("span", "", t));
  const row = element("div", "node", test, className(label[node]), classBar(counts[node]), ...figures);
  row.id = `node-${node}`;
  row.dataset.node = node;
  row.style.top = `${position * ROW}px`;
  row.setAttribute("role", "treeitem");
  row.setAttribute("aria-level", depth[node] + 1);
  row.setAttribute("aria-selected", node === chosen);
  if (!isLeaf(node)) row.setAttribute("aria-expanded", Boolean(open[node]));
  return row;
}

function drawDetail() {
  const steps = [];
  for (let node = chosen; node; node = parent[node]) steps.unshift(element("li", "", branch[node]));
  const sum = total(counts[chosen]);
  const shares = counts[chosen]
    .toSorted((a, b) => b[1] - a[1])
    .map(([c, w]) => element("li", "", className(c), element("span", "", `${amount(w)} · ${percent(w / sum)}`)));
  byId("detail").replaceChildren(
    element("h3", "", isLeaf(chosen) ? "This leaf predicts" : "Most rows here are"),
    element("p", "verdict", className(label[chosen])),
    sum ? classBar(counts[chosen]) : element("p", "note", "No training row came here, so the branch above decides."),
    element("ul", "shares", ...shares),
    element("h3", "", "Path"),
    chosen ? element("ol", "path", ...steps) : element("p", "note", "Choose a branch to see the way to it."),
  );
}

function choose(node) {
  chosen = node ?? chosen;
  listRows();
  const top = rows.indexOf(chosen) * ROW;
  tree.scrollTop = Math.min(top, Math.max(tree.scrollTop, top + ROW - tree.clientHeight));
  drawRows();
}

function toggle(node) {
  open[node] = !open[node];
  choose(node);
}

function search() {
  const query = searched();
  const fits = (text) => text.toLowerCase().includes(query);
  matches = new Set();
  wanted = query ? new Uint8Array(count) : null;
  if (query) {
    const classFits = model.classes.map(({ name }) => fits(name));
    open.fill(0);
    for (let node = 0, covered = 0; node < count; node++) {
      if ((node && fits(branch[node])) || (isLeaf(node) && classFits[label[node]])) {
        matches.add(node);
        covered = Math.max(covered, node + size[node]);
        reveal(node);
      }
      wanted[node] = node < covered;
    }
    open.forEach((unfolded, node) => (wanted[node] |= unfolded));
    [chosen = 0] = matches;
  } else {
    unfoldTo(firstLevels());
    reveal(chosen);
  }
  byId("status").textContent = query && `${amount(matches.size)} ${matches.size === 1 ? "match" : "matches"}`;
  tree.scrollTop = 0;
  choose(chosen);
}

function reveal(node) {
  for (let above = parent[node]; !open[above]; above = parent[above]) open[above] = 1;
}

function nextMatch(step) {
  const all = [...matches];
  if (!all.length) return;
  const next = step > 0 ? (all.find((n) => n > chosen) ?? all[0]) : (all.findLast((n) => n < chosen) ?? all.at(-1));
  for (let node = next; node; node = parent[node]) open[parent[node]] = 1;
  choose(next);
}

const move = (by) => choose(rows[Math.max(0, Math.min(rows.length - 1, rows.indexOf(chosen) + by))]);
const page = () => Math.floor(tree.clientHeight / ROW) - 1;
const keys = {
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
  PageDown: () => move(page()),
  PageUp: () => move(-page()),
  Home: () => move(-count),
  End: () => move(count),
  ArrowRight: () => isLeaf(chosen) || (open[chosen] ? move(1) : toggle(chosen)),
  ArrowLeft: () => (open[chosen] && !isLeaf(chosen) ? toggle(chosen) : choose(parent[chosen])),
  Enter: () => toggle(chosen),
  " ": () => toggle(chosen),
};

tree.addEventListener("keydown", (event) => {
  if (!(event.key in keys) || event.altKey || event.metaKey) return;
  event.preventDefault();
  keys[event.key]();
});
tree.addEventListener("click", ({ target }) => {
  const row = target.closest(".node");
  if (row) (target.closest(".test") ? toggle : choose)(Number(row.dataset.node));
});
tree.addEventListener("scroll", drawRows);
new ResizeObserver(drawRows).observe(tree);
byId("search").addEventListener("input", search);
byId("search").addEventListener("keydown", (event) => {
  if (event.key === "Enter") nextMatch(event.shiftKey ? -1 : 1);
});
for (const [id, levels] of [["unfold", Infinity], ["fold", 1]]) {
  byId(id).addEventListener("click", () => {
    unfoldTo(levels);
    choose(chosen);
  });
}
search();
