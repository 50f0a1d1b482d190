// What to exclude next: the things that are most common in the results.

import { ask, latest } from "./api.js";
import { $, fill, h, icon } from "./dom.js";
import { current } from "./results.js";
import { go, query } from "./route.js";
import { indexing } from "./status.js";

const loading = latest();

async function show({ detail: { isNew } }) {
  if (!isNew) return;
  const [{ asked, items }, signal] = [current(), loading()];
  const applies = asked.q && asked.view === "photos" && items.length > 2 && !indexing();
  fill($("suggestions"), []);
  $("suggestions").hidden = !applies; // its room is kept from the start, so that the tiles do not move
  if (!applies) return;
  const things = await ask("suggestions", query(), { signal }).catch(() => []);
  const chip = (thing) =>
    h("button.chip", { onclick: () => go({ without: [...query().without, thing], all: "" }) }, icon("unwanted"), h("span", {}, thing));
  if (!signal.aborted) fill($("suggestions"), things.length && h("span.label", {}, "Exclude"), things.map(chip));
}

addEventListener("results", show);
