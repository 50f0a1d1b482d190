// One photo, large, with its boxes and each concept's probability.

import { ask, latest, picture } from "./api.js";
import { $, button, clock, fill, h, icon, named, number, percent, place, role, sentence, state } from "./dom.js";
import { extend, listOf } from "./results.js";
import { go, query, route } from "./route.js";

const viewer = $("viewer");
const loading = latest();
let [key, shownTime] = ["", null];

const idOf = (key) => key.split("-")[0];

export async function showViewer() {
  const { open } = route();
  const signal = loading();
  if (!open) return hide();
  key = open;
  const items = listOf(key);
  const position = items.findIndex((item) => item.key === key);
  const listed = items[position];
  $("previous").hidden = position < 1;
  $("next").hidden = !items[position + 1];
  if (position > items.length - 10) extend();
  if (!viewer.open) viewer.showModal();
  fill($("why"), []);
  const object = listed?.view === "objects" && listed;
  if (listed) paint(listed, listed.time, object && object.boxes[0]);
  try {
    const photo = await ask(`photos/${encodeURIComponent(idOf(key))}`, { ...query(), refine: listed?.closer }, { signal });
    // A pile's box of doubt is too faint to be among those that were seen.
    const doubted = listed?.view === "filter" ? listed.boxes.filter((box) => !photo.boxes.some((each) => each.name === box.name)) : [];
    const draw = (time) => paint({ ...photo, boxes: [...photo.boxes, ...doubted] }, time, object && object.boxes[0]);
    draw((listed ?? photo).time);
    explain({ ...photo, copies: listed?.copies ?? [] }, object, draw);
  } catch (error) {
    if (signal.aborted) return;
    if (!listed) for (const id of ["name", "facts", "frame"]) fill($(id), []);
    fill($("why"), state("alert", "No details", sentence(error.message)));
  }
}

function hide() {
  if (!key) return;
  const tile = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  key = "";
  viewer.close();
  tile?.focus();
}

function paint({ id, name, width, height, boxes, taken, place: where, changed }, time, chosen) {
  const frame = $("frame");
  const source = picture(id, { size: "large", time, changed });
  shownTime = time;
  if (frame.querySelector("img.large")?.getAttribute("src") !== source) {
    // The thumbnail is in the browser's cache, and stands in until the large picture comes.
    const onerror = () => fill(frame, state("alert", "This file cannot be shown", "It has been moved or changed, or its drive is away."));
    const large = h("img.large", { src: source, alt: name, onerror: () => large.isConnected && onerror() });
    fill(frame, h("img", { src: picture(id, { time, changed }), alt: "" }), large, h("div.boxes"));
  }
  frame.style.setProperty("--shape", width / height);
  const area = ({ xyxy: [x0, y0, x1, y1] }) => (x1 - x0) * (y1 - y0);
  const drawn = boxes.filter((box) => box.time === time).sort((a, b) => area(b) - area(a));
  fill(frame.querySelector(".boxes"), drawn.map((box) => outline(box, [0, 0, width, height], chosen)));
  thinLabels();
  fill($("name"), name);
  fill($("facts"), `${number(width)} × ${number(height)}`, time !== null && ` · video at ${clock(time)}`, taken && ` · ${taken.slice(0, 10)}`, where && ` · ${where}`);
}

/** Labels are kept on the stage. One that would cover an earlier one shows only while its box is pointed at. */
function thinLabels() {
  const taken = [];
  for (const label of viewer.querySelectorAll(".box:not(.other) span")) {
    label.style.translate = "";
    const [stage, own] = [$("stage").getBoundingClientRect(), label.getBoundingClientRect()];
    const across = Math.max(stage.left - own.left, Math.min(0, stage.right - own.right));
    label.style.translate = `${across}px ${Math.max(0, stage.top - own.top)}px`;
    const a = label.getBoundingClientRect();
    const covers = taken.some((b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom);
    if (!label.classList.toggle("crowded", covers)) taken.push(a);
  }
}

function outline(box, whole, chosen) {
  const [x0, y0] = box.xyxy;
  const classes = [
    role(box),
    chosen && String(chosen.xyxy.map(Math.round)) !== String(box.xyxy.map(Math.round)) && box.wanted && "other",
    y0 < 0.06 * whole[3] && "inside",
    x0 > 0.8 * whole[2] && "leftward",
  ];
  const label = h("span", {}, !box.wanted && icon("unwanted"), box.name, box.probability !== null && h("b", {}, percent(box.probability)));
  return place(h(["div.box", ...classes.filter(Boolean)].join("."), {}, label), box.xyxy, whole);
}

function explain({ fits, verdict: firm, reasons, boxes, subjects, copies, changed, answered }, object, draw) {
  const words = firm === "unsure" ? ["Probably matches", "Probably does not match"] : ["Matches", "Does not match"];
  const verdict = fits ? ["wanted", words[0]] : ["unwanted", words[1]];
  const group = (title, rows) => rows.length && h("section", {}, h("h3", {}, title), rows);
  const seen = Map.groupBy(boxes, (box) => `${role(box)} ${box.name} ${box.time}`);
  fill(
    $("why"),
    changed && h("p.notice", {}, "This file has changed since it was indexed, so what follows is about its old content."),
    answered && h("p.notice", {}, "You gave this verdict."),
    !object && fits !== null && h(`p.verdict.${verdict[0]}`, {}, icon(verdict[0]), h("span", {}, h("b", {}, verdict[1]), route().q)),
    object && group("This object", object.reasons.map(meter)),
    !object && group("Wanted", reasons.filter((each) => each.wanted).map(meter)),
    !object && group("Unwanted", reasons.filter((each) => !each.wanted).map(meter)),
    group("Seen in the picture", [...seen.values()].map((same) => sighting(same, draw, same[0].wanted && same[0].name === boxes[0].name && subjects))),
    group("The same shot", copies.map((name) => h("p.copy", {}, name))),
  );
}

function meter(reason) {
  const bar = h("div");
  bar.style.width = `${100 * reason.probability}%`;
  const value = h("b", {}, percent(reason.probability));
  return h(`div.row.${role(reason)}`, {}, icon(role(reason)), h("span", {}, named(reason)), value, h("div.meter", {}, bar));
}

function sighting([box, ...others], draw, subjects) {
  const count = subjects > others.length + 1 ? `${others.length + 1} of ${subjects} fit` : `× ${others.length + 1}`;
  return h(
    `div.row.${role(box)}`,
    {},
    h("i.swatch"),
    h("span", {}, box.name),
    box.time === null ? h("b", {}, count) : button([icon("play"), clock(box.time)], () => draw(box.time)),
  );
}

function step(by) {
  const items = listOf(key);
  const item = items[items.findIndex((each) => each.key === key) + by];
  if (item) go({ open: item.key }, { replace: true });
}

function close() {
  if (history.state?.fromList) history.back();
  else go({ open: "" }, { replace: true });
}

$("previous").onclick = () => step(-1);
$("next").onclick = () => step(1);
$("close").onclick = () => viewer.close();
$("stage").onclick = ({ target }) => target === $("stage") && viewer.close();
$("similar").onclick = () => go({ like: idOf(key), like_time: shownTime ?? "", view: "", all: "" });
new ResizeObserver(thinLabels).observe($("frame"));
viewer.onclose = () => key && !viewer.open && close();
addEventListener("keydown", (event) => {
  if (!viewer.open || event.ctrlKey || event.metaKey || event.altKey) return;
  ({ ArrowLeft: () => step(-1), ArrowRight: () => step(1), b: () => $("boxes").click() })[event.key]?.();
});
