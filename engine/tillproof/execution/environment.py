"""What lasts for a whole command: the sandbox, Postgres, the clock, and the shop's installed source."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from ssl import SSLContext

import structlog

from tillproof.hosting.adapter import languages
from tillproof.hosting.program import CA, SHOP_HOST, SHOP_PORT, SMTP_PORT, Premises
from tillproof.machine import paths
from tillproof.net.authority import Authority
from tillproof.providers.interface import Provider
from tillproof.sandbox import choice
from tillproof.sandbox.interface import SHOP, Runtime, Spec
from tillproof.services.http.suppliers import Endpoint, Suppliers
from tillproof.services.postgres import server
from tillproof.services.postgres.health import Health, watched
from tillproof.steps.clock import Clock
from tillproof.targets import simulators, source, templates
from tillproof.targets.load import Target

log = structlog.get_logger()

SHOP_URL = f"http://{SHOP_HOST}"


@dataclass(frozen=True)
class Environment(Premises):
    target: Target
    installed: source.Installed
    postgres: server.Postgres
    provider: Provider
    suppliers: Suppliers
    trusted: bytes
    """The CA's certificate."""
    tls: SSLContext
    health: Health

    @property
    def start(self) -> str:
        shop = self.target.spec.shop
        return shop.start or languages.php_server(SHOP_PORT, shop.docroot, shop.router)

    @property
    def ready(self) -> str | None:
        return self.target.spec.shop.ready

    @property
    def watchdog_seconds(self) -> int:
        return self.target.spec.limits.watchdog_seconds

    def command(self, text: str) -> tuple[str, Mapping[str, str]]:
        env = {key: templates.fill(value, self.settings) for key, value in self.target.spec.shop.env.items()}
        return templates.fill(text, self.settings), env

    def furnished(self, spec: Spec) -> Spec:
        packages = self.installed.packages
        env = {
            "TILLPROOF_ROOTS": ":".join([*(f"{SHOP}/{root}" for root in packages.roots), SHOP]),
            "TILLPROOF_PACKAGES": ":".join(f"{SHOP}/{folder}" for folder in packages.folders),
        }
        return replace(
            spec,
            env={**spec.env, **env},
            files=dict.fromkeys((CA, *(f"{SHOP}/{name}" for name in self.installed.authorities)), self.trusted),
            hosts=(*self.provider.hosts, *self.suppliers.hosts),
            limits=source.limits_of(self.target),
            is_served=True,
        )

    @property
    def settings(self) -> Mapping[str, str]:
        """The values of templates.SETTINGS."""
        database = dict.fromkeys(("name", "user", "password"), server.SHOP) | {"host": "127.0.0.1", "port": server.PORT}
        return {
            "port": str(SHOP_PORT),
            "shop.url": SHOP_URL,
            "db.url": "postgresql://{user}:{password}@{host}:{port}/{name}".format_map(database),
            **{f"db.{key}": str(value) for key, value in database.items()},
            "smtp.host": "127.0.0.1",
            "smtp.port": str(SMTP_PORT),
            **self.provider.dialect.settings,
        }


@contextmanager
def opened(target: Target, backend: str = "auto") -> Iterator[Environment]:
    with ExitStack() as stack:
        scratch = stack.enter_context(paths.scratch())
        folder = source.locate(target, scratch)
        sandbox = stack.enter_context(choice.opened(backend, scratch))
        adapter = languages.prepare(sandbox, Runtime(target.spec.adapter), scratch / "adapter")
        installed = source.install(sandbox, target, folder)
        log.info("progress", doing="Starting Postgres")
        clock = stack.enter_context(closing(Clock(scratch)))
        postgres = stack.enter_context(server.running(sandbox, scratch / "pg", clock.for_postgres))
        health = stack.enter_context(watched(postgres, target.spec.limits.disk_mb))
        authority = Authority()
        provider = simulators.provider_for(target.spec, authority)
        suppliers = Suppliers(list(_endpoints(target)))
        tls = authority.server_context([*provider.hosts, *suppliers.hosts, "localhost", "127.0.0.1"], scratch)
        with health.excusing():
            yield Environment(
                sandbox,
                adapter,
                clock,
                scratch,
                target,
                installed,
                postgres,
                provider,
                suppliers,
                authority.pem,
                tls,
                health,
            )


def _endpoints(target: Target) -> Iterator[Endpoint]:
    for effect in target.spec.observe.effects:
        if http := effect.http:
            reply = json.dumps(http.reply).encode()
            yield Endpoint(
                effect.name, http.host, http.method, http.path, http.status, reply, http.key_header, effect.order
            )
