"""Lists and calls the tools of two Niju groups from LangChain, over each transport.

docs/adapters.md says how to run it.
"""

import asyncio
import os

import httpx
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.sessions import Connection

NIJU = os.environ.get("NIJU_URL", "http://127.0.0.1:8080")
ARGUMENTS: dict[str, dict[str, object]] = {
    "talk": {"message": "hello"},
    "maths": {"a": 2, "b": 3},
}


def authorization(group: str) -> dict[str, str]:
    """A token opens one group and lasts 15 minutes."""
    answer = httpx.post(
        f"{NIJU}/oauth/token",
        auth=(os.environ["CLIENT_ID"], os.environ["CLIENT_SECRET"]),
        data={"grant_type": "client_credentials", "scope": f"tools:{group}"},
        timeout=30,
    )
    if answer.is_error:
        raise SystemExit(f"no token for {group}: {answer.text}")
    return {"Authorization": f"Bearer {answer.json()['access_token']}"}


def connection(group: str, transport: str) -> Connection:
    url, headers = f"{NIJU}/mcp/{group}", authorization(group)
    if transport == "sse":
        return {"transport": "sse", "url": f"{url}/sse", "headers": headers}
    return {"transport": "streamable_http", "url": f"{url}/streamable", "headers": headers}


async def main() -> None:
    for transport in ("streamable_http", "sse"):
        client = MultiServerMCPClient({group: connection(group, transport) for group in ARGUMENTS})
        for group, arguments in ARGUMENTS.items():
            # These are ordinary LangChain tools: an agent would be given them instead.
            tools = await client.get_tools(server_name=group)
            blocks = await tools[0].ainvoke(arguments)
            print(f"{transport} {group} {[tool.name for tool in tools]}: {blocks[0]['text']}")


asyncio.run(main())
