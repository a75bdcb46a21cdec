"""The peers in peers/: installing them, giving them data, and running them."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rig import HERE, WORK, Server, free_port, running, sql

FOLDER = WORK / "peers"
UVICORN = f"venv/bin/uvicorn --port {{port}} --workers {os.cpu_count()} --log-level error"
COMMANDS = {
    "rust-plain": "rust-plain/target/release/rust-plain",
    "ts-sdk": "node ts-sdk.mjs",
    "fastmcp": f"{UVICORN} fastmcp_peer:app",
    "fastmcp-openapi": f"{UVICORN} fastmcp_openapi:app",
    "oidc-provider": "node oidc-provider.mjs",
    "upstream": "node upstream.mjs",
}
SEED = """
CREATE TABLE peer_grants AS
  SELECT n AS id, (n - 1) % :people + 1 AS user_id, NULL::timestamptz AS revoked_at FROM generate_series(1, :grants) n;
ALTER TABLE peer_grants ADD PRIMARY KEY (id);
CREATE TABLE peer_lists (user_id int PRIMARY KEY, head text, items text[]);
INSERT INTO peer_lists SELECT n, left((:'example'::jsonb - 'items')::text, -1), ARRAY(
  SELECT ((:'example'::jsonb #> '{items,0}') || jsonb_build_object('rank', rank))::text FROM generate_series(1, 20) rank)
  FROM generate_series(1, :people) n;
VACUUM ANALYZE;
"""


def install() -> None:
    shutil.copytree(HERE / "peers", FOLDER, dirs_exist_ok=True)
    # Under its own name in the repository, it would make `cargo install --git` ask which package is meant.
    (FOLDER / "rust-plain/Cargo.toml.in").replace(FOLDER / "rust-plain/Cargo.toml")
    steps = """npm install --silent
               python3 -m venv venv && venv/bin/pip -q install -r requirements.txt
               cargo build -q --release --manifest-path rust-plain/Cargo.toml --target-dir rust-plain/target"""
    subprocess.run(["bash", "-ec", steps], cwd=FOLDER, check=True)


def seed(database: str, people: int, grants: int) -> list[str]:
    """Gives each person a list of 20 items, and returns an access token for each."""
    sql(database, SEED, people=people, grants=grants, example=(FOLDER / "result.json").read_text())
    return subprocess.check_output(["venv/bin/python", "mint.py", str(people)], cwd=FOLDER, text=True).split()


@contextmanager
def serve(name: str, database: str = "", upstream: str = "") -> Iterator[Server]:
    port = free_port()
    settings = {"PORT": str(port), "DATABASE_URL": database, "UPSTREAM": upstream}
    settings |= {"PUBLIC_KEY": "public.pem", "TOKENS": "refresh.txt"}
    env = os.environ | {f"PEER_{name}": value for name, value in settings.items()} | {"NODE_ENV": "production"}
    with running(COMMANDS[name].format(port=port).split(), port, cwd=FOLDER, env=env) as server:
        if name not in ("rust-plain", "upstream"):
            time.sleep(4)  # Its other workers start.
        yield server
