// Rows of whole pictures. Cropping them to squares could hide the very thing that is unwanted.

import { picture } from "./api.js";
import { clock, h, icon, named, percent, place, role } from "./dom.js";
import { follow, link } from "./route.js";

const tiles = new WeakMap(); // of each grid, by key

/** Show these items, and keep the tiles that are there already with the same score. */
export function arrange(grid, items) {
  const old = tiles.get(grid) ?? new Map();
  const kept = (item) => old.get(item.key)?.score === item.score && old.get(item.key);
  const now = new Map(items.map((item) => [item.key, kept(item) || Object.assign(tile(item), { score: item.score })]));
  for (const [key, element] of old) if (now.get(key) !== element) element.remove();
  let next = grid.firstChild;
  for (const element of now.values()) {
    if (element === next) next = next.nextSibling;
    else grid.insertBefore(element, next);
  }
  tiles.set(grid, now);
}

/** A square around an object's box, or the whole photo. */
function shown({ boxes: [box], width, height }) {
  if (!box) return [0, 0, width, height];
  const [x0, y0, x1, y1] = box.xyxy;
  const side = Math.max(1.2 * (x1 - x0), 1.2 * (y1 - y0), 64);
  const span = (start, end, full) => {
    const length = Math.min(full, side);
    const first = Math.min(Math.max((start + end - length) / 2, 0), full - length);
    return [Math.round(first), Math.round(first + length)];
  };
  const [[left, right], [top, bottom]] = [span(x0, x1, width), span(y0, y1, height)];
  return [left, top, right, bottom];
}

function tile(item) {
  const { id, key, name, time, reasons, boxes: [box] } = item;
  const view = shown(item);
  const image = h("img", { loading: "lazy", decoding: "async", alt: name, draggable: false });
  const frame = h("div.picture", {}, image, box && place(h("div.box.wanted"), box.xyxy, view));
  const element = h(
    "a.tile",
    { href: link({ open: key }), onclick: follow({ open: key }), title: [name, item.taken?.slice(0, 10), item.place].filter(Boolean).join(" · ") },
    h("div.mount", {}, frame, time !== null && h("span.time", {}, icon("play"), clock(time))),
    reasons.length && h("div.reasons", {}, reasons.map(reason)),
  );
  image.onload = () => frame.classList.add("loaded");
  image.onerror = () => frame.replaceWith(h("div.missing", {}, icon("alert"), h("span", {}, name)));
  image.src = picture(id, { time, crop: box && view });
  element.dataset.key = key;
  element.style.setProperty("--shape", (view[2] - view[0]) / (view[3] - view[1]));
  return element;
}

function reason(each) {
  const against = each.wanted !== each.probability > 0.5;
  const kind = `span.${role(each)}.${against ? "against" : ""}`;
  const symbol = icon(each.wanted && against ? "close" : role(each));
  return h(kind, {}, symbol, h("span", {}, named(each)), h("b", {}, percent(each.probability)));
}

/** The tile that an arrow key leads to, by where the tiles lie. */
export function neighbour(from, key) {
  if (key === "ArrowLeft") return from.previousElementSibling;
  if (key === "ArrowRight") return from.nextElementSibling;
  const step = key === "ArrowUp" ? "previousElementSibling" : "nextElementSibling";
  const distance = (to) => Math.abs(2 * (to.offsetLeft - from.offsetLeft) + to.offsetWidth - from.offsetWidth);
  let best = null;
  for (let each = from[step]; each && (!best || each.offsetTop === best.offsetTop); each = each[step]) {
    if (each.offsetTop !== from.offsetTop && (!best || distance(each) < distance(best))) best = each;
  }
  return best;
}
