"""tufa's statuses as exceptions."""


class Error(Exception):
    """Anything that tufa refuses. `code` is numbered as in TensorFlow and gRPC."""

    code: int = 2


class InvalidArgumentError(Error, ValueError):
    """An input or an option does not suit the model."""

    code = 3


class DeadlineExceededError(Error, TimeoutError):
    """Loading, compiling or a run took longer than `timeout`."""

    code = 4


class NotFoundError(Error, LookupError):
    """There is no such file, signature or tensor."""

    code = 5


class ResourceExhaustedError(Error, MemoryError):
    """Memory ran out, or would have passed `max_memory`."""

    code = 8


class UnimplementedError(Error, NotImplementedError):
    """The model needs an op or a feature that tufa lacks."""

    code = 12


_BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}


def as_plain_text(words: str) -> str:
    """With escapes for whatever in a model's names could steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in words)


def from_status(code: int, message: bytes) -> Error:
    error = _BY_CODE.get(code, Error)(as_plain_text(message.decode(errors="backslashreplace")))
    error.code = code
    return error
