"""Settings files: TOML, checked by pydantic, with every wrong key named."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo

from kioskd.errors import KioskdError
from kioskd.validation import explain


class Section(BaseModel):
    """A table of settings. An unknown key is an error, since a misspelt one would do nothing."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def changed(self, **changes: Any) -> Self:
        """A checked copy. Unlike `model_copy`, it carries over nothing that was cached."""
        kept = {name: getattr(self, name) for name in type(self).model_fields}
        return self.model_validate(kept | changes)


def beside_settings(path: Path, info: ValidationInfo) -> Path:
    """A relative path starts at the settings file, wherever the command was run from."""
    try:
        return info.context["folder"] / path.expanduser() if info.context else path
    except RuntimeError:
        raise ValueError(f"there is no home folder {path.parts[0]}") from None


FilePath = Annotated[Path, AfterValidator(beside_settings)]
Model = TypeVar("Model", bound=Section)


def load_toml(model: type[Model], path: Path) -> Model:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return model.model_validate(table, context={"folder": path.absolute().parent})
    except OSError as error:
        problem = error.strerror
    except UnicodeDecodeError:
        problem = "this is not UTF-8 text; save it as UTF-8"
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        problem = f"this is not valid TOML: {error}"
    except ValidationError as error:
        problem = explain(error)
    raise KioskdError("bad_settings", f"{path}: {problem}")
