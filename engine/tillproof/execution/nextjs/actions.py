"""Finds a build's server actions, whose ids change with each build, and ties a target's flows to them."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from tillproof.errors import ShopBroken
from tillproof.hosting.adapter import languages
from tillproof.hosting.program import Platform
from tillproof.machine import paths
from tillproof.sandbox.interface import Mount, Runtime, Spec, Tree
from tillproof.sandbox.output import run
from tillproof.targets import templates
from tillproof.targets.schema import FlowRequest, TargetFile

ID_HEADER = "next-action"

_MOST_BYTES = 1 << 24


@dataclass(frozen=True)
class ServerAction:
    id: str
    name: str
    """As its file exports it. Empty if the build does not say."""
    file: str
    pages: tuple[str, ...]
    """The routes that use it."""

    @property
    def full_name(self) -> str:
        return f"{self.file}#{self.name}" if self.file and self.name else self.id

    @property
    def page(self) -> str:
        """Where to send it. Next passes an action on to a page that has it, so any would do at a pinch."""
        return min(self.pages, key=lambda page: ("[" in page, "/_" in page, len(page), page), default="/")


def of_build(platform: Platform, tree: Tree) -> tuple[ServerAction, ...] | None:
    """None if the tree holds no build of Next.js. It is read in a sandbox, where no link can lead out."""
    if platform.adapter.runtime is not Runtime.NODE:
        return None
    (folder := platform.new_folder()).mkdir()
    platform.sandbox.hand_over(folder)
    mounts = (*platform.adapter.mounts, Mount(folder, "/out", writable=True))
    spec = Spec(("node", languages.NEXT_ACTIONS, "/out/actions"), runtime=Runtime.NODE, tree=tree, mounts=mounts)
    try:
        finished = run(platform.sandbox, spec)
        with (folder / "actions").open("rb") as listing:
            return TypeAdapter(tuple[ServerAction, ...] | None).validate_json(listing.read(_MOST_BYTES))
    except (FileNotFoundError, ValidationError):
        raise ShopBroken("The server actions of the shop's Next.js build could not be read.", finished.log) from None
    finally:
        paths.remove(folder)


def names(actions: Sequence[ServerAction]) -> dict[str, str]:
    """For each id, the shortest name that a flow can call it by."""

    def shortest(action: ServerAction) -> str:
        return next((name for name in (action.name, action.full_name) if _called(name, actions) == [action]), action.id)

    return {action.id: shortest(action) for action in actions}


def bound(spec: TargetFile, platform: Platform, tree: Tree) -> TargetFile:
    """Each request for an action is given its id in this build, and a page."""
    if not any(request.action for _, requests in spec.flow for request in requests):
        return spec
    return with_ids(spec, of_build(platform, tree))


def with_ids(spec: TargetFile, actions: Sequence[ServerAction] | None) -> TargetFile:
    def with_id(flow: str, request: FlowRequest) -> FlowRequest:
        if request.action is None:
            return request
        action = the_one(f"flow.{flow} calls the server action `{request.action}`", request.action, actions)
        page = request.post or templates.literal(action.page)
        return request.model_copy(update={"post": page, "headers": {ID_HEADER: action.id, **request.headers}})

    flows = {flow: tuple(with_id(flow, request) for request in requests) for flow, requests in spec.flow if requests}
    return spec.model_copy(update={"flow": spec.flow.model_copy(update=flows)})


def _called(name: str, actions: Sequence[ServerAction]) -> list[ServerAction]:
    return [action for action in actions if name and name in (action.name, action.full_name, action.id)]


def the_one(call: str, name: str, actions: Sequence[ServerAction] | None) -> ServerAction:
    if actions is None:
        raise ShopBroken(f"{call}, but the shop has no Next.js build. Run `next build` in shop.build.")
    found, known = _called(name, actions), names(actions)
    if len(found) == 1:
        return found[0]
    choices = ", ".join(sorted(f"`{known[action.id]}`" for action in found or actions)) or "none"
    if found:
        raise ShopBroken(f"{call}, and the build has several of that name. Give one of {choices}.")
    raise ShopBroken(f"{call}, which the build lacks. It has {choices}. Next leaves out an action that no page uses.")
