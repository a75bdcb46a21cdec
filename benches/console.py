"""Every console and account page, with 100,000 people and 1,000,000 grants from console.sql."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from urllib.parse import quote

from rig import HERE, Figures, one_by_one, sql
from subject import PASSWORD, Host, Niju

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


def seed(niju: Niju) -> None:
    sql(niju.database, (HERE / "console.sql").read_text())
    niju.run("user", "promote", "person1")
    niju.run("user", "reset", "person1", "--password-stdin", given=PASSWORD)


def time_pages(niju: Niju) -> Iterator[tuple[str, Figures]]:
    with niju.serve() as server:
        browser = Host(server.port)
        browser.submit(browser.send("GET", "/login")[1], "password", username="person1", password=PASSWORD)
        # The dashboard counts grants by Host in the background. Timing it without them would flatter it.
        while "Still counting" in browser.send("GET", "/admin")[1]:
            time.sleep(0.1)
        for path in ADMIN_PAGES:
            visit = partial(browser.send, "GET", quote(path, safe="/?&=:+"))
            if visit()[0].startswith("/login"):
                raise RuntimeError(f"{path} asked to sign in")
            yield path, one_by_one(visit, 11)
