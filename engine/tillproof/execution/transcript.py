"""What buyers, the merchant and the provider's webhooks heard from the shop in one run."""

from dataclasses import dataclass, field

from tillproof.core.history import Answer, Delivery, FlowRun, RefundRequest


@dataclass(frozen=True)
class Transcript:
    flows: list[FlowRun] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    deliveries: list[Delivery] = field(default_factory=list)
    refund_requests: list[RefundRequest] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)
    """What the case meant to happen, and did not."""
