"""Sets of named arrays, nested in one another as stored files hold them."""

from collections.abc import Mapping
from typing import Any


def prefixed(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """Put a prefix before each key."""
    return {prefix + key: value for key, value in arrays.items()}


def nested(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """Take out what :func:`prefixed` put in."""
    return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}
