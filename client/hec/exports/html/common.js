"use strict";
// The model's text enters the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const model = JSON.parse(byId("model").textContent);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// Rounded as Python rounds the page's other figures.
const decimals = (minimumFractionDigits, maximumFractionDigits) =>
  new Intl.NumberFormat("en", { minimumFractionDigits, maximumFractionDigits, roundingMode: "halfEven" }).format;
const [whole, tenths, hundredths, fixed] = [decimals(0, 0), decimals(0, 1), decimals(0, 2), decimals(1, 1)];

const amount = (count) => (count >= 100 ? whole : count < 1 ? hundredths : tenths)(count);

// Only the whole makes 100%.
const percent = (share) => (share >= 1 ? "100%" : `${fixed(100 * Math.min(share, 0.999))}%`);

// Counts are pairs of a class and its rows.
const total = (counts) => counts.reduce((sum, [, count]) => sum + count, 0);

function className(label) {
  const dot = element("i", "dot");
  dot.style.background = model.classes[label].colour;
  return element("span", "class", dot, model.classes[label].name);
}

function classBar(counts) {
  const bar = element("span", "bar mix");
  const sum = total(counts);
  for (const [label, count] of counts) {
    const part = bar.appendChild(element("i"));
    part.style.width = `${(100 * count) / sum}%`;
    part.style.background = model.classes[label].colour;
  }
  bar.title = counts.map(([label, w]) => `${model.classes[label].name}: ${amount(w)}`).join("\n");
  return bar;
}

const searched = () => byId("search").value.trim().toLowerCase();
