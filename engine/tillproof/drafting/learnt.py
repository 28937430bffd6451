"""Writes the tables that a recording has shown."""

from collections.abc import Container, Iterator, Mapping, Sequence

from tillproof.core.wording import listed
from tillproof.drafting import toml
from tillproof.drafting.exchanges import Json
from tillproof.drafting.orders import Orders


def of_flows(flows: Mapping[str, Sequence[Json]]) -> Iterator[str]:
    yield toml.comment("These flows were recorded. The products and accounts that they name must be made by `setup`.")
    if flows.get("pay") == []:
        yield from toml.table("[flow]", {"pay": []})
    for name, requests in flows.items():
        for request in requests:
            yield from toml.table(f"[[flow.{name}]]", request)
            if "CHANGE-ME" in str(request):
                yield toml.todo("give the secret that CHANGE-ME stands for")


def of_subscribers(declared: Container[str]) -> Iterator[str]:
    if "unsubscribe" not in declared:
        yield from ("", toml.todo("if a buyer can cancel in the shop, or is sent to do so, add [[flow.unsubscribe]]"))


def of_webhook(path: str | None) -> Iterator[str]:
    if path is None:
        yield from (
            "",
            toml.todo("no route took a signed event. If the shop has a webhook, add [webhook] with its path"),
        )
    else:
        yield from toml.table("[webhook]", {"path": path})


def of_answers(answers: Json) -> Iterator[str]:
    if answers:
        yield from toml.table("[answers]", answers)
    else:
        yield from ("", toml.comment("There is no [answers]: no reply told a buyer who had paid from one who had not."))


def of_orders(orders: Orders) -> Iterator[str]:
    statuses = {"paid": orders.paid, "failed": orders.failed, "refunded": orders.refunded}
    values = {"orders": orders.query, "reference": orders.reference, **statuses}
    yield from toml.table("[observe]", {key: value for key, value in values.items() if value})
    if orders.status is None:
        yield toml.comment("The row has no status, and was made only once the money had moved.")
    if orders.outlasts:
        told = "the row still said paid, long after its subscription was cancelled. That is a bug of the shop's"
        yield toml.todo(f"{told}, unless access depends on something else, which `status` must then be made of")
    if not orders.has_amount:
        yield toml.todo("no column held the price. To have amounts checked, also select `amount`, in minor units")


def of_effects(effects: Sequence[Json], left_out: Sequence[str]) -> Iterator[str]:
    for effect in effects:
        yield from toml.table("[[observe.effects]]", effect)
    if left_out:
        yield from ("", toml.comment(f"Left out, as logs or as coming before the money: {listed(left_out)}."))
    if not effects:
        yield from (
            "",
            toml.todo("nothing but the order changed with the money. If the buyer gets more, add an effect"),
        )
