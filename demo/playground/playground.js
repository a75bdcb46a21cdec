// The page: its three steps, and the Host's side of MCP Apps for the cards.
import * as host from "./host.js";

/** @param {string} selector */
const find = (selector) => /** @type {any} */ (document.querySelector(selector));

/** @type {HTMLFormElement} */
const form = find("#ask");
let cardsPage = "";
let frame = document.createElement("iframe");
/** @type {{arguments: object, result: object} | undefined} */
let shownCall;

/**
 * @param {string} text
 * @param {boolean} failed
 */
function say(text, failed = false) {
  Object.assign(find("#status"), { textContent: text, className: failed ? "failed" : "" });
}

/** @param {() => Promise<void>} step */
function attempt(step) {
  return step().catch((error) => {
    frame.remove();
    say(error.message, true);
  });
}

function listRequests() {
  const rows = host.exchanges.map(({ label, status, body }) => {
    const [row, details, summary, code, text] = ["li", "details", "summary", "b", "pre"].map((tag) =>
      document.createElement(tag),
    );
    row.className = status < 400 ? "" : "failed";
    code.textContent = String(status);
    text.textContent = body;
    summary.append(code, ` ${label}`);
    details.append(summary, text);
    row.append(details);
    return row;
  });
  find("#requests").replaceChildren(...rows.reverse());
}

/**
 * The sample's picture host does not exist, so each picture is swapped for a local drawing.
 * @param {{productId?: string, imageUrl?: string}[]} items
 */
async function useLocalPictures(items) {
  const source = await (await fetch("/playground/pictures.svg")).text();
  const drawings = new DOMParser().parseFromString(source, "image/svg+xml");
  for (const item of items) {
    const drawing = drawings.getElementById(item.productId ?? "") ?? drawings.getElementById("gift");
    item.imageUrl = `data:image/svg+xml,${encodeURIComponent(drawing?.outerHTML ?? "")}`;
  }
}

async function prepare() {
  const clientInfo = { name: "Niju playground", version: "1" };
  const extensions = { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } };
  await host.call("initialize", { protocolVersion: "2025-11-25", clientInfo, capabilities: { extensions } });
  const { tools } = await host.call("tools/list");
  const uri = tools.map((/** @type {any} */ tool) => tool["_meta"]?.ui?.resourceUri).find(Boolean);
  cardsPage = (await host.call("resources/read", { uri })).contents[0].text;

  const select = find("[name=recipientKey]");
  select.replaceChildren(new Option("myself", ""));
  find("fieldset").disabled = find("#withdraw").disabled = false;
  const friends = await host.call("tools/call", { name: "list_gift_recipients", arguments: {} });
  /** @type {{displayName: string, recipientKey: string}[]} */
  const recipients = friends.structuredContent.recipients;
  select.prepend(...recipients.map((friend) => new Option(friend.displayName, friend.recipientKey)));
  select.selectedIndex = 0;
  say("Connected. Now ask for a gift.");
}

async function ask() {
  const { recipientKey, occasion, budgetMax } = Object.fromEntries(new FormData(form));
  const name = recipientKey ? "get_friend_gift_recommendations" : "get_my_recommendations";
  const given = { occasion, ...(recipientKey && { recipientKey }), ...(budgetMax && { budgetMax: Number(budgetMax) }) };
  const result = await host.call("tools/call", { name, arguments: given });
  if (result.isError) {
    const { code, message } = JSON.parse(result.content[0].text);
    throw new Error(`${code}: ${message}`);
  }
  await useLocalPictures(result.structuredContent.items);
  shownCall = { arguments: given, result };
  frame = Object.assign(document.createElement("iframe"), { title: "Gift cards", srcdoc: cardsPage });
  frame.sandbox.add("allow-scripts");
  find("#cards").replaceChildren(frame);
  say(`${name} answered.`);
}

addEventListener("message", ({ source, data: { id, method, params } }) => {
  if (source !== frame.contentWindow) return;
  /** @param {object} message */
  const send = (message) => frame.contentWindow?.postMessage({ jsonrpc: "2.0", ...message }, "*");
  if (method === "ui/initialize") {
    const hostInfo = { name: "Niju playground", version: "1" };
    const [hostCapabilities, hostContext] = [{ openLinks: {} }, { locale: navigator.language }];
    send({ id, result: { protocolVersion: params.protocolVersion, hostInfo, hostCapabilities, hostContext } });
  } else if (method === "ui/notifications/initialized") {
    send({ method: "ui/notifications/tool-input", params: { arguments: shownCall?.arguments } });
    send({ method: "ui/notifications/tool-result", params: shownCall?.result });
  } else if (method === "ui/notifications/size-changed") {
    frame.style.height = `${params.height}px`;
  } else if (method === "ui/open-link") {
    say(`A Host would now open ${params.url}. The sample shop does not exist.`);
    send({ id, result: {} });
  }
});

host.events.addEventListener("exchange", listRequests);
find("#connect").addEventListener("click", () => attempt(host.connect));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  void attempt(ask);
});
find("#withdraw").addEventListener("click", () =>
  attempt(async () => {
    await host.withdraw();
    say("Withdrawn. This page still holds its token: ask again and see.");
  }),
);

listRequests();
await attempt(async () => {
  const callback = new URLSearchParams(location.search);
  history.replaceState(null, "", location.pathname);
  if (callback.has("state")) await host.finishConnecting(callback);
  if (host.hasTokens()) await prepare();
});
