"""Each module is a few pages. It reads a form, calls the desk, and names a template."""

from kioskd.console.pages import (
    accounts,
    doors,
    groups,
    importing,
    insight,
    log,
    overview,
    people,
    shell,
    signing_in,
    visitors,
)

# The shell is last, since it answers for any address that nothing else has.
_MODULES = signing_in, overview, people, visitors, importing, doors, groups, log, insight, accounts
ROUTES = [route for module in (*_MODULES, shell) for route in module.routes]
