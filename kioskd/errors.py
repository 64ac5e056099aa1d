"""The one error that users see."""


class KioskdError(Exception):
    """A refusal or failure, with a stable code for programs and a sentence for people."""

    def __init__(self, code: str, sentence: str) -> None:
        super().__init__(sentence)
        self.code = code
