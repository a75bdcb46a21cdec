// Shows the gift cards under the official MCP Apps host bridge. Standard input has the resource and three results.
import assert from "node:assert/strict";
import { json } from "node:stream/consumers";
import { build } from "esbuild";
import { launch } from "./browser.mjs";

const { resource, full, empty, failed } = await json(process.stdin);
const contents = 'export { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";';
const stdin = { contents, resolveDir: import.meta.dirname };
const bundle = await build({ stdin, bundle: true, write: false, globalName: "apps" });

// The policy that the MCP Apps specification has a Host build from the resource's metadata.
const domains = resource["_meta"].ui.csp.resourceDomains.join(" ");
const policy = `default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: ${domains}`;
const html = resource.text.replace("<head>", `<head><meta http-equiv="Content-Security-Policy" content="${policy}">`);

const browser = await launch();
const page = await browser.newPage();
const problems = [];
page.on("pageerror", (error) => problems.push(error.message));
page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
// Nothing leaves the browser: every request is answered here.
const picture = '<svg xmlns="http://www.w3.org/2000/svg" width="4" height="3"/>';
await page.route("**/*", (route) => route.fulfill({ contentType: "image/svg+xml", body: picture }));
await page.setContent('<iframe sandbox="allow-scripts" style="width: 700px; height: 700px"></iframe>');
await page.addScriptTag({ content: bundle.outputFiles[0].text });

await page.evaluate(async (source) => {
  const frame = document.querySelector("iframe");
  const { AppBridge, PostMessageTransport } = window.apps;
  const hostContext = { theme: "light", locale: "ko-KR" };
  const bridge = new AppBridge(null, { name: "Test Host", version: "1" }, { openLinks: {} }, { hostContext });
  window.bridge = bridge;
  bridge.onsizechange = ({ height }) => (window.reportedHeight = height);
  bridge.onopenlink = async ({ url }) => {
    window.openedLink = url;
    return {};
  };
  const ready = new Promise((resolve) => (bridge.oninitialized = resolve));
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = source;
  await ready;
  await bridge.sendToolInput({ arguments: {} });
}, html);
const show = (result) => page.evaluate((value) => window.bridge.sendToolResult(value), result);
const view = page.frameLocator("iframe");

await show(full);
const { items, subject } = full.structuredContent;
const first = view.getByRole("listitem").first();
await first.waitFor();
assert.deepEqual(await view.locator("h2").allTextContents(), items.map((item) => item.name));
assert.ok((await view.locator("h1").textContent()).startsWith(subject.displayName));
assert.equal(await view.locator("b, i, [onerror]").count(), 0);
assert.deepEqual(await first.locator("p").allTextContents(), ["₩43,000", items[0].reason]);
assert.equal(await first.locator("img").evaluate((image) => image.decode().then(() => image.src)), items[0].imageUrl);
await page.waitForFunction(() => window.reportedHeight > 200);

assert.equal(await view.getByRole("link").count(), 1);
await first.getByRole("link").click();
await page.waitForFunction((url) => window.openedLink === url, items[0].purchaseUrl);

const background = () => first.evaluate((card) => getComputedStyle(card).backgroundColor);
assert.equal(await background(), "rgb(255, 255, 255)");
await page.evaluate(() => window.bridge.setHostContext({ theme: "dark", locale: "en-US" }));
await view.getByText("View product").waitFor();
assert.equal(await background(), "rgb(35, 33, 31)");

await show(empty);
await view.getByText("No item fits").waitFor();
await show(failed);
await view.getByText("no recommendations to show").waitFor();
await page.evaluate(() => window.bridge.teardownResource({}));
assert.deepEqual(problems, []);
await browser.close();
