// The lists on the page: one, or `plain` beside `logic`.

import { ask, latest } from "./api.js";
import { $, button, counted, fill, h, icon, number, sentence, state } from "./dom.js";
import { arrange } from "./grid.js";
import { go, query, remember, route } from "./route.js";
import { complete, indexing, rescan, status } from "./status.js";

const [FIRST, MOST] = [120, 10_000];
const SIDES = { plain: "The text as typed, straight into the model", logic: "Each concept checked on its own" };
const PATHS = { photos: "search", objects: "objects", filter: "pile" };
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
/** What was asked for, and the list that an export would hold. */
export const current = () => ({ asked, ...columns.at(-1) });

/** With `inPlace`, the tiles that are there stay, and the page does not scroll. */
export function search(inPlace) {
  const { q, like, like_time, view, pile, compare, all } = route();
  asked = { ...query(), like, like_time, all, view: q && view in PATHS ? view : "photos", pile: pile || "unsure" };
  if (inPlace && columns[0]?.grid.isConnected) return load(columns.at(-1).items.length + FIRST);
  const methods = q && compare && asked.view === "photos" ? ["plain", "logic"] : ["logic"];
  columns = methods.map((method) => ({ method, items: [], grid: h(`div.grid.${asked.view}`), foot: h("div") }));
  if (!$("results").childElementCount) fill($("results"), state("search", "Searching…", ""));
  fill($("count"), "Searching…");
  return load(history.state?.top ?? FIRST);
}

/** Fetch the best `count` again. New tiles join the ones that are there. */
export async function load(count = top) {
  const [signal, isNew, wanted] = [loading(), !columns[0].grid.isConnected, Math.min(count, MOST)];
  const scrolled = history.state?.scrolled ?? 0;
  $("results").ariaBusy = "true";
  $("results").classList.toggle("stale", isNew);
  end.disconnect();
  try {
    const each = columns.map(({ method }) => ask(PATHS[asked.view], { ...asked, method, top: wanted }, { signal }));
    const answers = await Promise.all(each);
    remember({ top: (top = wanted) });
    columns.forEach((column, side) => show(Object.assign(column, answers[side])));
    summarise(columns.at(-1));
    dispatchEvent(new CustomEvent("results", { detail: { isNew } }));
    if (isNew) {
      fill($("results"), columns.map(section));
      scrollTo(0, scrolled);
    }
    lookCloserSoon();
  } catch (error) {
    if (signal.aborted) return;
    if (isNew) {
      fill($("results"), state("alert", "This search did not work", sentence(error.message), retry()));
      summarise({ items: [] });
    } else {
      const again = button("Try again", () => load(count));
      fill(columns.at(-1).foot, h("div.end.failed", { role: "alert" }, h("p", {}, sentence(error.message)), again));
    }
  }
  $("results").ariaBusy = "false";
  $("results").classList.remove("stale");
}

/** Take a tile out at once. The list itself follows with the next `load`. */
export function remove(key) {
  loading();
  $("results").ariaBusy = "false";
  for (const column of columns) arrange(column.grid, (column.items = column.items.filter((item) => item.key !== key)));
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
  if (asked.like) return button("Remove the example photo", () => go({ like: "", like_time: "" }));
  return button("Try again", () => search());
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
    item.view = asked.view;
  }
  const parted = asked.all && method === "logic" && asked.view === "photos" && items.find((item) => item.fits === false);
  arrange(grid, items, parted);
  const nearest = cutoff && asked.view === "photos" && button("Show the nearest photos", () => go({ all: 1 }));
  const last = more ? `These are the first ${number(MOST)}.` : nearest && "Nothing else matches.";
  if (more && top < MOST) end.observe(fill(foot, []));
  else fill(foot, items.length ? last && h("div.end", {}, h("p", {}, last), !more && nearest) : nothing(column, nearest));
}

function nothing({ searched, without_regions: unsearched }, nearest) {
  if (searched && asked.view === "filter") return state("filter", "This pile is empty", "");
  if ((searched || unsearched) && asked.view === "objects") {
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

function summarise({ items, more, searched, cutoff, lacking = {}, without_regions: unsearched }) {
  const objects = asked.view === "objects";
  const things = objects ? ["object"] : ["match", "matches"];
  const found = more ? `${number(items.length)}+ ${things[1] ?? "objects"}` : counted(items.length, ...things);
  const holding = objects && items.length && `${number(new Set(items.map((item) => item.id)).size)}${more ? "+" : ""} of `;
  const among = searched && `${holding || ""}${counted(searched, "photo")}${indexing() ? " so far" : ""}`;
  const leftOut = Object.entries(lacking).map(([fact, count]) => `; ${number(count)} with no ${fact} left out`);
  const closer = items.filter((item) => item.closer).length;
  const looked = closer && `; the first ${number(closer)} seen up close`;
  const listed = cutoff ? [h("b", {}, found), ` in ${among}`, looked, ...leftOut] : `${among}, nearest first`;
  fill($("count"), searched && (asked.view === "filter" ? `${among}, the most doubtful first` : listed));
  const missed = `${counted(unsearched ?? 0, "photo")} could not be searched for objects, because of a fast index.`;
  const action = !indexing() && button("Complete the index", complete);
  fill($("unsearched"), unsearched && h("div.notice", {}, icon("alert"), h("p", {}, missed), action));
}

history.scrollRestoration = "manual";
let scrolling;
addEventListener(
  "scroll",
  () => {
    lookCloserSoon();
    clearTimeout(scrolling);
    scrolling = setTimeout(() => columns[0]?.grid.isConnected && remember({ scrolled: scrollY }), 150);
  },
  { passive: true },
);
addEventListener("pagehide", () => remember({ scrolled: scrollY }));
$("viewer").addEventListener("close", lookCloserSoon);
