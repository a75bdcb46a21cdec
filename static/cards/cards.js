// An MCP App: it speaks JSON-RPC with its Host over postMessage, and draws the tool result that it is given.
// Text from a result only ever goes into textContent.

/**
 * @typedef {{name: string, price: {amount: number, currency: string}, reason?: string, sellerName?: string,
 *   imageUrl?: string, purchaseUrl?: string}} Item
 * @typedef {{subject: {type: string, displayName: string}, profileContext: {summary?: string}, items: Item[]}} Page
 * @typedef {{structuredContent?: Page}} ToolResult
 * @typedef {{theme?: string, locale?: string, styles?: {variables?: Record<string, string | undefined>}}} HostContext
 */

const WORDS = {
  ko: {
    self: "{name} 님을 위한 추천",
    friend: "{name} 님을 위한 선물",
    open: "상품 보기",
    waiting: "추천을 가져오는 중입니다.",
    empty: "조건에 맞는 상품이 없습니다.",
    failed: "지금은 추천을 보여 드릴 수 없습니다.",
  },
  en: {
    self: "Picked for {name}",
    friend: "Gifts for {name}",
    open: "View product",
    waiting: "Getting recommendations.",
    empty: "No item fits these filters.",
    failed: "There are no recommendations to show right now.",
  },
};
const INITIALIZE_ID = 1;

const root = document.documentElement;
/** @type {ToolResult | undefined} */
let result;
let hostOpensLinks = false;
let lastId = INITIALIZE_ID;

/** @param {object} message */
function send(message) {
  parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 */
function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

/** @param {string | undefined} text */
function aside(text) {
  return text ? [element("p", { className: "quiet", textContent: text })] : [];
}

/**
 * @param {Item} item
 * @param {typeof WORDS.ko} words
 */
function card({ name, price, reason, sellerName, imageUrl, purchaseUrl }, words) {
  const box = element("li", {});
  if (imageUrl) {
    const picture = element("img", { src: imageUrl, alt: "", referrerPolicy: "no-referrer" });
    picture.addEventListener("error", () => picture.remove());
    box.append(picture);
  }
  const amount = price.amount.toLocaleString(root.lang, { style: "currency", currency: price.currency });
  box.append(element("h2", { textContent: name }), element("p", { className: "price", textContent: amount }));
  box.append(...aside(reason));
  if (purchaseUrl?.startsWith("https://")) {
    const textContent = sellerName ? `${words.open} · ${sellerName}` : words.open;
    const link = element("a", { href: purchaseUrl, target: "_blank", rel: "noopener noreferrer", textContent });
    link.addEventListener("click", (event) => {
      if (!hostOpensLinks) return;
      event.preventDefault();
      send({ id: ++lastId, method: "ui/open-link", params: { url: purchaseUrl } });
    });
    box.append(link);
  }
  return box;
}

function draw() {
  const words = root.lang === "ko" ? WORDS.ko : WORDS.en;
  const main = /** @type {HTMLElement} */ (document.querySelector("main"));
  const page = result?.structuredContent;
  if (!page?.items) {
    main.replaceChildren(...aside(result ? words.failed : words.waiting));
    return;
  }
  const title = page.subject.type === "friend" ? words.friend : words.self;
  const cards = element("ol", {});
  cards.append(...page.items.map((item) => card(item, words)));
  main.replaceChildren(
    element("h1", { textContent: title.replace("{name}", () => page.subject.displayName) }),
    ...aside(page.profileContext.summary),
    ...(page.items.length > 0 ? [cards] : aside(words.empty)),
  );
}

/** A hidden frame measures nothing, and a frame of no height is never laid out again. */
function reportSize() {
  const height = Math.ceil(document.body.getBoundingClientRect().height);
  if (height > 0) send({ method: "ui/notifications/size-changed", params: { height } });
}

/** @param {HostContext} context */
function adopt({ theme, locale, styles }) {
  if (theme) root.style.colorScheme = theme;
  for (const [name, value] of Object.entries(styles?.variables ?? {})) {
    if (value) root.style.setProperty(name, value);
  }
  if (locale) {
    root.lang = locale.toLowerCase().startsWith("ko") ? "ko" : "en";
    draw();
  }
}

/** @param {{hostCapabilities?: {openLinks?: object}, hostContext?: HostContext}} host */
function begin({ hostCapabilities, hostContext }) {
  hostOpensLinks = Boolean(hostCapabilities?.openLinks);
  adopt(hostContext ?? {});
  draw();
  send({ method: "ui/notifications/initialized" });
  new ResizeObserver(reportSize).observe(document.body);
}

addEventListener("message", ({ source, data }) => {
  if (source !== parent || data?.jsonrpc !== "2.0") return;
  const { id, method, params } = data;
  if (method === undefined) {
    if (id === INITIALIZE_ID && data.result) begin(data.result);
  } else if (method === "ui/notifications/tool-result" || method === "ui/notifications/tool-cancelled") {
    result = params ?? {};
    draw();
  } else if (method === "ui/notifications/host-context-changed") {
    adopt(params);
  } else if (method === "ping" || method === "ui/resource-teardown") {
    send({ id, result: {} });
  } else if (id !== undefined) {
    send({ id, error: { code: -32601, message: "Method not found" } });
  }
});

send({
  id: INITIALIZE_ID,
  method: "ui/initialize",
  params: { protocolVersion: "2026-01-26", appInfo: { name: "Niju gift cards", version: "1" }, appCapabilities: {} },
});

export {};
