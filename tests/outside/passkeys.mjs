// Passkeys, through Chromium's virtual authenticator.
import assert from "node:assert/strict";
import { addAuthenticator, given, isAt, press, shows, signIn, visitor, withBrowser } from "./pages.mjs";

async function addPasskey(page, name) {
  await page.goto("/account/security");
  await press(page, "Add a passkey");
  await page.getByLabel("A name to know it by").fill(name);
  await press(page, "Add a passkey");
  await shows(page, /passkey is added/);
}

async function person(browser) {
  const page = await signIn(await visitor(browser), "mina");
  const authenticator = await addAuthenticator(page);
  await addPasskey(page, "<My phone>");
  await press(page, "Sign out$");

  await authenticator("setUserVerified", { isUserVerified: false });
  await page.getByRole("button", { name: "Sign in with a passkey" }).click();
  await page.getByText("The passkey was not used").waitFor();
  await authenticator("setUserVerified", { isUserVerified: true });

  await page.goto("/account/security");
  const sent = page.waitForRequest((request) => request.method() === "POST");
  await press(page, "Sign in with a passkey");
  isAt(page, "/account/security");
  await shows(page, /<My phone>.*Last used/s, ".passkeys");

  await press(page, "Sign out$");
  const form = Object.fromEntries(new URLSearchParams((await sent).postData()));
  const replayed = await page.request.post("/login/passkey", { form });
  assert.match(await replayed.text(), /passkey was not accepted/);

  isAt(await signIn(page, "mina", { at: "/account/security" }), "/account/security");
  await press(page, "Remove");
  await press(page, "Sign out$");
  await press(page, "Sign in with a passkey");
  await shows(page, /passkey was not accepted/);
}

async function admin(browser) {
  const page = await signIn(await visitor(browser), "root");
  const other = await signIn(await visitor(browser), "root");
  await addAuthenticator(page);
  await addPasskey(page, "Key");
  await press(page, "Admin");
  isAt(page, "/admin");

  await other.goto("/admin");
  isAt(other, "/login");
  await shows(await signIn(other, "root"), /must sign in with it/);
  await press(page, "Sign out$");
  await page.goto("/admin");
  await press(page, "Sign in with a passkey");
  isAt(page, "/admin");

  // The way back for an admin who has lost it.
  const reset = { method: "POST", headers: { authorization: `Bearer ${given.serviceToken}` } };
  await other.goto((await (await fetch(`${given.api}/users/u_root/reset`, reset)).json()).link);
  for (const field of await other.locator("[type=password]").all()) await field.fill("a fresh start");
  await press(other, "Save and sign in");
  await press(other, "Admin");
  isAt(other, "/admin");
  await page.reload();
  await press(page, "Sign in with a passkey");
  await shows(page, /passkey was not accepted/);
}

await withBrowser(async (browser) => {
  await person(browser);
  await admin(browser);
});
