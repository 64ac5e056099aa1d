"""Pydantic's findings as one sentence that names each wrong key."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from kioskd.errors import KioskdError

MAX_PROBLEMS = 10
PLAINER = {"extra_forbidden": "no such key", "tuple_type": "must be a list, in square brackets"}
Model = TypeVar("Model", bound=BaseModel)


def explain(error: ValidationError) -> str:
    """Values are left out: one may be a password, a PIN or a photo."""
    problems = []
    for problem in error.errors()[:MAX_PROBLEMS]:
        key = ".".join(map(str, problem["loc"]))[:100]
        message = PLAINER.get(problem["type"], problem["msg"].removeprefix("Value error, ")[:300])
        problems.append(f"{key}: {message}" if key else message)
    return "; ".join(problems)


def checked(model: type[Model], fields: object, code: str) -> Model:
    """The model from a mapping or from JSON bytes, or else a refusal with that code."""
    try:
        if isinstance(fields, bytes):
            return model.model_validate_json(fields)
        return model.model_validate(fields)
    except ValidationError as error:
        raise KioskdError(code, explain(error)) from error
