"""Times every console page with 100,000 people and 1,000,000 grants. It fails if one takes 100 ms or more."""

import argparse
import html
import os
import re
import secrets
import statistics
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.parse import quote, urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

TARGET_MS = 100
REPEATS = 11
LONG_AGO = (datetime.now(UTC) - timedelta(days=40)).date()

ADMIN_PAGES = f"""
    /admin /admin?span=week /admin?span=week&tool=tool_3
    /admin/grants /admin/grants?person=person777 /admin/grants?client=client_1 /admin/grants?client=client_19999
    /admin/grants?status=revoked /admin/grants?scope=feedback:write&status=active /admin/grants?scope=tools:rare
    /admin/grants?scope=profile:read:summary /admin/grants?client=client_1&scope=tools:rare&status=revoked
    /admin/grants?before=00000000-1000-0000-0000-000000000000
    /admin/grants/revoke?client_id=client_1 /admin/grants/revoke?user_id=u_777
    /admin/clients /admin/clients?q=host+7 /admin/clients?q=nothing /admin/clients/edit?id=client_1 /admin/clients/new
    /admin/people /admin/people?cursor=u_99 /admin/people?q=person9999 /admin/people?q=person /admin/people?q=하린
    /admin/people?q=u_9 /admin/people?q=nothing /admin/people?kind=admin /admin/people?kind=disabled
    /admin/people?deleted=true /admin/people/show?id=u_777 /admin/people/new /admin/confirm/person-delete?id=u_777
    /admin/adapters /admin/keys /admin/tokens /admin/trace /admin/trace?client=client_7
    /admin/audit /admin/audit?action=key.rotate /admin/audit?actor=person:u_777 /admin/audit?target=u_777
    /admin/audit?action=grant.create&to={LONG_AGO}
    /admin/audit/calls /admin/audit/calls?error=any /admin/audit/calls?subject=s_309 /admin/audit/calls?tool=nothing
    /account /account/sharing /account/security
""".split()


class Browser:
    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))

    def open(self, path: str, form: dict[str, str] | None = None) -> str:
        """Fails on an error status, and on being sent to sign in."""
        body = urlencode(form).encode() if form else None
        with self.opener.open(self.origin + quote(path, safe="/?&=:+"), body) as response:
            if "/login?" in response.url:
                sys.exit(f"{path} asked to sign in")
            return str(response.read().decode())

    def sign_in(self, username: str, password: str) -> None:
        csrf = html.unescape(re.findall(r'name="csrf" value="([^"]+)"', self.open("/login"))[0])
        self.open("/login", {"csrf": csrf, "username": username, "password": password})

    def time(self, path: str) -> float:
        """Prints the median and the slowest, which includes the first visit, and returns the median."""
        times = []
        for _ in range(REPEATS):
            start = time.perf_counter()
            self.open(path)
            times.append((time.perf_counter() - start) * 1000)
        print(f"{statistics.median(times):9.1f} {max(times):10.1f}  {path}", flush=True)
        return statistics.median(times)


def measure(browser: Browser, password: str) -> float:
    print("median ms slowest ms  page")
    medians = [browser.time("/login")]
    browser.sign_in("person1", password)
    # The dashboard counts grants by Host in the background. Timing it without them would flatter it.
    while "Still counting" in browser.open("/admin"):
        time.sleep(0.1)
    return max(medians + [browser.time(path) for path in ADMIN_PAGES])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("niju", type=Path, help="the binary")
    parser.add_argument("database_url", help="an empty Postgres database")
    arguments = parser.parse_args()
    niju, password = str(arguments.niju.resolve()), secrets.token_urlsafe()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NIJU_")} | {
        "NIJU_CONFIG": os.devnull,
        "NIJU_DATABASE_URL": arguments.database_url,
        "NIJU_SECRET": "a secret that is only for the benchmark",
        "NIJU_LISTEN": "127.0.0.1:0",
    }
    psql = ["psql", "-qXAt", "-v", "ON_ERROR_STOP=1", arguments.database_url]
    if subprocess.check_output([*psql, "-c", "SELECT to_regclass('users')"]).strip():
        sys.exit("the database is not empty")

    subprocess.run([niju, "init"], env=environment, check=True)
    subprocess.run([*psql, "-f", Path(__file__).with_suffix(".sql")], check=True)
    subprocess.run([niju, "user", "promote", "person1"], env=environment, check=True)
    reset = [niju, "user", "reset", "person1", "--password-stdin"]
    subprocess.run(reset, env=environment, input=password.encode(), check=True)

    with subprocess.Popen([niju, "serve"], env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            origins = (origin for line in server.stderr or [] for origin in re.findall(r"serving (\S+)/mcp", line))
            worst = measure(Browser(next(origins)), password)
        finally:
            server.terminate()
    print(f"The slowest median is {worst:.1f} ms; the target is under {TARGET_MS} ms.")
    sys.exit(worst >= TARGET_MS)


if __name__ == "__main__":
    main()
