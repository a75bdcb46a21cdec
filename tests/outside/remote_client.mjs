// A Host that speaks only stdio, reaching Niju through mcp-remote, which prints the link to open.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [url, folder] = process.argv.slice(2);
const env = { PATH: process.env.PATH, BROWSER: "true", MCP_REMOTE_CONFIG_DIR: folder };
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command: "mcp-remote", args: [url], env }));
const result = await client.callTool({ name: "get_my_recommendations", arguments: {} });
console.log("result:", result.structuredContent.items[0].name);
await client.close();
