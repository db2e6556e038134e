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

async function ask(path, options, patience_ms) {
  const response = await fetch(path, { ...options, signal: AbortSignal.timeout(patience_ms) });
  const body = await response.json();
  if (!response.ok) throw new Refusal(response.status, body.error);
  return { status: response.status, body };
}

async function get(path, query) {
  const given = Object.entries(query).filter(([, value]) => value);
  return (await ask(`${path}?${new URLSearchParams(given)}`, {}, ANSWER_MS)).body;
}

function post(path, body) {
  const token = sessionStorage.getItem("token");
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  return ask(path, { method: "POST", headers, body: JSON.stringify(body) }, WRITE_MS);
}

export const service = {
  isLive: true,
  overview: ({ search, status, page }) => get("api/board", { search, status, page }),
  line: ({ line, range }) => get("api/board/line", { line, range }),
  keepToken: (token) => sessionStorage.setItem("token", token),
  reset: (line, who) => post(`api/lines/${encodeURIComponent(line)}/reset`, who),
  acknowledge: ({ episode, line }, who) =>
    post(`api/alerts/${episode}/ack?${new URLSearchParams({ line })}`, who),
};
