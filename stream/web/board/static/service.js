// The running service, as the source of the pages. Addresses are relative, for use behind a proxy.

const ANSWER_MS = 8000;
const WRITE_MS = 30000;
const ARCHIVE_MS = 120000;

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
  if (!response.ok) throw new Refusal(response.status, (await response.json()).error);
  return response;
}

function read(path, query, patience_ms) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return ask(`${path}?${given}`, {}, kept("read-token", "token"), patience_ms);
}

const get = async (path, query, patience_ms = ANSWER_MS) =>
  (await read(path, query, patience_ms)).json();

async function post(path, { token, ...body }) {
  const options = { method: "POST", body: JSON.stringify(body) };
  const response = await ask(path, options, token || kept("token", "read-token"), WRITE_MS);
  if (token) sessionStorage.setItem("token", token);
  return { status: response.status, body: await response.json() };
}

/** A plain link could carry the token only in its address, where logs would keep it. */
async function download(path, query) {
  const response = await read(path, query, ARCHIVE_MS);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = response.headers.get("Content-Disposition").match(/filename="?([^";]+)/)[1];
  link.click();
  URL.revokeObjectURL(link.href);
}

export const service = {
  isLive: true,
  overview: ({ search, status, area, page }) => get("api/board", { search, status, area, page }),
  line: ({ line, range, from, to }) => get("api/board/line", { line, range, from, to }),
  fromArchive: (path, query) => get(path, query, ARCHIVE_MS),
  download,
  hasToken: () => Boolean(kept("read-token", "token")),
  readWith: (token) => sessionStorage.setItem("read-token", token),
  reset: (line, typed) => post(`api/lines/${encodeURIComponent(line)}/reset`, typed),
  acknowledge: ({ episode, line, cause, rule }, typed) =>
    post(`api/alerts/${episode}/ack?${new URLSearchParams({ line, cause, saw: rule })}`, typed),
};
