"""The official Python client, given only the URL. It prints the link to open, then the first recommendation."""

import asyncio
import sys

import httpx2
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client


async def show(link: str) -> None:
    async with httpx2.AsyncClient() as http:
        print((await http.get(link)).headers["location"], flush=True)


async def main(url: str) -> None:
    async with (
        httpx2.AsyncClient(auth=BrowserAuth("Python client", open_url=show), timeout=60) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        await client.list_tools()
        result = await client.call_tool("get_my_recommendations", {})
        print("result:", client.protocol_version, result.structured_content["items"][0]["name"], flush=True)


asyncio.run(main(sys.argv[1]))
