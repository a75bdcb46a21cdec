// A newcomer's minute in `niju demo`. Arguments: its origin, its password, and optionally where to save a screenshot.
import assert from "node:assert/strict";
import { launch } from "./browser.mjs";

const [origin, password, screenshot] = process.argv.slice(2);
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1080, height: 720 }, locale: "en-US" });
const problems = [];
page.on("pageerror", (error) => problems.push(error.message));
await page.route(
  (url) => url.origin !== origin,
  (route) => {
    problems.push(`the demo is not offline: ${route.request().url()}`);
    return route.abort();
  },
);
const press = (name) => page.getByRole("button", { name, exact: true }).click();
const statusSays = (text) => page.getByRole("status").getByText(text).waitFor();

await page.goto(`${origin}/playground`);
await press("Connect to Niju");
await page.locator("[name=username]").fill("harin");
await page.locator("[name=password]").fill(password);
await page.keyboard.press("Enter");
await page.locator("[name=decision][value=allow]").click();
await statusSays("Connected.");

await press("Ask");
const cards = page.frameLocator("#cards iframe");
await cards.getByText("Gifts for 도윤").waitFor();
assert.deepEqual(await cards.locator("h2").allTextContents(), ["등나무 발효 바구니 세트", "원목 LP 브러시", "음반 속지 50장"]);
const drawn = (images) => Promise.all(images.map((image) => image.decode().then(() => image.src)));
assert.equal(new Set(await cards.locator("img").evaluateAll(drawn)).size, 3);
await page.waitForFunction(() => document.querySelector("#cards").clientHeight > 250);
if (screenshot) await page.screenshot({ path: screenshot });

await page.getByLabel("For").selectOption({ label: "은우" });
await press("Ask");
await statusSays("NO_ACTIVE_RECOMMENDATION");
await page.getByLabel("For").selectOption({ label: "myself" });
await press("Ask");
await cards.getByText("Picked for 하린").waitFor();

await press("Withdraw");
await statusSays("Withdrawn.");
await press("Ask");
await statusSays("Refused with 401");
assert.equal(await page.locator("iframe").count(), 0);
assert.deepEqual(problems, []);
await browser.close();
