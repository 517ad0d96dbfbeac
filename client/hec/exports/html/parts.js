
// The table of a classifier's leaves or rules.

// What a search looks at. A set is also found by each of its values, and a range by each end.
for (const condition of data.conditions) {
  const { name, values } = data.columns[condition.column];
  const members = (condition.codes ?? []).map((code) => `${name}=${values[code]}`);
  condition.words = [condition.text, ...(condition.sides ?? []), ...members].map(plain);
}

function classChooser(id, words, none) {
  const chooser = addControl(id, words, element("select", "", new Option(none, "")));
  data.classes.forEach(({ name }, label) => chooser.add(new Option(name, label)));
  return () => (chooser.value === "" ? null : Number(chooser.value));
}

function listParts({ parts, nouns, noConditions, ownRate, extra, bySize }) {
  const answer = classChooser("class", "Answer", "any");
  const rated = classChooser("rate", "Rate of", "the answer");
  byId("rate").value = data.sought ?? "";
  const rateTitle = () => (rated() === null ? ownRate : `Rate of ${data.classes[rated()].name}`);
  const rate = (counts, part) => shareOf(counts, rated() ?? part.label);
  const withBar = (share, counts) => {
    const first = rated() === null ? counts : counts.toSorted((a, b) => (b[0] === rated()) - (a[0] === rated()));
    return element("span", "rate", classBar(first), percent(share));
  };
  const number = { title: "No.", kind: "number", value: (part) => part.number, show: String };
  const size = { title: data.unit, value: (part) => total(part.counts), show: amount, meaning: "in training." };
  const tested = [
    { title: "Tested rows", value: (part) => total(part.tested), show: amount, meaning: "those that the model did not learn from." },
    { title: "Tested rate", value: (part) => rate(part.tested, part), show: (share, part) => withBar(share, part.tested) },
  ];
  makeSheet({
    items: parts,
    nouns,
    sortedBy: bySize ? size : number,
    columns: [
      number,
      {
        title: "If",
        kind: "if",
        value: (part) => part.conditions.length,
        show: (count, part) => (count ? chips(part.conditions.map((c) => data.conditions[c].text)) : noConditions),
      },
      { title: "Then", kind: "then", value: (part) => part.label, show: className },
      size,
      {
        title: rateTitle,
        value: (part) => rate(part.counts, part),
        show: (share, part) => withBar(share, part.counts),
        meaning: "the share of those rows that are of this class. The bar shows all their classes.",
      },
      ...extra,
      ...(parts[0].tested ? tested : []),
    ],
    words: (part) => [...part.conditions.flatMap((c) => data.conditions[c].words), plain(data.classes[part.label].name)],
    filters: [
      {
        keeps: (part) => answer() === null || part.label === answer(),
        words: () => answer() !== null && `the answer ${data.classes[answer()].name}`,
      },
    ],
  });
}
