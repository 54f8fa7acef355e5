// The service's JSON API, and the token that goes with each call.

const TOKEN_KEY = "regimen.token";

/** A refusal, with the `code` and `detail` of the API's problem documents. */
export class Problem extends Error {
  constructor(code, detail) {
    super(detail);
    this.code = code;
  }
}

/** A template tag that percent-encodes each value. */
export const path = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

/** A list in `query` repeats its parameter. A file is sent as it is, and any other body as JSON. */
export async function request(method, address, { query = {}, body, etag, token = storedToken() } = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values ?? []].flat().map((value) => [name, value]));
  const isFile = body instanceof Blob;
  const headers = {
    ...(token && { Authorization: `Bearer ${token}` }),
    ...(etag && { "If-Match": etag }),
    ...(body && { "Content-Type": isFile ? "application/octet-stream" : "application/json" }),
  };
  const url = pairs.length > 0 ? `${address}?${new URLSearchParams(pairs)}` : address;
  const options = { method, headers, body: isFile ? body : JSON.stringify(body), cache: "no-store" };
  const response = await fetch(url, options).catch(() => {
    throw new Problem("unreachable", "The server did not answer. Check the connection, and try again.");
  });
  if (response.ok) return response;
  // A proxy's refusal need not be JSON.
  const problem = await response.json().catch(() => ({}));
  throw new Problem(problem.code, problem.detail ?? `The server answered ${response.status}.`);
}

export const get = async (address, query) => (await request("GET", address, { query })).json();
export const post = async (address, body, query) => (await request("POST", address, { body, query })).json();
export const put = async (address, body) => (await request("PUT", address, { body })).json();

/** The items of every page of a list. */
export async function getAll(address, query) {
  const items = [];
  let after;
  do {
    const page = await get(address, { ...query, after });
    items.push(...page.items);
    after = page.next;
  } while (after);
  return items;
}

export const getProgram = (name) => get(path`/v1/programs/${name}`);

const storedToken = () => sessionStorage.getItem(TOKEN_KEY);
export const signOut = () => sessionStorage.removeItem(TOKEN_KEY);

/** Keeps the token only if the server knows it. */
export async function signIn(token) {
  const fitsHeader = /^[!-~]+$/.test(token);
  const caller = fitsHeader && (await (await request("GET", "/caller", { token })).json());
  if (!caller.role) throw new Problem("unknown_token", "This server does not know that token.");
  sessionStorage.setItem(TOKEN_KEY, token);
}
