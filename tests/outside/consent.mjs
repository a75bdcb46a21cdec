// Signs in, unticks one scope and allows. Prints what it saw.
import { launch } from "./browser.mjs";

const [url, username, password, unticked] = process.argv.slice(2);
const browser = await launch();
const page = await browser.newPage({ locale: "en-US" });
await page.goto(url);
await page.fill("[name=username]", username);
await page.fill("[name=password]", password);
await page.press("[name=password]", "Enter");
await page.uncheck(`[name=scope][value="${unticked}"]`);
const heading = await page.textContent("h1");
await page.click("[name=decision][value=allow]");
await page.waitForURL((next) => next.origin !== new URL(url).origin);
const code = new URL(page.url()).searchParams.get("code");
console.log(JSON.stringify({ heading, code, arrival: await page.innerText("body") }));
await browser.close();
