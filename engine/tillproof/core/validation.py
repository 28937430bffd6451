"""What the tables of a target file are built from, both the engine's and the providers' own."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


def matching(pattern: str, remedy: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"{text!r} {remedy}")
        return text

    return AfterValidator(check)


Text = Annotated[str, matching(r"[^\0]*", "holds a NUL character")]
Filled = Annotated[Text, matching(r"(?s).*\S.*", "is empty")]
