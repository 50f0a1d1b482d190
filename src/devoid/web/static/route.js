// The address holds the whole view, so that reloading, going back and reopening all restore it.

import { address } from "./api.js";

const NAMES = ["q", "like", "view", "compare", "all", "open"];

export function route() {
  const parameters = new URLSearchParams(location.search);
  return Object.fromEntries(NAMES.map((name) => [name, parameters.get(name) ?? ""]));
}

export const link = (changes) => address("/", { ...route(), open: "", ...changes });

export function go(changes, { replace = false } = {}) {
  const to = link(changes);
  if (replace || to === `/${location.search}`) history.replaceState(history.state, "", to);
  else history.pushState({ fromList: Boolean(changes.open) }, "", to);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** A click handler for a link, which leaves "open in a new tab" to the browser. */
export const follow = (changes) => (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(changes);
};
