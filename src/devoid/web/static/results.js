// The lists on the page: one, or `plain` beside `logic`.

import { ask, latest, request } from "./api.js";
import { $, button, counted, fill, h, number, sentence, state, toast } from "./dom.js";
import { arrange } from "./grid.js";
import { go, route } from "./route.js";
import { indexing, rescan, status } from "./status.js";

const [FIRST, MOST] = [120, 10_000];
const SIDES = { plain: "The text as typed, straight into the model", logic: "Each concept checked on its own" };
const loading = latest();
const end = new IntersectionObserver((seen) => seen.some((each) => each.isIntersecting) && extend(), {
  rootMargin: "1500px",
});
const [CLOSER_STEP, CLOSER_MOST] = [4, 100]; // photos
let [columns, top, asked] = [[], FIRST, {}];
let pause;

export const busy = () => $("results").ariaBusy === "true";
export const listOf = (key) => columns.find(({ items }) => items.some((item) => item.key === key))?.items ?? [];
export const isEmpty = () => columns.every(({ items }) => !items?.length);
export const extend = () => !busy() && top < MOST && columns.some(({ more }) => more) && load(4 * top);

export function search() {
  const { q, like, view, compare, all } = route();
  asked = { q, like, all, view: q && view === "objects" ? "objects" : "photos" };
  const methods = q && compare && asked.view === "photos" ? ["plain", "logic"] : ["logic"];
  columns = methods.map((method) => ({ method, items: [], grid: h(`div.grid.${asked.view}`), foot: h("div") }));
  if (!$("results").childElementCount) fill($("results"), state("search", "Searching…", ""));
  return load(FIRST);
}

/** Fetch the best `count` again. New tiles join the ones that are there. */
export async function load(count = top) {
  const signal = loading();
  top = Math.min(count, MOST);
  $("results").ariaBusy = "true";
  $("results").classList.toggle("stale", !columns[0].grid.isConnected);
  end.disconnect();
  try {
    const path = asked.view === "objects" ? "objects" : "search";
    const answers = await Promise.all(columns.map(({ method }) => ask(path, { ...asked, method, top }, { signal })));
    columns.forEach((column, side) => show(Object.assign(column, answers[side])));
    if (!columns[0].grid.isConnected) {
      fill($("results"), columns.map(section));
      scrollTo(0, 0);
    }
    summarise(columns.at(-1));
    lookCloserSoon();
  } catch (error) {
    if (signal.aborted) return;
    for (const column of columns) column.items = [];
    fill($("results"), state("alert", "This search did not work", sentence(error.message), retry()));
    summarise({ items: [] });
  }
  $("results").ariaBusy = "false";
  $("results").classList.remove("stale");
}

/** The objects on screen get a closer look, a few photos at a time, and the list follows what it finds. */
function lookCloser() {
  if (asked.view !== "objects" || busy() || $("viewer").open || (asked.refine ?? 0) >= CLOSER_MOST) return;
  const { items, grid } = columns[0];
  const onScreen = (item, place) => grid.children[place].getBoundingClientRect().top < innerHeight;
  if (!items.some((item, place) => !item.closer && onScreen(item, place))) return;
  asked.refine = (asked.refine ?? 0) + CLOSER_STEP;
  load();
}

function lookCloserSoon() {
  clearTimeout(pause);
  pause = setTimeout(lookCloser, 150);
}

function retry() {
  if (asked.view === "objects") return button("Show photos instead", () => go({ view: "" }));
  return asked.like ? button("Remove the example photo", () => go({ like: "" })) : button("Try again", search);
}

function section({ method, grid, foot }) {
  const heading = columns.length > 1 && h("div.heading", {}, h("h2", {}, method), h("p", {}, SIDES[method]));
  return h(`section.${method}`, {}, heading, grid, foot);
}

function show(column) {
  const { method, items, grid, foot, more, cutoff } = column;
  const seen = new Map();
  for (const item of items) {
    seen.set(item.id, (seen.get(item.id) ?? -1) + 1);
    item.key = [item.id, method === "plain" ? method : seen.get(item.id)].filter(Boolean).join("-");
  }
  arrange(grid, items);
  const nearest = cutoff && asked.view === "photos" && button("Show the nearest photos", () => go({ all: 1 }));
  const last = more ? `These are the first ${number(MOST)}.` : nearest && "Nothing else matches.";
  if (more && top < MOST) end.observe(fill(foot, []));
  else fill(foot, items.length ? last && h("div.end", {}, h("p", {}, last), !more && nearest) : nothing(column, nearest));
}

function nothing({ searched }, nearest) {
  if (searched && asked.view === "objects") {
    return state("object", "No such object", "Name one thing and what it lacks, such as “person without a helmet”.");
  }
  if (searched) {
    const title = indexing() ? "No photo matches yet" : "No photo matches";
    return state("search", title, "Check how the query was read above, or ask for less.", nearest);
  }
  if (indexing()) {
    return state("folder", "Getting ready", "Photos appear as they are indexed. The first run also downloads and compiles the models, which takes a few minutes.");
  }
  if (status.error) return state("alert", "Indexing stopped", sentence(status.error), button("Try again", rescan));
  const text = `Nothing in “${status.folder}” is indexed. Add photos or videos, or serve another folder.`;
  return state("folder", "No photos here", text, button("Look again", rescan));
}

function summarise({ items, more, searched, cutoff, lacking = {} }) {
  const things = asked.view === "objects" ? ["object"] : ["match", "matches"];
  const found = more ? `${number(items.length)}+ ${things[1] ?? "objects"}` : counted(items.length, ...things);
  const among = searched && `${counted(searched, "photo")}${indexing() ? " so far" : ""}`;
  const leftOut = Object.entries(lacking).map(([fact, count]) => `; ${number(count)} with no ${fact} left out`);
  const closer = items.filter((item) => item.closer).length;
  const looked = closer && `; the first ${number(closer)} seen up close`;
  fill($("count"), searched && (cutoff ? [h("b", {}, found), ` in ${among}`, looked, ...leftOut] : `${among}, nearest first`));
  fill($("exported"), cutoff ? `All ${things[1] ?? "objects"}` : `The first ${counted(items.length, "photo")}`);
  $("export").inert = !items.length;
}

async function download(format) {
  const { items, cutoff } = columns.at(-1);
  // Through a blob, so that the token does not stay in the download's record of where it came from.
  const response = await request("export", { ...asked, format, top: !cutoff && items.length });
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: response.headers.get("Content-Disposition").split('"')[1] }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

addEventListener("scroll", lookCloserSoon, { passive: true });
$("viewer").addEventListener("close", lookCloserSoon);
for (const choice of $("export").querySelectorAll("button")) {
  choice.onclick = () => {
    $("export").open = false;
    download(choice.dataset.format).catch(toast);
  };
}
