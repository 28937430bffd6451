"""What lasts for a whole command: the sandbox, the database, the clock, and the shop's installed source."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from ssl import SSLContext

from tillproof.execution import databases
from tillproof.execution.nextjs import actions
from tillproof.execution.runner import ShopRunner
from tillproof.execution.services import Services, supplier_endpoints
from tillproof.execution.shop_run import RunSettings
from tillproof.hosting.adapter import languages
from tillproof.hosting.app import HostedApp
from tillproof.hosting.clock import SharedClock
from tillproof.hosting.program import CA, Platform, Program
from tillproof.hosting.replicas import Replicas
from tillproof.hosting.watching import Watch
from tillproof.machine import paths
from tillproof.net.authority import Authority
from tillproof.providers.interface import Provider
from tillproof.sandbox import choice, toolchains
from tillproof.sandbox.interface import SHOP, Runtime, Tree
from tillproof.services.redis import server as redis_server
from tillproof.services.redis.gate import RedisGate
from tillproof.services.sql.database import Database
from tillproof.services.sql.watchlist import WatchedTable, Watchlist
from tillproof.steps.queue import StepQueue
from tillproof.targets import simulators, source, templates, wishes
from tillproof.targets.load import Target


@dataclass(frozen=True)
class Environment(Platform):
    target: Target
    installed: source.Installed
    database: Database
    provider: Provider
    hosts: tuple[str, ...]
    """Those of the provider and of suppliers."""
    authority_pem: bytes
    tls: SSLContext
    redis: redis_server.Redis | None = None

    def new_services(self) -> Services:
        spec, queue = self.target.spec, StepQueue()
        tables = [WatchedTable(e.name, e.table, e.where, e.order, e.column) for e in spec.observe.effects if e.table]
        watchlist = Watchlist(spec.observe.orders, tables, {rule.name: rule.never for rule in spec.observe.rules})
        store = self.database.store(queue, self.tls, watchlist)
        services = Services.of(spec, queue, self.clock, self.tls, self.provider, store)
        return replace(services, redis=RedisGate(self.redis, queue, self.clock)) if self.redis else services

    @cached_property
    def program(self) -> Program:
        shop, packages = self.target.spec.shop, self.installed.packages
        fill = partial(templates.fill, values=self.new_services().placeholders)
        trust_stores = (CA, *(f"{SHOP}/{name}" for name in self.installed.authorities))
        return Program(
            start=shop.start or languages.php_server(shop.port, shop.docroot, shop.router),
            files=dict.fromkeys(trust_stores, self.authority_pem),
            limits=source.limits_of(self.target),
            workers=shop.workers,
            ready=shop.ready,
            port=shop.port,
            env={name: fill(value) for name, value in shop.env.items()},
            fill=fill,
            hosts=self.hosts,
            mounts=self.database.mounts,
            roots=(*(f"{SHOP}/{root}" for root in packages.roots), SHOP),
            packages=tuple(f"{SHOP}/{folder}" for folder in packages.folders),
            libraries=tuple(f"{SHOP}/{folder}" for folder in self.target.spec.source.libraries),
            watchdog_seconds=self.target.spec.limits.watchdog_seconds,
        )

    def replicas(self, trees: Sequence[Tree], services: Services) -> closing[Replicas]:
        return closing(Replicas(self, self.program, trees, services.queue, services.all))

    def runner(
        self,
        tree: Tree,
        settings: RunSettings = RunSettings(),  # noqa: B008
        watch: Watch | None = None,
    ) -> closing[ShopRunner]:
        services, program = self.new_services(), watch.added_to(self.program) if watch else self.program
        known_hangs: set[tuple[str, str]] = set()

        @contextmanager
        def started(count: int) -> Iterator[HostedApp]:
            with ExitStack() as stack:
                stack.callback(paths.remove, folder := self.new_folder())
                trees = [self.sandbox.branch(tree, folder / str(number)) for number in range(count)]
                replicas = stack.enter_context(closing(Replicas(self, program, trees, services.queue, services.all)))
                app = HostedApp(replicas, program, services.queue, self.clock, known_hangs, lambda: services.names.hint)
                app.start()
                yield app

        return closing(ShopRunner(actions.bound(self.target.spec, self, tree), services, started, settings))


@contextmanager
def opened(target: Target, backend: str = "auto") -> Iterator[Environment]:
    with ExitStack() as stack:
        scratch = stack.enter_context(paths.scratch())
        folder = source.locate(target, scratch)
        runtime = Runtime(target.spec.adapter)
        asked = wishes.of(runtime, getattr(target.spec.shop, runtime), folder)
        sandbox = stack.enter_context(choice.opened(backend, scratch))
        toolchains.choose(sandbox, runtime, asked)
        adapter = languages.prepare(sandbox, runtime, scratch / "adapter")
        installed = source.install(sandbox, target, folder)
        clock = stack.enter_context(closing(SharedClock(scratch)))
        database = stack.enter_context(databases.opened(target.spec, sandbox, scratch / "db", clock))
        starting = redis_server.running(
            sandbox, scratch / "redis", clock.for_redis, target.spec.limits.watchdog_seconds
        )
        redis = stack.enter_context(starting) if target.spec.services.redis else None
        authority = Authority()
        provider = simulators.provider_for(target.spec, authority)
        hosts = (*provider.hosts, *dict.fromkeys(endpoint.host for endpoint in supplier_endpoints(target.spec)))
        tls = authority.server_context([*hosts, "localhost", "127.0.0.1"], scratch)
        with database.excusing():
            yield Environment(
                sandbox,
                adapter,
                clock,
                scratch,
                target,
                installed,
                database,
                provider,
                hosts,
                authority.pem,
                tls,
                redis,
            )
