// Signing in through the providers of identity_provider.mjs.
import assert from "node:assert/strict";
import { given, isAt, press, shows, signIn, visitor, withBrowser } from "./pages.mjs";

const OWN = "Sign in with Niju ID";
const KAKAO = "Login with Kakao";

async function atProvider(page, subject) {
  await page.getByLabel("Subject").fill(subject);
  await press(page, "Continue");
  return page;
}

await withBrowser(async (browser) => {
  async function through(button, subject, start = "/login") {
    const page = await visitor(browser);
    await page.goto(start);
    await press(page, button);
    return atProvider(page, subject);
  }

  // An imported identity, in the middle of a Host's long request.
  const consent = await through(KAKAO, "1001", given.authorizeUrl);
  assert.equal(consent.url(), given.authorizeUrl);
  await shows(consent, /Signed in as Imported/);

  await shows(await through(OWN, "staff:u_mina"), /for mina/);
  await shows(await through(OWN, "staff:u_root"), /Admins sign in directly/);
  await shows(await through(KAKAO, "2002"), /No Niju account/);

  const page = await signIn(await visitor(browser), "harin", { at: "/account/security" });
  await press(page, "Link ?: Kakao");
  await shows(await atProvider(page, "2002"), /Linked by you/);
  const linked = await through(KAKAO, "2002");
  await shows(linked, /for harin/);

  await press(page, "Unlink");
  await linked.reload();
  isAt(linked, "/login");
  await press(linked, KAKAO);
  await shows(linked, /No Niju account/);
});
