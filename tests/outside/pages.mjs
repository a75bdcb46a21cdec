// What the scripts for the account pages and the console share.
import assert from "node:assert/strict";
import { launch } from "./browser.mjs";

/** The JSON that the Rust test passed: `origin`, `password`, and whatever the script needs. */
export const given = JSON.parse(process.argv[2]);

export async function withBrowser(steps) {
  const browser = await launch();
  try {
    await steps(browser);
  } finally {
    await browser.close();
  }
}

/** A fresh profile. A script error, a blocked resource or a request to another machine fails the test. */
export async function visitor(browser, options = {}) {
  const context = await browser.newContext({ baseURL: given.origin, locale: "en-US", ...options });
  context.setDefaultTimeout(90_000);
  await context.route(
    (url) => !["localhost", "127.0.0.1"].includes(url.hostname),
    (route) => assert.fail(`a page asked for ${route.request().url()}`),
  );
  const page = await context.newPage();
  page.on("pageerror", (error) => assert.fail(error));
  page.on("console", (message) => assert.doesNotMatch(message.text(), /Content Security Policy/));
  return page;
}

export async function signIn(page, username, { password = given.password, at = "/login" } = {}) {
  await page.goto(at);
  await page.locator("[name=username]").fill(username);
  await page.locator("[name=password]").fill(password);
  await navigate(page, () => page.locator("[name=password]").press("Enter"));
  return page;
}

export async function navigate(page, act) {
  await Promise.all([page.waitForEvent("load"), act()]);
}

/** Presses the link or button whose name starts with `name`, and waits for the page that follows. */
export function press(page, name, within = page) {
  const named = { name: new RegExp(`^${name}`) };
  return navigate(page, () => within.getByRole("button", named).or(within.getByRole("link", named)).click());
}

export async function shows(page, pattern, selector = "main") {
  assert.match(await page.locator(selector).innerText(), pattern);
}

export function isAt(page, path) {
  assert.equal(new URL(page.url()).pathname, path);
}

export async function downloaded(page, name) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name }).click()]);
  return Buffer.concat(await (await download.createReadStream()).toArray()).toString();
}

export function call(token, name = "get_my_recommendations", args = {}, path = "/mcp") {
  return fetch(given.origin + path, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } }),
  });
}

/** Asserts the HTTP status of each named token's next call. */
export async function nextCalls(expected) {
  for (const [name, status] of Object.entries(expected)) {
    assert.equal((await call(given.tokens[name])).status, status, name);
  }
}

export async function addAuthenticator(page) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("WebAuthn.enable");
  const options = { protocol: "ctap2", transport: "internal", hasResidentKey: true, hasUserVerification: true, isUserVerified: true };
  const { authenticatorId } = await devtools.send("WebAuthn.addVirtualAuthenticator", { options });
  return (command, parameters) => devtools.send(`WebAuthn.${command}`, { authenticatorId, ...parameters });
}
