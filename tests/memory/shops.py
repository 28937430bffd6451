"""Small shops whose truth is known. `Correct` is one, and each of the others changes one thing in it."""

from contextlib import suppress

from memory.hosting import Failed, lock, paypal, read, sleep, write

ORDERS = "/v2/checkout/orders"
PURCHASE = {"intent": "CAPTURE", "purchase_units": [{"amount": {"currency_code": "USD", "value": "25.99"}}]}
ANSWERS = {"paid": (200, "thank you"), "unpaid": (402, "not paid"), "unknown": (202, "we will let you know")}


def order_of(tables, payment):
    """A stranger's payment has none, and nothing is owed for it."""
    return next((order for order in tables["orders"] if order["payment"] == payment), {"status": "paid"})


def mark_paid(tables, payment):
    """False if it already was."""
    order = order_of(tables, payment)
    was_open, order["status"] = order["status"] != "paid", "paid"
    return was_open


def payment_in(event):
    resource = event["resource"]
    return (
        resource["supplementary_data"]["related_ids"]["order_id"]
        if "supplementary_data" in resource
        else resource["id"]
    )


class Correct:
    """It believes only PayPal itself, and marks an order paid in the statement that gives the licence."""

    async def begin(self, _):
        status, order = await paypal("POST", ORDERS, PURCHASE)
        if status >= 400:
            return 503, "try again"
        await write("orders", lambda tables: tables["orders"].append({"payment": order["id"], "status": "open"}))
        return 200, order["id"]

    async def pay(self, body):
        return ANSWERS[await self.settle(body["payment"])]

    async def hook(self, event):
        return (500, "later") if await self.settle(payment_in(event)) == "unknown" else (200, "ok")

    async def settle(self, payment):
        await read("settings", lambda tables: tables["settings"])
        state = await self.capture(payment)
        if state == "paid":
            await self.fulfil(payment)
        return state

    async def capture(self, payment):
        with suppress(Failed):
            await paypal("POST", f"{ORDERS}/{payment}/capture")
        status, order = await paypal("GET", f"{ORDERS}/{payment}")
        if status >= 400:
            return "unknown"
        captures = [capture["status"] for capture in order["purchase_units"][0].get("payments", {}).get("captures", ())]
        if "COMPLETED" in captures:
            return "paid"
        return "unknown" if "PENDING" in captures or order["status"] == "APPROVED" else "unpaid"

    async def fulfil(self, payment):
        await write("orders licences", lambda tables: mark_paid(tables, payment) and tables["licences"].append(payment))


class ChecksThenActs(Correct):
    async def fulfil(self, payment):
        if await read("orders", lambda tables: order_of(tables, payment)["status"]) != "paid":
            await write(
                "orders licences", lambda tables: (mark_paid(tables, payment), tables["licences"].append(payment))
            )


class LocksInMemory(ChecksThenActs):
    async def fulfil(self, payment):
        await lock()
        await super().fulfil(payment)


class CommitsTwice(Correct):
    async def fulfil(self, payment):
        if await write("orders", lambda tables: mark_paid(tables, payment)):
            await write("licences", lambda tables: tables["licences"].append(payment))


class GivesUpOnALostReply(Correct):
    async def capture(self, payment):
        try:
            await paypal("POST", f"{ORDERS}/{payment}/capture")
        except Failed:
            return "unpaid"
        return await super().capture(payment)


class BelievesWebhooks(Correct):
    async def hook(self, event):
        if event["event_type"] != "PAYMENT.CAPTURE.COMPLETED":
            return await super().hook(event)
        await self.fulfil(payment_in(event))
        return 200, "ok"


class NeverFulfils(Correct):
    async def fulfil(self, payment):
        await write("orders", lambda tables: mark_paid(tables, payment))


class Deadlocks(Correct):
    async def pay(self, body):
        await lock()
        await lock()
        return await super().pay(body)


class Polls(NeverFulfils):
    """A poller on each replica gives the licences."""

    async def poll(self):
        while True:
            await sleep(30_000)
            with suppress(Failed):
                for payment in await read("orders", self.owed):
                    await self.give(payment)

    def owed(self, tables):
        paid = (order["payment"] for order in tables["orders"] if order["status"] == "paid")
        return [payment for payment in paid if payment not in tables["licences"]]

    async def give(self, payment):
        await write("licences", lambda tables: payment in self.owed(tables) and tables["licences"].append(payment))


class PollersRace(Polls):
    async def give(self, payment):
        await write("licences", lambda tables: tables["licences"].append(payment))


class PollerMarksFirst(Polls):
    def owed(self, tables):
        return [payment for payment in super().owed(tables) if payment not in tables["done"]]

    async def give(self, payment):
        if await write("done", lambda tables: payment in self.owed(tables) and not tables["done"].append(payment)):
            await write("licences", lambda tables: tables["licences"].append(payment))


class ReadsMuch(ChecksThenActs):
    """As under an ORM."""

    async def fulfil(self, payment):
        for _ in range(50):
            await read("licences", lambda tables: len(tables["licences"]))
        await super().fulfil(payment)


class StaysBusyAfterAnError(Correct):
    def __init__(self):
        self.busy = set()

    async def fulfil(self, payment):
        if payment not in self.busy:
            self.busy.add(payment)
            await super().fulfil(payment)
            self.busy.remove(payment)


class RemembersWhatItGave(Correct):
    """Its webhook is sound. Only memory keeps a second press from giving a second licence."""

    def __init__(self):
        self.given = set()

    async def pay(self, body):
        payment = body["payment"]
        state = await self.capture(payment)
        if state == "paid" and payment not in self.given:
            self.given.add(payment)
            await write(
                "orders licences", lambda tables: (mark_paid(tables, payment), tables["licences"].append(payment))
            )
        return ANSWERS[state]

    async def fulfil(self, payment):
        if payment not in self.given:
            self.given.add(payment)
            try:
                await super().fulfil(payment)
            except Failed:
                self.given.remove(payment)
                raise


class LiesAfterAFailedWrite(ChecksThenActs):
    lie = ANSWERS["unpaid"]

    async def pay(self, body):
        state = await self.capture(body["payment"])
        try:
            if state == "paid":
                await self.fulfil(body["payment"])
        except Failed:
            return self.lie
        return ANSWERS[state]


class MarksBeforeItCaptures(Correct):
    """Its webhook believes the mark, and asks PayPal nothing."""

    async def pay(self, body):
        await write("orders", lambda tables: mark_paid(tables, body["payment"]))
        return ANSWERS[await self.capture(body["payment"])]

    async def hook(self, event):
        payment = payment_in(event)
        if await read("orders", lambda tables: order_of(tables, payment)["status"]) == "paid":
            await write("licences", lambda tables: payment in tables["licences"] or tables["licences"].append(payment))
        return 200, "ok"


class BlamesThePaymentForItsPage(Correct):
    async def pay(self, body):
        answer = await super().pay(body)
        try:
            await read("adverts", lambda tables: tables["adverts"])
        except Failed:
            return ANSWERS["unpaid"]
        return answer


class TakesAnyRefusalForUnpaid(Correct):
    async def capture(self, payment):
        state = await super().capture(payment)
        return "unpaid" if 400 <= (await paypal("GET", f"{ORDERS}/{payment}"))[0] < 500 else state
