"""An existing API as a tool, on FastMCP's OpenAPI server. It checks no token. Run under uvicorn."""

import os

import httpx2
from fastmcp import FastMCP

OPERATION = {
    "operationId": "get_rows",
    "parameters": [{"name": "count", "in": "path", "required": True, "schema": {"type": "integer"}}],
    "responses": {"200": {"description": "rows", "content": {"application/json": {"schema": {"type": "object"}}}}},
}
SPEC = {"openapi": "3.1.0", "info": {"title": "rows", "version": "1"}, "paths": {"/rows/{count}": {"get": OPERATION}}}

server = FastMCP.from_openapi(SPEC, client=httpx2.AsyncClient(base_url=os.environ["PEER_UPSTREAM"]))
app = server.http_app(stateless_http=True, json_response=True)
