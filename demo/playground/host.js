// What every Host does: discovery, registration, the code flow with PKCE, and MCP calls.

/** @typedef {{label: string, status: number, body: any}} Exchange */

const MCP_URL = `${location.origin}/mcp`;
const CALLBACK = `${location.origin}/playground`;

/** Kept for this tab, across the visit to the sign-in page. */
const saved = JSON.parse(sessionStorage.getItem("playground") ?? "{}");
/** @type {Exchange[]} */
export const exchanges = (saved.exchanges ??= []);
/** Fires `exchange` after each request. */
export const events = new EventTarget();

/** @param {object} changes */
function save(changes) {
  sessionStorage.setItem("playground", JSON.stringify(Object.assign(saved, changes)));
}

/**
 * @param {string} url
 * @param {RequestInit} init
 * @param {string} note
 */
async function request(url, init = {}, note = "") {
  const response = await fetch(url, { ...init, credentials: "omit" });
  const body = await response.json().catch(() => null);
  const shown = JSON.stringify(body, (name, value) => (name.endsWith("_token") ? "…" : value), 2);
  const label = `${init.method ?? "GET"} ${new URL(url).pathname} ${note}`;
  exchanges.splice(0, exchanges.length - 11);
  exchanges.push({ label, status: response.status, body: shown });
  save({});
  events.dispatchEvent(new Event("exchange"));
  return { response, body };
}

/** @param {Awaited<ReturnType<typeof request>>} answer */
function success({ response, body }) {
  if (response.ok) return body;
  throw new Error(body?.error_description ?? body?.error?.message ?? `Niju answered ${response.status}.`);
}

/**
 * @param {string} url
 * @param {Record<string, string>} fields
 */
function postForm(url, fields) {
  const body = new URLSearchParams({ client_id: saved.clientId, ...fields });
  return request(url, { method: "POST", body }, fields.grant_type);
}

/**
 * @param {string} method
 * @param {Record<string, unknown>} params
 */
function postMessage(method, params) {
  const headers = {
    accept: "application/json, text/event-stream",
    "content-type": "application/json",
    "mcp-protocol-version": "2025-11-25",
    ...(saved.tokens && { authorization: `Bearer ${saved.tokens.access_token}` }),
  };
  const body = JSON.stringify({ jsonrpc: "2.0", id: crypto.randomUUID(), method, params });
  return request(MCP_URL, { method: "POST", headers, body }, `${method} ${params.name ?? ""}`);
}

/** @param {ArrayBuffer | Uint8Array} bytes */
function base64url(bytes) {
  const base64 = btoa(String.fromCharCode(...new Uint8Array(bytes)));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export function hasTokens() {
  return Boolean(saved.tokens);
}

/** Starts from nothing but the MCP URL, and ends by sending the browser to sign in. */
export async function connect() {
  save({ tokens: null });
  const challenge = (await postMessage("tools/list", {})).response.headers.get("www-authenticate") ?? "";
  const resource = success(await request(/resource_metadata="([^"]+)"/.exec(challenge)?.[1] ?? ""));
  const server = success(await request(`${resource.authorization_servers[0]}/.well-known/oauth-authorization-server`));
  const client = { client_name: "Niju playground", redirect_uris: [CALLBACK], token_endpoint_auth_method: "none" };
  const registration = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(client) };
  const clientId = success(await request(server.registration_endpoint, registration)).client_id;

  const [verifier, state] = [32, 16].map((size) => base64url(crypto.getRandomValues(new Uint8Array(size))));
  save({ server, clientId, verifier, state });
  const query = new URLSearchParams({
    response_type: "code",
    client_id: clientId,
    redirect_uri: CALLBACK,
    resource: resource.resource,
    scope: "recommendations:read:self recommendations:read:friends",
    code_challenge: base64url(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(verifier))),
    code_challenge_method: "S256",
    state,
  });
  location.assign(`${server.authorization_endpoint}?${query}`);
}

/** @param {URLSearchParams} callback */
export async function finishConnecting(callback) {
  if (callback.get("state") !== saved.state || callback.get("iss") !== saved.server?.issuer) {
    throw new Error("This answer is not for a connection that this tab started.");
  }
  const code = callback.get("code");
  if (!code) throw new Error(`Not connected: ${callback.get("error")}.`);
  const fields = { grant_type: "authorization_code", code, code_verifier: saved.verifier, redirect_uri: CALLBACK };
  save({ tokens: success(await postForm(saved.server.token_endpoint, fields)), state: undefined });
}

/**
 * @param {string} method
 * @param {Record<string, unknown>} params
 */
export async function call(method, params = {}) {
  let answer = await postMessage(method, params);
  if (answer.response.status === 401) {
    // The token may only have expired, so a Host tries its refresh token before giving up.
    const fields = { grant_type: "refresh_token", refresh_token: saved.tokens.refresh_token };
    const refreshed = await postForm(saved.server.token_endpoint, fields);
    if (!refreshed.response.ok) throw new Error("Refused with 401: this connection was withdrawn. Connect again.");
    save({ tokens: refreshed.body });
    answer = await postMessage(method, params);
  }
  if (answer.response.status === 403) throw new Error("Refused with 403: that was not allowed on the consent page.");
  const { result, error } = success(answer);
  if (error) throw new Error(error.message);
  return result;
}

/** Ends the grant, but keeps the tokens so that their refusal can be seen. */
export async function withdraw() {
  success(await postForm(saved.server.revocation_endpoint, { token: saved.tokens.refresh_token }));
}
