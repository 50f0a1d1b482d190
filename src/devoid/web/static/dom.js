// Text reaches the page only as text nodes and attributes. The content security policy refuses the rest.

export const $ = (id) => document.getElementById(id);

/** An element such as "p.note.small", with properties and children. Falsy children are left out. */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes.filter(Boolean));
  return fill(element, ...children);
}

export function fill(element, ...children) {
  if (children.length) element.replaceChildren(...children.flat(2).filter(Boolean));
  return element;
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.classList.add("icon");
  use.setAttribute("href", `#i-${name}`);
  return fill(svg, use);
}

/** Lay an element over a box, in a picture that shows the window `within`. */
export function place(element, [x0, y0, x1, y1], [left, top, right, bottom]) {
  const across = (length) => `${(100 * length) / (right - left)}%`;
  const down = (length) => `${(100 * length) / (bottom - top)}%`;
  Object.assign(element.style, {
    left: across(x0 - left),
    top: down(y0 - top),
    width: across(x1 - x0),
    height: down(y1 - y0),
  });
  return element;
}

/** A message in place of results. */
export const state = (symbol, title, text, ...actions) =>
  h(`div.state.${symbol}`, {}, icon(symbol), h("h2", {}, title), h("p", {}, text), actions);

export const button = (label, onclick) => h("button.button", { onclick }, label);

export const toast = (error) => error.name === "AbortError" || say(error.message);

export function say(text) {
  const message = h("p", {}, icon("alert"), sentence(text));
  fill($("toast"), message);
  setTimeout(() => message.remove(), 7000);
}

export const role = (thing) => (thing.wanted ? "wanted" : "unwanted");
export const named = ({ name, seen }) => (seen ? `${name}: ${seen}` : name);
export const number = (count) => count.toLocaleString("en");
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
export const percent = (p) => (p < 0.01 ? "<1%" : p > 0.99 ? ">99%" : `${Math.round(100 * p)}%`);
export const sentence = (text) => text.replace(/^[a-z](?=[a-z]* )/, (c) => c.toUpperCase()).replace(/\.?$/, ".");
export const clock = (seconds) => new Date(1000 * seconds).toISOString().slice(11, 19).replace(/^(00:)?0?/, "");
