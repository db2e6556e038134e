// The running service, as the source of the pages. Addresses are relative, for use behind a proxy.

const ANSWER_MS = 8000;
const WRITE_MS = 30000;

/** The service answered, and said no. Any other error means that it did not answer. */
export class Refusal extends Error {
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

// A token for reading is kept apart, so that a wrong one typed for a write does not lock the page.
const kept = (first, second) => sessionStorage.getItem(first) ?? sessionStorage.getItem(second);

/** A header holds bytes, and no control characters. */
const asHeader = (token) =>
  String.fromCharCode(...new TextEncoder().encode(token.replace(/\p{Cc}/gu, "").trim()));

async function ask(path, options, token, patience_ms) {
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${asHeader(token)}`;
  const signal = AbortSignal.timeout(patience_ms);
  const response = await fetch(path, { ...options, headers, signal });
  const body = await response.json();
  if (!response.ok) throw new Refusal(response.status, body.error);
  return { status: response.status, body };
}

async function get(path, query) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return (await ask(`${path}?${given}`, {}, kept("read-token", "token"), ANSWER_MS)).body;
}

async function post(path, { token, ...body }) {
  const options = { method: "POST", body: JSON.stringify(body) };
  const answer = await ask(path, options, token || kept("token", "read-token"), WRITE_MS);
  if (token) sessionStorage.setItem("token", token);
  return answer;
}

export const service = {
  isLive: true,
  overview: ({ search, status, area, page }) => get("api/board", { search, status, area, page }),
  line: ({ line, range, from, to }) => get("api/board/line", { line, range, from, to }),
  hasToken: () => Boolean(kept("read-token", "token")),
  readWith: (token) => sessionStorage.setItem("read-token", token),
  reset: (line, typed) => post(`api/lines/${encodeURIComponent(line)}/reset`, typed),
  acknowledge: ({ episode, line, cause, rule }, typed) =>
    post(`api/alerts/${episode}/ack?${new URLSearchParams({ line, cause, saw: rule })}`, typed),
};
