// An official TypeScript client, given only the URL. It prints the link to open, then the first recommendation.
import { once } from "node:events";
import { createServer } from "node:http";

const [url, flavour] = process.argv.slice(2);
const modules = flavour === "sdk"
  ? ["index", "streamableHttp", "auth"].map((name) => `@modelcontextprotocol/sdk/client/${name}.js`)
  : ["@modelcontextprotocol/client"];
const { Client, StreamableHTTPClientTransport, UnauthorizedError } =
  Object.assign({}, ...(await Promise.all(modules.map((name) => import(name)))));

const listener = createServer((_, response) => response.end()).listen(0, "127.0.0.1");
await once(listener, "listening");
const redirectUrl = `http://127.0.0.1:${listener.address().port}/callback`;
const saved = {};
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: "TypeScript client", redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
  redirectToAuthorization: (link) => console.log(link.href),
};
for (const name of ["clientInformation", "tokens", "codeVerifier", "discoveryState"]) {
  authProvider[name] = () => saved[name];
  authProvider[`save${name[0].toUpperCase()}${name.slice(1)}`] = (value) => { saved[name] = value; };
}

const transport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
const client = () => new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: "auto" } });
const [first, arrival] = [transport(), once(listener, "request")];
await client().connect(first).catch((error) => { if (!(error instanceof UnauthorizedError)) throw error; });
const callback = new URL((await arrival)[0].url, redirectUrl).searchParams;
await first.finishAuth(flavour === "sdk" ? callback.get("code") : callback);

const [connected, authorized] = [client(), transport()];
await connected.connect(authorized);
// Listing first makes the client check the result against its outputSchema.
await connected.listTools();
const result = await connected.callTool({ name: "get_my_recommendations", arguments: {} });
console.log("result:", authorized.protocolVersion, result.structuredContent.items[0].name);
process.exit();
