const token = new URLSearchParams(location.search).get("token");

/** An address on this server. Empty parameters are left out, and an array repeats its name. */
export function address(path, parameters = {}) {
  const pairs = Object.entries({ token, ...parameters }).flatMap(([name, values]) =>
    [values].flat().flatMap((value) => (value || value === 0 ? [[name, value]] : [])),
  );
  return `${path}?${new URLSearchParams(pairs)}`;
}

export async function request(path, parameters, options) {
  const response = await fetch(address(`/api/${path}`, parameters), options).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new Error("The server does not answer. Run devoid serve again and open the address that it prints.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The server failed (${response.status}). Its terminal says why.`);
}

export const ask = async (...what) => (await request(...what)).json();
export const picture = (id, parameters) => address(`/api/photos/${encodeURIComponent(id)}/picture`, parameters);

/** A source of abort signals, each of which cancels the one before. */
export function latest() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
