// A person at /account, in a browser with JavaScript off.
import assert from "node:assert/strict";
import { call, downloaded, given, isAt, navigate, nextCalls, press, shows, signIn, visitor, withBrowser } from "./pages.mjs";

const card = (page, name) => page.locator(".host", { has: page.getByRole("heading", { name }) });

async function withdraw(page, name, within) {
  await press(page, name, within);
  await shows(page, /cannot take back what an app has already received/);
  await press(page, "Withdraw");
  await shows(page, /Withdrawn/, "[role=status]");
}

async function withdrawals(page) {
  const chat = card(page, "Chat");
  await chat.getByText("Recent requests").click();
  assert.match(await chat.innerText(), /Last used\s+\d{4}-.*summary of your taste.*Read your recommendations\s+\d{4}-/s);
  assert.match(await card(page, "Notes").innerText(), /Not used yet/);

  await withdraw(page, "Remove ?: See a summary of your taste", chat);
  for (const device of ["phone", "laptop"]) {
    assert.equal((await call(given.tokens[device], "get_my_preference_context")).status, 403);
  }
  assert.equal((await call(given.tokens.notes, "get_my_preference_context")).status, 200);
  await nextCalls({ phone: 200, laptop: 200, tablet: 200 });

  await chat.getByText("Devices and approvals (3)").click();
  await withdraw(page, "Withdraw", chat.locator(".devices li").first());
  await nextCalls({ phone: 200, laptop: 200, tablet: 401 });

  await withdraw(page, "Withdraw ?: Chat", chat);
  await nextCalls({ phone: 401, laptop: 401, notes: 200, mail: 200 });

  await withdraw(page, "Withdraw all apps");
  await nextCalls({ notes: 401, mail: 401, friend: 200 });
  await shows(page, /No app is connected/);
}

async function sharing(page) {
  const asFriend = async (name, args) => (await (await call(given.tokens.friend, name, args)).json()).result;
  const { recipients } = (await asFriend("list_gift_recipients", { query: "하린" })).structuredContent;
  const ask = () => asFriend("get_friend_gift_recommendations", { recipientKey: recipients[0].recipientKey, limit: 10 });
  const withoutIds = ({ subject, profileContext, recommendationIntents, items }) => [
    [subject, profileContext, recommendationIntents],
    items.map((item) => ({ ...item, recommendationId: "differs by friend" })),
  ];

  await press(page, "Sharing");
  const received = (await ask()).structuredContent;
  assert.deepEqual(withoutIds(JSON.parse(await page.locator("pre").textContent())), withoutIds(received));
  assert.equal(await page.locator(".items li").count(), received.items.length);
  await press(page, "Turn off");
  assert.match((await ask()).content[0].text, /NOT_ACCESSIBLE/);
  await press(page, "Turn on");
  assert.equal((await ask()).structuredContent.items.length, received.items.length);
}

async function security(page, other) {
  const isSignedOut = async () => {
    await other.goto("/account");
    isAt(other, "/login");
  };
  await signIn(other, "harin");
  await press(page, "Security");
  assert.equal(await page.getByText("Add a passkey").count(), 0, "an IP address can have no passkeys");
  assert.equal(await page.locator(".sessions li").count(), 2);
  await press(page, "Sign out the others");
  await isSignedOut();

  await signIn(other, "harin");
  await press(page, "Change password");
  for (const [current, answer] of [["not it", /not right/], [given.password, /password is changed/]]) {
    await page.getByLabel("Current password").fill(current);
    await page.locator("[name=password]").fill("새 비밀번호 two");
    await page.getByLabel("again").fill("새 비밀번호 two");
    await press(page, "Save");
    await shows(page, answer);
  }
  await isSignedOut();
  await shows(await signIn(other, "harin"), /not right/);
  isAt(await signIn(other, "harin", { password: "새 비밀번호 two" }), "/account");
}

async function data(page) {
  await signIn(page, "doyun", { at: "/account/data" });
  const text = await downloaded(page, "Download");
  const copy = JSON.parse(text);
  assert.deepEqual([copy.account.id, copy.grants.length, copy.grants[0].client_name], ["u_doyun", 1, "Chat"]);
  assert.ok(copy.recommendations.lists.gift);
  assert.doesNotMatch(text, /argon2/);

  await press(page, "Delete your account");
  await page.getByRole("checkbox").check();
  await press(page, "Delete my account");
  await shows(page, /account is deleted/);
  await nextCalls({ friend: 401 });
  await shows(await signIn(page, "doyun"), /not right/);
}

await withBrowser(async (browser) => {
  const plain = () => visitor(browser, { javaScriptEnabled: false });
  const page = await signIn(await plain(), "harin");
  await withdrawals(page);
  await sharing(page);
  await security(page, await plain());
  await navigate(page, () => page.getByRole("link", { name: "한국어" }).click());
  await shows(page, /로그인한 기기/);
  await data(await plain());
});
