"""The job on FastMCP, stateless with JSON replies. Run under uvicorn, one worker per core."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import asyncpg
from fastmcp import FastMCP
from fastmcp.server.auth.providers.jwt import JWTVerifier
from fastmcp.server.dependencies import get_access_token

PAGE = (Path(__file__).parent / "page.sql").read_text()
pools: list[asyncpg.Pool] = []


@asynccontextmanager
async def lifespan(_server: FastMCP) -> AsyncIterator[None]:
    async with asyncpg.create_pool(os.environ["PEER_DATABASE_URL"]) as pool:
        pools.append(pool)
        yield


key = Path(os.environ["PEER_PUBLIC_KEY"]).read_text()
auth = JWTVerifier(public_key=key, algorithm="ES256", issuer="peer", audience="peer-mcp")
server = FastMCP("peer", auth=auth, lifespan=lifespan)


@server.tool
async def get_my_recommendations(mode: str = "self", limit: int = 3) -> dict[str, Any]:
    page: dict[str, Any] = json.loads(await pools[0].fetchval(PAGE, get_access_token().claims["gid"], limit))
    return page


app = server.http_app(stateless_http=True, json_response=True)
