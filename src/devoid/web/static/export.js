// The export menu. It says what is wrong with a file before it saves one.

import { request } from "./api.js";
import { $, button, counted, fill, h, toast } from "./dom.js";
import { current } from "./results.js";
import { status } from "./status.js";

const AWAY = "The folder is away, so these paths lead nowhere until it is back.";

export async function fetchFile(path, parameters) {
  const response = await request(path, parameters);
  return [await response.blob(), response.headers.get("Content-Disposition").split('"')[1]];
}

/** Through a blob, so that the token does not stay in the download's record of where it came from. */
export function save([blob, download]) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  $("export").open = false;
}

async function download(format) {
  const { asked, items, cutoff } = current();
  const file = await fetchFile("export", { ...asked, format, top: !cutoff && items.length });
  const isBare = format === "coco" && !JSON.parse(await file[0].text()).annotations.length;
  const away = (status.away || items.some((item) => item.away)) && AWAY;
  const warning = isBare ? "The file would hold no boxes. Name an object, such as “a dog”, to get some." : away;
  if (warning) fill($("export-warning"), warning, button("Save it anyway", () => save(file)));
  else save(file);
}

function show() {
  const { asked, items = [], cutoff } = current();
  const all = { photos: "All matches", objects: "All objects", filter: `The whole ${asked.pile} pile` }[asked.view];
  fill($("exported"), cutoff ? all : `The first ${counted(items.length, "photo")}`);
  fill($("export-warning"), []);
  $("export").inert = !items.length;
  $("export").querySelector("[data-format=report]").hidden = asked.view !== "objects";
}

addEventListener("results", show);
for (const choice of $("export").querySelectorAll("[data-format]")) {
  choice.onclick = () => download(choice.dataset.format).catch(toast);
}
