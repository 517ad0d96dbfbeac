// A table of rules that sorts and filters. Rows are made as the reader comes to them.

const BATCH = 100;

const rules = model.rules.map((rule, position) => ({
  ...rule,
  number: position + 1,
  length: rule.conditions.length,
  text: rule.conditions.join(" and ").toLowerCase(),
}));
const body = byId("rules").tBodies[0];
let order = { key: "number", sign: 1 };
let listed = [];

function ruleRow(rule) {
  const conditions = rule.conditions.flatMap((text) => [" and ", element("span", "chip", text)]);
  const cells = [
    rule.number,
    element("span", "conditions", ...conditions.slice(1)),
    className(rule.label),
    classBar(rule.counts),
    amount(rule.rows),
    rule.support < 0.001 ? `${(100 * rule.support).toPrecision(1)}%` : percent(rule.support),
    percent(rule.confidence),
    rule.lift.toFixed(2),
  ];
  return element("tr", "", ...cells.map((cell) => element("td", "", cell)));
}

function showMore() {
  body.append(...listed.slice(body.rows.length, body.rows.length + BATCH).map(ruleRow));
  byId("more").hidden = body.rows.length === listed.length;
}

function listRules() {
  const parts = searched().split(" and ");
  const label = byId("class").value;
  listed = rules
    .filter((rule) => label === "" || rule.label === Number(label))
    .filter((rule) => parts.every((part) => rule.text.includes(part)))
    .sort((a, b) => order.sign * (a[order.key] - b[order.key]));
  byId("status").textContent = `${amount(listed.length)} of ${amount(rules.length)}`;
  body.replaceChildren();
  byId("sheet").scrollTop = 0;
  showMore();
}

for (const button of document.querySelectorAll("[data-key]")) {
  button.addEventListener("click", () => {
    const { key, falling } = button.dataset;
    order = { key, sign: key === order.key ? -order.sign : falling === undefined ? 1 : -1 };
    document.querySelector("[aria-sort]").removeAttribute("aria-sort");
    button.parentNode.setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
    listRules();
  });
}
model.classes.forEach(({ name }, label) => byId("class").add(new Option(name, label)));
byId("decision").append(model.decision, " If none matches: ", className(model.otherwise));
byId("search").addEventListener("input", listRules);
byId("class").addEventListener("change", listRules);
byId("more").addEventListener("click", showMore);
new IntersectionObserver(([end]) => end.isIntersecting && showMore()).observe(byId("more"));
listRules();
